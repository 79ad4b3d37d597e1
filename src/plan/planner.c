#include "plan/planner.h"

#include "base/file.h"
#include "plan/event_outputs.h"
#include "plan/finish.h"
#include "plan/pack.h"

static int init_compiler(struct planner *planner, const struct options *options,
                         struct error *error)
{
    struct compiler *compiler = &planner->metrics.compiler;

    *compiler = (struct compiler){
        .program = planner->outputs.formulas,
        .host = inputs_host(&planner->metrics.inputs),
        .smt_on = planner->model.smt,
        .nmi_watchdog = planner->model.watchdog,
    };
    if (catalog_new(&compiler->catalog, planner->model.machine, options, planner->document,
                    planner->countables.resolver, error) < 0 ||
        compiler_check_syntax(compiler, error) < 0)
        return error_result(error);
    /* The tables are read on demand, and only then is a missing folder warned of. */
    if (options->event_tables && file_access(options->event_tables, F_OK) != 0)
        return catalog_load_tables(compiler->catalog, error);
    return 0;
}

/* The direct engine has the kernel read each counter at each switch, whatever that costs. */
static double slow_read_microseconds(const struct machine *machine, const struct options *options,
                                     const struct plan_judge *judge)
{
    bool matters = options->engine == ENGINE_DIRECT && options->max_overhead < 100 &&
                   machine_has_core_pmu(machine);

    return matters && judge && judge->slow_read ? (double)judge->slow_read(judge->context) / 1000
                                                : 0;
}

static int load_document(struct planner *planner, const struct options *options,
                         const struct log *log, struct error *error)
{
    if (document_load(&planner->document, options, log, error) < 0)
        return error_result(error);
    double slow =
        planner->document->built_in
            ? slow_read_microseconds(planner->model.machine, options, planner->drafts.judge)
            : 0;
    if (slow == 0)
        return 0;
    log_warning(log,
                "hardware events are left out of the built-in set, as each read takes %.1f us here "
                "and the direct engine cannot sample: use the bpf engine, or set MaxOverhead 100 "
                "to count them at any cost",
                slow);
    document_free(planner->document);
    return document_load_software(&planner->document, log, error);
}

static void warn_of_slow_reads(const struct plan *plan, const struct machine *machine,
                               const struct options *options, const struct plan_judge *judge,
                               const struct log *log)
{
    unsigned counters = 0;

    ROW_FOR_EACH_GROUP (group, &plan->core)
        counters += group_is_on_core(group) ? group->count : 0;
    double slow = counters ? slow_read_microseconds(machine, options, judge) : 0;
    if (slow > 0)
        log_warning(log,
                    "a hardware counter takes %.1f us to read here, and the direct engine reads %u "
                    "at each switch between cgroups, whatever MaxOverhead says: use the bpf "
                    "engine, or set MaxOverhead 100 to accept that",
                    slow, counters);
}

int planner_init(struct planner *planner, const struct machine *machine,
                 const struct options *options, const struct plan_judge *judge,
                 const struct log *log, struct error *error)
{
    planner->countables = (struct countables){
        .machine = machine, .allowed = &options->cpus, .model = &planner->model};
    planner->drafts = (struct drafts){.model = &planner->model, .judge = judge};
    planner->outputs = (struct outputs){
        .log = log,
        .drop_level = judge && judge->explains_gaps ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
        .formulas = program_new()};
    planner->metrics.inputs.countables = &planner->countables;
    planner->metrics.drafts = &planner->drafts;
    planner->metrics.outputs = &planner->outputs;
    planner->drafts.experience = calloc(machine->pmu_count + 1, sizeof(struct pmu_experience));
    if (!planner->drafts.experience || !planner->outputs.formulas ||
        model_init(&planner->model, machine) < 0)
        return error_oom(error);
    if (load_document(planner, options, log, error) < 0 ||
        resolver_new(&planner->countables.resolver, machine, options, planner->document, log,
                     error) < 0)
        return error_result(error);
    planner->metrics.document = planner->document;
    return init_compiler(planner, options, error);
}

void planner_clear(struct planner *planner)
{
    outputs_clear(&planner->outputs);
    drafts_clear(&planner->drafts);
    compiler_clear(&planner->metrics.compiler);
    catalog_free(planner->metrics.compiler.catalog);
    inputs_clear(&planner->metrics.inputs);
    countables_clear(&planner->countables);
    model_clear(&planner->model);
    document_free(planner->document);
}

static int check_cpus(const struct machine *machine, struct cpuset counted, struct error *error)
{
    cpuset_intersect(&counted, &machine->online);
    if (cpuset_count(&counted))
        return 0;

    AUTO_FREE char *online = cpuset_format(&machine->online);
    if (!online)
        return error_oom(error);
    return error_set(error, ENOENT, "CPUs names no CPU that is online; choose among %.200s",
                     online);
}

static void warn_of_idle_culprits(const struct plan *plan, const struct options *options,
                                  const struct log *log)
{
    for (size_t i = 0; i < plan->counter_count; i++)
        if (plan->counters[i].number == NUMBER_WAIT_OTHERS ||
            plan->counters[i].number == NUMBER_DISK_OTHERS)
            return;
    if (options->culprits && (options->given & option_bit(options_find("Culprits"))))
        log_warning(log, "Culprits has no effect, as wait-others is not counted: add it to the "
                         "events, on the bpf engine");
}

int plan_make(struct plan **plan, const struct machine *machine, const struct options *options,
              const struct plan_judge *judge, const struct log *log, struct error *error)
{
    __attribute__((cleanup(planner_clear))) struct planner planner = {0};
    struct outputs *outputs = &planner.outputs;
    struct drafts *drafts = &planner.drafts;

    if (planner_init(&planner, machine, options, judge, log, error) < 0 ||
        check_cpus(machine, options->cpus, error) < 0 ||
        event_outputs_add(outputs, planner.document, &planner.countables, drafts, error) < 0 ||
        metric_outputs_add_listed(&planner.metrics, error) < 0)
        return error_result(error);
    if (planner.metrics.inputs.count > DOCUMENT_MAX_EVENTS)
        return error_set(error, EINVAL, "the metrics use %zu events, and the limit is %d",
                         planner.metrics.inputs.count, DOCUMENT_MAX_EVENTS);
    if (outputs_warn(outputs, error) < 0 || pack_outputs(drafts, outputs, error) < 0)
        return error_result(error);

    AUTO(plan_free) struct plan *made = calloc(1, sizeof *made);
    if (!made || finish_plan(made, &planner.countables, drafts->kept, outputs, options->per_cpu))
        return error_oom(error);
    warn_of_slow_reads(made, machine, options, judge, log);
    warn_of_idle_culprits(made, options, log);
    *plan = TAKE(made);
    return 0;
}
