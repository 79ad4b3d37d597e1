#include "cli/metrics.h"

#include "counters/group.h"

static bool may_count(struct trial *trial)
{
    const struct plan_candidate dummy = {
        .cpus = &trial->machine->online, .counters = &group_dummy, .count = 1};
    struct error ignored;

    return trial->machine->live && trial_fits(trial, &dummy, &ignored) == 0;
}

void metric_request_init(struct metric_request *request, const struct invocation *call,
                         const struct machine *machine,
                         int (*show)(void *context, const struct explanation *explanation),
                         void *context)
{
    request->trial = (struct trial){.machine = machine, .allowed = &call->options.cpus};
    request->judge = (struct plan_judge){trial_fits, &request->trial};
    request->explain = (struct explain_request){
        .machine = machine,
        .options = &call->options,
        .judge = may_count(&request->trial) ? &request->judge : NULL,
        .log = &call->log,
        .show = show,
        .context = context,
    };
}

struct json_object *metric_json(const struct explanation *explanation)
{
    static const char *const scopes[] = {"cgroup", "root", "socket"};
    const struct definition *definition = explanation->definition;
    const char *const fields[][2] = {
        {"metric", explanation->name},
        {"expr", definition->expr},
        {"source", definition_origin(definition)},
        {"description", definition->description},
        {"metric_groups", definition->groups},
        {"scale_unit", definition->scale_unit},
        {"constraint", definition->constraint},
        {"scope", explanation->series ? scopes[explanation->scope] : NULL},
    };
    struct json_object *object = json_object_new_object();

    for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
        if (fields[i][1])
            json_object_object_add(object, fields[i][0], output_json_text(fields[i][1]));
    return object;
}
