#include "monitor/outputs.h"

#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* EVENT__SUFFIX. An event's name that leaves no room is cut, and told apart by its hash. */
static void join_name(char name[static SERIES_NAME_SIZE], const char *event, const char *suffix)
{
    int room = SERIES_NAME_SIZE - 1 - (int)strnlen(suffix, 64) - (int)strlen("__");
    char *end = name;

    if ((int)strlen(event) <= room)
        end = stpcpy(name, event);
    else
        end += sprintf(name, "%.*s-%08x", room - 9, event, XXH32(event, strlen(event), 0));
    sprintf(end, "__%.64s", suffix);
}

static int add(struct outputs *outputs, const struct plan_count *count, struct output output,
               const char *suffix)
{
    struct output *added = ARRAY_APPEND(outputs->items, outputs->count);

    if (!added)
        return -ENOMEM;
    *added = output;
    if (suffix)
        join_name(added->name, count->name, suffix);
    else
        memcpy(added->name, count->name, sizeof added->name);
    return 0;
}

static int add_boxes(struct outputs *outputs, const struct plan *plan,
                     const struct plan_count *count)
{
    for (size_t i = 0; i < count->counters.count; i++) {
        unsigned *counter = &count->counters.items[i];
        const struct pmu *pmu = plan->groups[plan->counters[*counter].group].pmu;
        struct output box = {.kind = SAMPLE_CPU_COUNT, .counters = {counter, 1}};

        if (pmu && add(outputs, count, box, pmu->name) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Adds the count's counter for this CPU's core type, if it has one. */
static int add_cpu(struct outputs *outputs, const struct plan *plan, const struct plan_count *count,
                   int cpu)
{
    char suffix[16];

    snprintf(suffix, sizeof suffix, "cpu%d", cpu);
    for (size_t i = 0; i < count->counters.count; i++) {
        unsigned *counter = &count->counters.items[i];
        struct output output = {
            .kind = SAMPLE_CPU_COUNT, .counters = {counter, 1}, .part = (size_t)cpu + 1};

        if (cpuset_has(&plan->groups[plan->counters[*counter].group].cpus, cpu))
            return add(outputs, count, output, suffix);
    }
    return 0;
}

int outputs_list(struct outputs *outputs, const struct counting *counting, bool uncore)
{
    const struct plan *plan = counting->plan;
    bool per_cpu = counting->options->per_cpu;
    struct cpuset cpus = counting->machine->possible;

    for (size_t i = 0; i < plan->count_count; i++) {
        const struct plan_count *count = &plan->counts[i];
        struct output whole = {.kind = uncore ? SAMPLE_UNCORE_COUNT : SAMPLE_COUNT,
                               .counters = count->counters};

        if (count->uncore != uncore)
            continue;
        if (add(outputs, count, whole, NULL) < 0 ||
            (uncore && per_cpu && add_boxes(outputs, plan, count) < 0))
            return -ENOMEM;
    }
    if (uncore || !per_cpu)
        return 0;
    cpuset_intersect(&cpus, &counting->options->cpus);
    CPUSET_FOR_EACH (cpu, &cpus)
        for (size_t i = 0; i < plan->count_count; i++)
            if (!plan->counts[i].uncore && add_cpu(outputs, plan, &plan->counts[i], cpu) < 0)
                return -ENOMEM;
    return 0;
}
