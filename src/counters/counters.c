#include "counters/counters.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "counters/perf_group.h"
#include "counters/uncore.h"
#include "machine/descriptors.h"

/* Taking a CPU offline kills its events for good, and silently: they go on reading as if nothing
 * ran. It also takes groups apart, which a read does show. So each CPU gets a group of two that
 * counts nothing, opened before its counters. */
static const struct plan_group sentinel = {.counters = perf_dummies, .count = 2};

/* More than the two clocks that tell of a suspend can differ by being read in turn. */
#define SHORTEST_SUSPEND ((int64_t)(100 * MILLISECOND))

struct counters {
    struct engine_env env;
    struct engine *engine;
    struct uncore uncore;
    int (*sentinels)[2]; /* for each CPU */
    int64_t slept;       /* the host's time in suspend so far */
    bool uncore_slept;   /* since it was last read */
    bool host_only;      /* the core PMU does not count in guests */
};

static int sentinel_open(struct counters *counters, int cpu, struct error *error)
{
    struct engine_env *env = &counters->env;
    struct group_place place = {.cgroup_fd = -1, .cpu = cpu, .stopped = true};

    if (perf_group_open(env->machine, &sentinel, place, counters->sentinels[cpu], error) < 0)
        return error_result(error);
    env->descriptor_budget -= MIN(sentinel.count, env->descriptor_budget);
    cpuset_add(&env->cpus, cpu);
    return 0;
}

static void sentinel_close(struct counters *counters, int cpu)
{
    perf_group_close(counters->env.machine, &sentinel, counters->sentinels[cpu]);
    counters->env.descriptor_budget += sentinel.count;
    cpuset_remove(&counters->env.cpus, cpu);
}

void counters_close(struct counters *counters)
{
    if (!counters)
        return;
    if (counters->engine)
        counters->engine->ops->close(counters->engine);
    uncore_close(&counters->uncore);
    CPUSET_FOR_EACH (cpu, &counters->env.cpus)
        sentinel_close(counters, cpu);
    free(counters->sentinels);
    free(counters->env.growth);
    free(counters->env.group_cpus);
    free(counters);
}
DEFINE_AUTO(struct counters, counters_close)

static void find_isolated_cpus(struct engine_env *env)
{
    cpuset_read(&env->isolated, env->machine->root, CPU_FOLDER "/isolated");
    cpuset_read(&env->tickless, env->machine->root, CPU_FOLDER "/nohz_full");
    CPUSET_FOR_EACH (cpu, &env->tickless)
        cpuset_add(&env->isolated, cpu);

    struct cpuset isolated = env->isolated;
    cpuset_intersect(&isolated, &env->cpus);

    AUTO_FREE char *list = cpuset_count(&isolated) ? cpuset_format(&isolated) : NULL;
    if (list)
        log_warning(env->log,
                    "the isolated CPUs %.200s are counted too, and so are interrupted at each "
                    "interval: leave them out of CPUs to spare them",
                    list);
}

/* Returns whether that is news. */
static bool note_mediated_pmu(struct counters *counters)
{
    const struct engine_env *env = &counters->env;
    bool on_core = false;

    ROW_FOR_EACH_GROUP (group, &env->plan->core)
        on_core |= group_is_on_core(group);
    if (!on_core || counters->host_only || !machine_mediates_pmu(env->machine))
        return false;
    log_warning(env->log, "KVM gives the PMU to its guests (enable_mediated_pmu), so hardware "
                          "events leave out what virtual machines run");
    counters->host_only = true;
    return true;
}

int counters_open(struct counters **opened, const struct engine_ops *ops,
                  const struct engine_env *given, struct error *error)
{
    AUTO(counters_close) struct counters *counters = calloc(1, sizeof *counters);
    const struct machine *machine = given->machine;
    const struct plan *plan = given->plan;
    struct cpuset cpus = machine->online;

    if (!counters)
        return error_oom(error);
    struct engine_env *env = &counters->env;
    *env = *given;
    env->descriptor_budget = descriptor_budget();
    env->growth = calloc(MAX(plan->core.width, plan->uncore.width) + 1, sizeof *env->growth);
    env->group_cpus = calloc(plan->group_count + 1, sizeof *env->group_cpus);
    counters->sentinels = calloc((size_t)machine->cpu_limit, sizeof *counters->sentinels);
    if (!env->growth || !env->group_cpus || !counters->sentinels)
        return error_oom(error);
    for (size_t i = 0; i < plan->group_count; i++)
        if (!source_of(&plan->groups[i])->is_per_cgroup)
            env->group_cpus[i] = plan->groups[i].cpus;

    cpuset_intersect(&cpus, &env->options->cpus);
    CPUSET_FOR_EACH (cpu, &cpus)
        if (plan->core.width && sentinel_open(counters, cpu, error) < 0 && error->code != ENODEV)
            return error_result(error);
    if (ops->open(&counters->engine, env, error) < 0)
        return error_wrap(error, "the %s engine cannot start", ops->name);
    find_isolated_cpus(env);
    note_mediated_pmu(counters);
    counters->slept = machine->calls->slept(machine->calls->context);
    counters->uncore = (struct uncore){.env = env, .online = machine->online};
    if (uncore_open(&counters->uncore) < 0)
        return error_oom(error);
    *opened = TAKE(counters);
    return 0;
}

struct counters_status counters_status(const struct counters *counters)
{
    return (struct counters_status){
        .engine = counters->engine,
        .descriptors = counters->env.descriptors,
        .cpus = &counters->env.cpus,
        .has_all_sockets = !counters->uncore.partial,
    };
}

static void stop_dead_cpus(struct counters *counters)
{
    struct engine_env *env = &counters->env;
    bool all = note_mediated_pmu(counters) || env->has_slept;
    struct group_reading reading;

    CPUSET_FOR_EACH (cpu, &env->cpus) {
        if (!all &&
            !perf_group_read(env->machine, &sentinel, counters->sentinels[cpu], 0, &reading))
            continue;
        if (!all)
            log_info(env->log, "CPU %d went offline: this interval is left out", cpu);
        counters->engine->ops->cpu_stop(counters->engine, cpu);
        sentinel_close(counters, cpu);
        env_lose_row(env, NULL, &env->plan->core, cpu);
    }
}

/* Adds a CPU that has come online to the groups of its core type. */
static int join_core_type(struct engine_env *env, int cpu)
{
    ROW_FOR_EACH_GROUP (group, &env->plan->core) {
        struct cpuset now;

        if (!group_is_on_core(group) || env_counts_on(env, group, cpu))
            continue;
        int result = pmu_read_cpus(group->pmu, env->machine->root, &now);
        if (result < 0)
            return result;
        if (cpuset_has(&now, cpu))
            cpuset_add(&env->group_cpus[group->index], cpu);
    }
    return 0;
}

static void start_new_cpus(struct counters *counters)
{
    struct engine_env *env = &counters->env;
    struct cpuset cpus = env->machine->possible;
    struct error error;

    cpuset_intersect(&cpus, &env->options->cpus);
    if (env->plan->core.width == 0 || cpuset_count(&cpus) == cpuset_count(&env->cpus))
        return;
    /* If the list cannot be read, opening tells which CPUs are online. */
    machine_read_online(env->machine, &cpus);
    cpuset_intersect(&cpus, &env->options->cpus);
    cpuset_intersect(&cpus, &env->machine->possible);

    CPUSET_FOR_EACH (cpu, &cpus) {
        if (cpuset_has(&env->cpus, cpu))
            continue;
        int result = join_core_type(env, cpu) ?: sentinel_open(counters, cpu, &error);

        /* It has worked for a while without being counted. */
        if (result != -ENODEV)
            env_lose_row(env, NULL, &env->plan->core, cpu);
        if (result < 0)
            continue;
        log_info(env->log, "CPU %d is online, and counted from now on", cpu);
        counters->engine->ops->cpu_start(counters->engine, cpu);
    }
}

void counters_cut(struct counters *counters, bool spares_isolated)
{
    struct engine_env *env = &counters->env;
    int64_t slept = env->machine->calls->slept(env->machine->calls->context);

    /* The boot CPU does not go offline in a suspend, but its registers are reset. */
    if (slept - counters->slept > SHORTEST_SUSPEND) {
        log_info(env->log, "the host was suspended: this interval is left out");
        env->has_slept = counters->uncore_slept = true;
        counters->slept = slept;
    }
    if (counters->engine->ops->cut)
        counters->engine->ops->cut(counters->engine, spares_isolated);
}

void counters_collect(struct counters *counters)
{
    stop_dead_cpus(counters);
    counters->env.has_slept = false;
    counters->engine->ops->collect(counters->engine);
    start_new_cpus(counters);
}

void counters_collect_uncore(struct counters *counters)
{
    uncore_collect(&counters->uncore, counters->uncore_slept);
    counters->uncore_slept = false;
}
