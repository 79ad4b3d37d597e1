#include "plan/planner.h"

#include <stdio.h>
#include <utlist.h>

#include "base/array.h"
#include "base/file.h"
#include "plan/inputs.h"
#include "plan/output.h"

static int init_compiler(struct planner *planner, struct error *error)
{
    struct compiler *compiler = &planner->compiler;

    *compiler = (struct compiler){
        .program = planner->formulas,
        .host = inputs_host(planner),
        .smt_on = planner->model.smt,
        .nmi_watchdog = planner->model.watchdog,
    };
    if (catalog_new(&compiler->catalog, planner->machine, planner->options, planner->document,
                    planner->resolver, error) < 0)
        return error_result(error);
    return compiler_check_syntax(compiler, error);
}

/* The tables are read on demand, and only then is a missing folder warned of. */
static int try_missing_tables(struct planner *planner, struct error *error)
{
    const char *folder = planner->options->event_tables;

    if (!folder || file_access(folder, F_OK) == 0)
        return 0;
    return catalog_load_tables(planner->compiler.catalog, error);
}

int planner_init(struct planner *planner, struct error *error)
{
    planner->experience = calloc(planner->machine->pmu_count + 1, sizeof *planner->experience);
    planner->formulas = program_new();
    planner->plan = calloc(1, sizeof *planner->plan);
    if (!planner->experience || !planner->formulas || !planner->plan ||
        model_init(&planner->model, planner->machine) < 0)
        return error_oom(error);
    if (resolver_new(&planner->resolver, planner->machine, planner->options, planner->document,
                     planner->log, error) < 0)
        return error_result(error);
    return init_compiler(planner, error) ?: try_missing_tables(planner, error);
}

void planner_clear(struct planner *planner)
{
    struct output *output, *next_output;
    struct draft *draft, *next_draft;

    for (int uncore = 0; uncore <= 1; uncore++)
        for (int metrics = 0; metrics <= 1; metrics++)
            HASH_CLEAR(hh, planner->names[uncore][metrics]);
    DL_FOREACH_SAFE (planner->outputs, output, next_output)
        output_free(output);
    DL_FOREACH_SAFE (planner->drafts, draft, next_draft)
        free(draft);
    compiler_clear(&planner->compiler);
    catalog_free(planner->compiler.catalog);
    inputs_free(planner);
    targets_free(planner->targets);
    program_free(planner->formulas);
    strings_clear(&planner->need_pmu);
    model_clear(&planner->model);
    free(planner->experience);
    resolver_free(planner->resolver);
    plan_free(planner->plan);
}

bool planner_counts_on(const struct planner *planner, const struct pmu *pmu)
{
    if (pmu->kind != PMU_CORE || !machine_is_hybrid(planner->machine))
        return false;

    struct cpuset cpus = pmu->cpus;
    cpuset_intersect(&cpus, &planner->machine->online);
    cpuset_intersect(&cpus, &planner->options->cpus);
    return cpuset_next(&cpus, 0) >= 0;
}

/* A top-down event's leader counts in the same modes as the event. */
static struct target *get_slots(struct planner *planner, const struct target *member)
{
    struct event_target on = member->on;

    on.attr.config = MODEL_SLOTS;
    return target_get(&planner->targets, &(struct event){.name = "slots"}, &on);
}

int uses_add(struct uses *uses, struct use use)
{
    struct use *added = ARRAY_APPEND(uses->items, uses->count);

    if (!added)
        return -ENOMEM;
    *added = use;
    return 0;
}

int uses_add_event(struct planner *planner, struct uses *uses, const struct event *event,
                   unsigned input)
{
    for (size_t i = 0; i < event->target_count; i++) {
        struct target *target = target_get(&planner->targets, event, &event->targets[i]);

        if (!target || uses_add(uses, (struct use){target, NULL, input}) < 0)
            return -ENOMEM;
        if (model_needs_slots(&planner->model, target->on.pmu, &target->on.attr) &&
            !(target->leader = get_slots(planner, target)))
            return -ENOMEM;
    }
    return 0;
}

void uses_clear(struct uses *uses)
{
    free(uses->items);
    *uses = (struct uses){0};
}

/* A core type on which nothing may be opened adds nothing to the sum, and is no lack. */
static void skip_unused_types(const struct planner *planner, struct event *event)
{
    size_t kept = 0;

    for (size_t i = 0; i < event->target_count; i++)
        if (event->targets[i].pmu && planner_counts_on(planner, event->targets[i].pmu))
            event->targets[kept++] = event->targets[i];
    if (kept)
        event->target_count = kept;
}

int planner_find(struct planner *planner, const char *text, enum event_section section,
                 struct event_list *found, struct error *error)
{
    int result = resolver_find(planner->resolver, text, section, found, error);

    if (result == -EINVAL || result == -ENOMEM || result == -ENODEV)
        return result;
    if (result < 0) {
        error->code = ENOENT;
        return -ENOENT;
    }

    struct event *event = &found->items[0];
    skip_unused_types(planner, event);
    if (event->targets[0].kind == PMU_CORE && !machine_has_core_pmu(planner->machine))
        return error_set(error, ENODEV, "%s needs a hardware PMU, and this machine has none", text);
    if (event->snapshot && event->targets[0].kind != PMU_UNCORE)
        return error_set(error, ENOENT, "%s is a level, which cannot be told apart by cgroup",
                         text);
    return 0;
}

/* The first few names, between commas. NULL when out of memory. */
static char *join(char *const *names, size_t count, const char *comma)
{
    const size_t shown = 12;
    char *joined = strdup(count ? names[0] : "");

    for (size_t i = 1; joined && i < count && i <= shown; i++) {
        AUTO_FREE char *start = joined;

        joined = i < shown ? text_format("%s%s%s", start, comma, names[i])
                           : text_format("%s and %zu more", start, count - shown);
    }
    return joined;
}

char *planner_group_title(char *const *names, size_t count)
{
    AUTO_FREE char *joined = join(names, count, ",");

    return !joined || count == 1 ? TAKE(joined) : text_format("{%s}", joined);
}

int planner_drop(struct planner *planner, const char *where, const char *title, unsigned *tally,
                 struct error *error)
{
    ++*tally;
    if (error->code == ENODEV)
        return strings_add(&planner->need_pmu, title) < 0 ? error_oom(error) : 0;
    log_warning(planner->log, "%s: leaving out %.300s: %s", where, title, error->message);
    return 0;
}

int planner_warn_of_pmu(const struct planner *planner, struct error *error)
{
    if (!planner->need_pmu.count)
        return 0;

    AUTO_FREE char *titles = join(planner->need_pmu.items, planner->need_pmu.count, ", ");
    if (!titles)
        return error_oom(error);
    log_warning(planner->log,
                "leaving out %.700s: this machine has no hardware PMU; in a virtual machine, "
                "have the hypervisor pass one through",
                titles);
    return 0;
}
