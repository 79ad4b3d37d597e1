/* All groups of a row, open on one CPU: for one cgroup, or for everything. */
#pragma once

#include "counters/engine.h"
#include "counters/source.h"

struct cpu_counters {
    struct engine_env *env;
    const struct plan_row *row;
    int cpu;
    void *owner;     /* whose losses its failures are; NULL for everybody's */
    bool host;       /* it counts everything on the CPU, not one cgroup */
    bool dead;       /* the CPU has been offline, so the next read is the last */
    int *fds;        /* for each slot; -1 while its group is closed, and for most times */
    uint64_t last[]; /* the row as it was last read */
};

/* With every group closed; NULL when out of memory. */
struct cpu_counters *cpu_counters_new(struct engine_env *env, const struct plan_row *row, int cpu,
                                      void *owner, bool host);
void cpu_counters_free(struct cpu_counters *counters);

/* In place of a CPU, for the groups that count a cgroup on all of them. */
static inline int env_all_cpus(const struct engine_env *env)
{
    return env->machine->cpu_limit;
}

static inline bool env_counts_on(const struct engine_env *env, const struct plan_group *group,
                                 int cpu)
{
    if (cpu == env_all_cpus(env))
        return source_of(group)->is_per_cgroup;
    return cpuset_has(&env->group_cpus[group->index], cpu);
}

/* Tells the sink of a loss. `cause` may be NULL. */
static inline void env_lose(const struct engine_env *env, void *owner,
                            const struct plan_group *group, const char *cause)
{
    env->sink.lose(env->sink.context, owner, group, cause);
}

/* The same for all groups of a row, or with a CPU that is not -1 for those that count there. */
void env_lose_row(const struct engine_env *env, void *owner, const struct plan_row *row, int cpu);

/* Hands a core row of growth to the sink. */
void env_charge(const struct engine_env *env, void *owner, uint64_t *growth,
                const uint64_t *numbers);

/* Whether the group should be open here, and is not. */
static inline bool cpu_counters_lack(const struct cpu_counters *counters,
                                     const struct plan_group *group)
{
    return counters->fds[group->slot] < 0 && env_counts_on(counters->env, group, counters->cpu) &&
           (counters->host || !group->root_only);
}

/* Opens one closed group, within the descriptor budget. It then counts from 0. */
int cpu_counters_open(struct cpu_counters *counters, const struct plan_group *group, int cgroup_fd,
                      struct error *error);
void cpu_counters_close(struct cpu_counters *counters, const struct plan_group *group);

/* Opens every group that it lacks; each that fails is a loss. */
void cpu_counters_repair(struct cpu_counters *counters, int cgroup_fd);

/* Leaves the growth since the last read in env->growth. A group that cannot be read is a loss, and
 * is closed. Returns whether it needs repair. */
bool cpu_counters_read(struct cpu_counters *counters);

/* Reports the loss after a failed read, and closes the group. */
void cpu_counters_fail(struct cpu_counters *counters, const struct plan_group *group, int code);
