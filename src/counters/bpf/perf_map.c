#include "counters/bpf/perf_map.h"

#include <string.h>

#define FOR_EACH_READER(index, hook, of_group)                                                     \
    for (unsigned index = 0; (index) < (hook)->layout.settings.readers; (index)++)                 \
        if ((hook)->layout.readers[index].group == (of_group))

static uint32_t map_index(const struct hook *hook, int cpu, unsigned reader)
{
    return (uint32_t)cpu * hook->layout.settings.readers + reader;
}

/* A clock in the group runs only while that is on the PMU, and takes no counter there. */
static int open_clocks(struct cpu_counters *counters, const struct plan_group *group)
{
    const struct perf_calls *calls = counters->env->machine->calls;
    const struct perf_event_attr clock = {
        .size = sizeof clock, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};

    for (unsigned is_member = 0; is_member <= 1; is_member++) {
        int fd = calls->open(calls->context, &clock, -1, counters->cpu,
                             is_member ? counters->fds[group->slot] : -1);

        if (fd < 0)
            return fd;
        counters->fds[group->times + is_member] = fd;
        counters->env->descriptors++;
    }
    /* A member of another PMU does not join a group that is running. */
    return calls->ioctl(calls->context, counters->fds[group->slot], PERF_EVENT_IOC_DISABLE, NULL)
               ?: calls->ioctl(calls->context, counters->fds[group->slot], PERF_EVENT_IOC_ENABLE,
                               NULL);
}

static void remove_group(const struct hook *hook, struct cpu_counters *counters,
                         const struct plan_group *group)
{
    /* The map holds a counter open by itself, and with it a place on the PMU. */
    FOR_EACH_READER (i, hook, group) {
        __atomic_store_n(&hook_cpu(hook, counters->cpu)->readers[i].event, 0, __ATOMIC_SEQ_CST);
        hook_delete(hook, MAP_COUNTERS, &(uint32_t){map_index(hook, counters->cpu, i)});
    }
    cpu_counters_close(counters, group);
}

static int add_group(const struct hook *hook, struct cpu_counters *counters,
                     const struct plan_group *group, struct error *error)
{
    struct hook_reader *readers = hook_cpu(hook, counters->cpu)->readers;

    if (cpu_counters_open(counters, group, -1, error) < 0)
        return error_result(error);
    bool needs_clocks = group->times && !(hook->layout.settings.traits & TRAIT(READS_TIMES));
    int result = needs_clocks ? open_clocks(counters, group) : 0;
    FOR_EACH_READER (i, hook, group) {
        const int *fd = &counters->fds[hook->layout.readers[i].slot];

        /* As after an error, the next reading is a baseline. */
        readers[i].last = UINT64_MAX;
        if (result == 0 && *fd >= 0)
            result = hook_update(hook, MAP_COUNTERS, &(uint32_t){map_index(hook, counters->cpu, i)},
                                 fd, false);
    }
    if (result < 0) {
        remove_group(hook, counters, group);
        return error_set(error, -result, "BPF cannot read %s on CPU %d: %s", group->name,
                         counters->cpu, strerror(-result));
    }
    FOR_EACH_READER (i, hook, group)
        readers[i].failed = 0;
    return 0;
}

int perf_map_fill(const struct hook *hook, struct cpu_counters *counters, struct error *fatal)
{
    struct hook_reader *readers = hook_cpu(hook, counters->cpu)->readers;
    struct error error;

    for (unsigned i = 0; i < hook->layout.settings.readers; i++)
        readers[i].absent =
            !env_counts_on(counters->env, hook->layout.readers[i].group, counters->cpu);
    ROW_FOR_EACH_GROUP (group, counters->row) {
        if (!cpu_counters_lack(counters, group) || add_group(hook, counters, group, &error) == 0)
            continue;
        if (fatal && !source_failure_passes(error.code))
            return error_result((*fatal = error, fatal));
        env_lose(counters->env, NULL, group, error.message);
    }
    return 0;
}

void perf_map_empty(const struct hook *hook, struct cpu_counters *counters)
{
    ROW_FOR_EACH_GROUP (group, counters->row)
        remove_group(hook, counters, group);
}

bool perf_map_check(const struct hook *hook, struct cpu_counters *counters)
{
    const struct hook_reader *readers = hook_cpu(hook, counters->cpu)->readers;
    bool broken = false;

    ROW_FOR_EACH_GROUP (group, counters->row)
        if (cpu_counters_lack(counters, group)) {
            env_lose(counters->env, NULL, group, NULL);
            broken = true;
        }
    for (unsigned i = 0; i < hook->layout.settings.readers; i++) {
        const struct plan_group *group = hook->layout.readers[i].group;
        int code = (int)__atomic_load_n(&readers[i].failed, __ATOMIC_RELAXED);

        if (!code || counters->fds[group->slot] < 0)
            continue;
        cpu_counters_fail(counters, group, code);
        remove_group(hook, counters, group);
        broken = true;
    }
    return broken;
}
