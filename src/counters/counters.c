#include "counters/counters.h"

#include <string.h>
#include <sys/param.h>

#include "counters/station.h"
#include "machine/descriptors.h"

/* Taking a CPU offline kills its events for good, and silently: they go on reading as if nothing
 * ran. It also takes groups apart, which a read does show. So each CPU gets a group of two that
 * counts nothing, opened before its counters. */
#define SENTINEL_SIZE 2

int counters_init(struct counters *counters)
{
    struct counting *counting = &counters->counting;
    size_t sentinels_size = (size_t)counting->machine->cpu_limit * sizeof *counters->sentinels;

    if (layout_init(&counting->core, counting->plan, false) < 0 ||
        layout_init(&counting->uncore, counting->plan, true) < 0)
        return -ENOMEM;
    counting->descriptor_budget = descriptor_budget();
    counting->warned = calloc(counting->plan->group_count + 1, sizeof *counting->warned);
    counting->growth =
        calloc(MAX(counting->core.width, counting->uncore.width) + 1, sizeof *counting->growth);
    counters->sentinels = malloc(sentinels_size);
    if (counters->sentinels)
        memset(counters->sentinels, -1, sentinels_size);
    return counting->warned && counting->growth && counters->sentinels ? 0 : -ENOMEM;
}

static int sentinel_open(struct counters *counters, int cpu, struct error *error)
{
    const struct plan_counter pair[SENTINEL_SIZE] = {group_dummy, group_dummy};

    if (group_open(counters->counting.machine, pair, SENTINEL_SIZE, (struct group_place){-1, cpu},
                   counters->sentinels[cpu], NULL, error) < 0)
        return error_result(error);
    counters->counting.descriptor_budget -=
        MIN(SENTINEL_SIZE, counters->counting.descriptor_budget);
    cpuset_add(&counters->counting.cpus, cpu);
    return 0;
}

static void sentinel_close(struct counters *counters, int cpu)
{
    group_close(counters->counting.machine, SENTINEL_SIZE, counters->sentinels[cpu]);
    counters->counting.descriptor_budget += SENTINEL_SIZE;
    cpuset_remove(&counters->counting.cpus, cpu);
}

static int try_engine(struct counters *counters, const struct engine_ops *ops, struct error *error)
{
    counters->ops = ops;
    if (ops->open(&counters->engine, &counters->counting, error) < 0)
        return error_wrap(error, "the %s engine cannot start", ops->name);
    return 0;
}

static int open_engine(struct counters *counters, struct error *error)
{
    const struct counting *counting = &counters->counting;
    enum engine_choice choice = counting->options->engine;

    /* With nothing to count per cgroup, a hook in the scheduler would be pure cost. */
    if (choice == ENGINE_DIRECT || counting->core.counters == 0)
        return try_engine(counters, &direct_engine, error);
    if (try_engine(counters, &bpf_engine, error) == 0)
        return 0;
    if (choice == ENGINE_BPF)
        return error_result(error);

    memcpy(counters->fallback, error->message, strlen(error->message) + 1);
    log_warning(counting->log, "using the direct engine, which costs the workload more, as %s",
                counters->fallback);
    return try_engine(counters, &direct_engine, error);
}

int counters_open(struct counters *counters, struct error *error)
{
    struct counting *counting = &counters->counting;
    struct cpuset cpus = counting->machine->online;

    cpuset_intersect(&cpus, &counting->options->cpus);
    if (counting->core.counters > 0)
        CPUSET_FOR_EACH (cpu, &cpus)
            if (sentinel_open(counters, cpu, error) < 0 && error->code != ENODEV)
                return error_result(error);
    if (uncore_open(&counters->uncore, counting, error) < 0)
        return error_result(error);
    return open_engine(counters, error);
}

void counters_clear(struct counters *counters)
{
    struct counting *counting = &counters->counting;

    if (counters->engine)
        counters->ops->close(counters->engine);
    uncore_close(counters->uncore);
    CPUSET_FOR_EACH (cpu, &counting->cpus)
        sentinel_close(counters, cpu);
    free(counters->sentinels);
    free(counting->warned);
    free(counting->growth);
    layout_clear(&counting->core);
    layout_clear(&counting->uncore);
}

/* The CPU has worked for a while without being counted. */
static void lose_cpu(struct counting *counting, int cpu)
{
    for (unsigned i = 0; i < counting->core.group_count; i++)
        if (group_on_cpu(counting, &counting->core.groups[i], cpu))
            counting_lose(counting, NULL, i, NULL);
}

static void stop_dead_cpus(struct counters *counters)
{
    struct counting *counting = &counters->counting;
    struct group_reading reading;

    CPUSET_FOR_EACH (cpu, &counting->cpus) {
        if (group_read(counting->machine, SENTINEL_SIZE, counters->sentinels[cpu][0], &reading) ==
            0)
            continue;
        log_info(counting->log, "CPU %d went offline: this interval is left out", cpu);
        counters->ops->cpu_stop(counters->engine, cpu);
        sentinel_close(counters, cpu);
        lose_cpu(counting, cpu);
    }
}

/* Adds a CPU that has come online to the groups of its core type. */
static int join_core_type(struct counting *counting, int cpu)
{
    for (unsigned i = 0; i < counting->core.group_count; i++) {
        struct plan_group *group = &counting->plan->groups[i];

        if (!group->pmu || group->pmu->kind != PMU_CORE || cpuset_has(&group->cpus, cpu))
            continue;
        int result = pmu_has_cpu_now(group->pmu, counting->machine->root, cpu);
        if (result < 0)
            return result;
        if (result)
            cpuset_add(&group->cpus, cpu);
    }
    return 0;
}

static void start_new_cpus(struct counters *counters)
{
    struct counting *counting = &counters->counting;
    struct cpuset cpus = counting->machine->possible;
    struct error error;

    cpuset_intersect(&cpus, &counting->options->cpus);
    if (counting->core.counters == 0 || cpuset_count(&cpus) == cpuset_count(&counting->cpus))
        return;
    /* If the list cannot be read, opening tells which CPUs are online. */
    machine_read_online(counting->machine, &cpus);
    cpuset_intersect(&cpus, &counting->options->cpus);
    cpuset_intersect(&cpus, &counting->machine->possible);

    CPUSET_FOR_EACH (cpu, &cpus) {
        if (cpuset_has(&counting->cpus, cpu))
            continue;
        int result = join_core_type(counting, cpu) ?: sentinel_open(counters, cpu, &error);

        if (result != -ENODEV)
            lose_cpu(counting, cpu);
        if (result < 0)
            continue;
        log_info(counting->log, "CPU %d is online, and counted from now on", cpu);
        counters->ops->cpu_start(counters->engine, cpu);
    }
}

void counters_collect(struct counters *counters)
{
    stop_dead_cpus(counters);
    counters->ops->collect(counters->engine);
    uncore_collect(counters->uncore);
    start_new_cpus(counters);
}
