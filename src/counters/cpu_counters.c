#include "counters/cpu_counters.h"

#include <stdio.h>
#include <string.h>

#include "counters/perf_group.h"

void env_lose_row(const struct engine_env *env, void *owner, const struct plan_row *row, int cpu)
{
    ROW_FOR_EACH_GROUP (group, row)
        if (cpu < 0 || !group_is_on_core(group) || env_counts_on(env, group, cpu))
            env_lose(env, owner, group, NULL);
}

void env_charge(const struct engine_env *env, void *owner, uint64_t *growth,
                const uint64_t *numbers)
{
    for (unsigned slot = 0; env->has_slept && slot < env->plan->core.counter_count; slot++)
        if (counter_reads_device(&env->plan->core.counters[slot]))
            growth[slot] = 0;
    env->sink.charge(env->sink.context, owner, growth, numbers);
}

struct cpu_counters *cpu_counters_new(struct engine_env *env, const struct plan_row *row, int cpu,
                                      void *owner, bool host)
{
    size_t last_size = row->width * sizeof(uint64_t), fds_size = row->width * sizeof(int);
    struct cpu_counters *counters = calloc(1, sizeof *counters + last_size + fds_size);

    if (!counters)
        return NULL;
    *counters =
        (struct cpu_counters){.env = env, .row = row, .cpu = cpu, .owner = owner, .host = host};
    counters->fds = memset(counters->last + row->width, -1, fds_size);
    return counters;
}

void cpu_counters_free(struct cpu_counters *counters)
{
    if (counters)
        ROW_FOR_EACH_GROUP (group, counters->row)
            cpu_counters_close(counters, group);
    free(counters);
}

int cpu_counters_open(struct cpu_counters *counters, const struct plan_group *group, int cgroup_fd,
                      struct error *error)
{
    struct engine_env *env = counters->env;
    struct group_place place = {.cgroup_fd = cgroup_fd, .cpu = counters->cpu};

    if (env->descriptors + group->count > env->descriptor_budget)
        return error_set(error, EMFILE,
                         "the counters need more than the %zu descriptors that the daemon can "
                         "spare: raise the hard limit (LimitNOFILE= in the unit), or count fewer "
                         "events",
                         env->descriptor_budget);
    if (source_of(group)->open(env->machine, group, place, &counters->fds[group->slot], error) < 0)
        return error_result(error);

    env->descriptors += group->count;
    memset(&counters->last[group->slot], 0, group->count * sizeof counters->last[0]);
    if (group->times)
        counters->last[group->times] = counters->last[group->times + 1] = 0;
    if (!source_of(group)->is_per_cgroup)
        return 0;

    struct group_reading reading;
    int result =
        source_of(group)->read(env->machine, group, &counters->fds[group->slot], false, &reading);
    if (result == 0) {
        memcpy(&counters->last[group->slot], reading.values, group->count * sizeof(uint64_t));
        return 0;
    }
    cpu_counters_close(counters, group);
    return error_set(error, -result, "cannot read %s: %s", group->name, strerror(-result));
}

void cpu_counters_close(struct cpu_counters *counters, const struct plan_group *group)
{
    struct engine_env *env = counters->env;

    if (counters->fds[group->slot] < 0)
        return;
    if (group->times) {
        int *clocks = &counters->fds[group->times];

        env->descriptors -= (clocks[0] >= 0) + (clocks[1] >= 0);
        perf_group_close(env->machine, PERF_GROUP(perf_dummies, 2), clocks);
    }
    source_of(group)->close(env->machine, group, &counters->fds[group->slot]);
    env->descriptors -= group->count;
}

void cpu_counters_repair(struct cpu_counters *counters, int cgroup_fd)
{
    struct error error;

    ROW_FOR_EACH_GROUP (group, counters->row)
        if (cpu_counters_lack(counters, group) &&
            cpu_counters_open(counters, group, cgroup_fd, &error) < 0)
            env_lose(counters->env, counters->owner, group, error.message);
}

void cpu_counters_fail(struct cpu_counters *counters, const struct plan_group *group, int code)
{
    char cause[256];

    if (code == EBUSY)
        snprintf(cause, sizeof cause,
                 "it is pinned, and has lost the PMU of CPU %d to other pinned events: pin fewer, "
                 "or remove the D modifier",
                 counters->cpu);
    else
        snprintf(cause, sizeof cause, "a read failed on CPU %d (%s), so it is opened again",
                 counters->cpu, strerror(code));
    env_lose(counters->env, counters->owner, group, cause);
    cpu_counters_close(counters, group);
}

/* A value that fell is a new baseline, and no growth. One that wrapped has grown: RAPL's count of
 * 2^-32 joules does so within months. */
static void advance(struct cpu_counters *counters, unsigned slot, uint64_t value)
{
    uint64_t change = value - counters->last[slot];

    counters->env->growth[slot] = change <= INT64_MAX ? change : 0;
    counters->last[slot] = value;
}

static bool read_group(struct cpu_counters *counters, const struct plan_group *group)
{
    struct group_reading reading;
    int result = source_of(group)->read(counters->env->machine, group, &counters->fds[group->slot],
                                        counters->dead, &reading);

    /* An uncore group dies with the last CPU of its socket, die or core, as in a suspend. One of a
     * single event then still reads, but its clock stands. */
    if (result == 0 && group->uncore && reading.enabled == counters->last[group->times])
        result = -ENODEV;
    if (result < 0) {
        cpu_counters_fail(counters, group, -result);
        return false;
    }
    for (unsigned i = 0; i < group->count; i++) {
        advance(counters, group->slot + i, reading.values[i]);
        if (group->counters[i].snapshot)
            counters->env->growth[group->slot + i] = reading.values[i];
    }
    if (group->times) {
        advance(counters, group->times, reading.enabled);
        advance(counters, group->times + 1, reading.running);
    }
    return true;
}

bool cpu_counters_read(struct cpu_counters *counters)
{
    bool whole = true;

    memset(counters->env->growth, 0, counters->row->width * sizeof counters->last[0]);
    ROW_FOR_EACH_GROUP (group, counters->row) {
        if (counters->fds[group->slot] >= 0) {
            whole &= read_group(counters, group);
        } else if (cpu_counters_lack(counters, group)) {
            env_lose(counters->env, counters->owner, group, NULL);
            whole = false;
        }
    }
    return !whole;
}
