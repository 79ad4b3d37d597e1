/* The engine that opens each group for each cgroup and CPU, and lets the kernel attribute. */
#include <string.h>
#include <utlist.h>

#include "counters/cpu_counters.h"
#include "counters/idle.h"
#include "counters/perf_group.h"

/* Each descriptor registers a probe of its own, which slows every hit and takes the kernel tens of
 * milliseconds to remove. */
#define MAX_PROBE_DESCRIPTORS 256

struct direct_cgroup {
    struct tracked tracked;
    struct cgroup *cgroup; /* NULL once it is untracked */
    struct direct_cgroup *prev, *next;
    bool topmost;                /* only the root is tracked above it */
    struct cpu_counters *cpus[]; /* and last, that of all CPUs */
};

struct direct_engine {
    struct engine head;
    struct engine_env *env;
    struct direct_cgroup *root;
    /* The newest first, so that a parent is read after its children and never shows less. */
    struct direct_cgroup *cgroups;
    struct direct_cgroup *leaving; /* untracked, and still to be read */
    size_t count, probes_per_cgroup;
    bool counts_all_cpus; /* some group does, for a cgroup as a whole */
    struct idle_times *idle;
    uint64_t *topmost; /* for each CPU: the topmost cgroups' growth since the root was read */
};

/* The next of the counted CPUs, then perhaps all of them as one, and then -1. */
static int next_place(const struct direct_engine *engine, int cpu)
{
    int all = env_all_cpus(engine->env),
        next = cpu < all ? cpuset_next(&engine->env->cpus, cpu + 1) : -1;

    return next < 0 && cpu < all && engine->counts_all_cpus ? all : next;
}

#define FOR_EACH_PLACE(cpu, engine)                                                                \
    for (int cpu = next_place(engine, -1); (cpu) >= 0; (cpu) = next_place(engine, cpu))

static void cgroup_free(struct direct_engine *engine, struct direct_cgroup *entry)
{
    for (int cpu = 0; cpu <= env_all_cpus(engine->env); cpu++)
        cpu_counters_free(entry->cpus[cpu]);
    free(entry);
    engine->count--;
}

static void direct_close(struct engine *head)
{
    struct direct_engine *engine = (struct direct_engine *)head;
    struct direct_cgroup *entry, *next;

    DL_CONCAT(engine->cgroups, engine->leaving);
    DL_FOREACH_SAFE (engine->cgroups, entry, next)
        cgroup_free(engine, entry);
    idle_free(engine->idle);
    free(engine->topmost);
    free(engine);
}

static void warn_of_pinning(const struct engine_env *env)
{
    ROW_FOR_EACH_GROUP (group, &env->plan->core)
        if (group->counters[0].attr.pinned)
            log_warning(env->log,
                        "%s is pinned for the root alone, and takes turns in other cgroups: use "
                        "Engine \"bpf\", or remove the D modifier",
                        group->name);
}

static int direct_open(struct engine **opened, struct engine_env *env, struct error *error)
{
    struct direct_engine *engine = calloc(1, sizeof *engine);

    if (!engine)
        return error_oom(error);
    engine->head = (struct engine){.ops = &direct_ops, .notices_fd = -1};
    engine->env = env;
    engine->idle = idle_new(env);
    engine->topmost =
        calloc((size_t)env->machine->cpu_limit * env->plan->core.width + 1, sizeof(uint64_t));
    if (!engine->idle || !engine->topmost) {
        direct_close(&engine->head);
        return error_oom(error);
    }
    for (unsigned slot = 0; slot < env->plan->core.counter_count; slot++)
        if (counter_is_probe(env->machine, &env->plan->counters[slot]))
            engine->probes_per_cgroup += (size_t)cpuset_count(&env->cpus);
    ROW_FOR_EACH_GROUP (group, &env->plan->core)
        engine->counts_all_cpus |= source_of(group)->is_per_cgroup;
    warn_of_pinning(env);
    *opened = &engine->head;
    return 0;
}

/* Gives -1 for the root, which is counted as the whole host. */
static int open_folder(const struct direct_engine *engine, const struct cgroup *cgroup, int *fd)
{
    *fd = cgroup->parent ? cgroup_tree_open(engine->env->tree, cgroup) : -1;
    return cgroup->parent && *fd < 0 ? *fd : 0;
}

/* Groups take their turns in the order of opening, and a cgroup's turns on a CPU change only while
 * it runs there. With one order for all CPUs, a light cgroup that moves among many would count the
 * first groups alone for minutes. Steps of the golden ratio spread any run of CPUs evenly. */
static unsigned first_group(const struct plan_row *row, int cpu)
{
    uint32_t fraction = (uint32_t)((uint64_t)cpu * 0x9e3779b9U);

    return (unsigned)((uint64_t)fraction * row->group_count >> 32);
}

static int open_cpus(struct direct_engine *engine, struct direct_cgroup *entry, int cgroup_fd,
                     struct error *error)
{
    struct engine_env *env = engine->env;

    FOR_EACH_PLACE (cpu, engine) {
        struct cpu_counters *counters = entry->cpus[cpu] =
            cpu_counters_new(env, &env->plan->core, cpu, entry->tracked.owner, cgroup_fd < 0);

        if (!counters)
            return error_oom(error);
        /* Of the root's pinned groups, the same ones must win on each CPU. */
        unsigned first = cgroup_fd < 0 ? 0 : first_group(&env->plan->core, cpu);
        for (unsigned i = 0; i < env->plan->core.group_count; i++) {
            const struct plan_group *group =
                &env->plan->core.groups[(first + i) % env->plan->core.group_count];

            /* The next read tries again, or finds that the CPU has gone offline. */
            if (cpu_counters_lack(counters, group) &&
                cpu_counters_open(counters, group, cgroup_fd, error) < 0 &&
                !source_failure_passes(error->code))
                return error_result(error);
        }
    }
    return 0;
}

/* Whole cgroups only, and no opening of what would have to be closed again. */
static int check_room(const struct direct_engine *engine, struct error *error)
{
    const struct engine_env *env = engine->env;
    size_t needed = 0;

    ROW_FOR_EACH_GROUP (group, &env->plan->core) {
        struct cpuset cpus = env->group_cpus[group->index];

        cpuset_intersect(&cpus, &env->cpus);
        if (!engine->root || !group->root_only)
            needed +=
                group->count * (size_t)(cpuset_count(&cpus) + source_of(group)->is_per_cgroup);
    }
    if (env->descriptors + needed > env->descriptor_budget)
        return error_set(error, EMFILE,
                         "each cgroup takes %zu descriptors, and the daemon can spare %zu: raise "
                         "the hard limit (LimitNOFILE= in the unit), select fewer cgroups, or use "
                         "Engine \"bpf\"",
                         needed, env->descriptor_budget);
    if (engine->root && (engine->count + 1) * engine->probes_per_cgroup > MAX_PROBE_DESCRIPTORS)
        return error_set(error, E2BIG,
                         "each cgroup takes %zu probes, and the direct engine sets at most %d: "
                         "select fewer cgroups, or use Engine \"bpf\"",
                         engine->probes_per_cgroup, MAX_PROBE_DESCRIPTORS);
    return 0;
}

static bool is_topmost(const struct cgroup *cgroup)
{
    const struct cgroup *above = cgroup_used_above(cgroup);

    return above && !above->parent;
}

static int direct_track(struct engine *head, struct cgroup *cgroup, void *owner,
                        struct tracked **tracked, struct error *error)
{
    struct direct_engine *engine = (struct direct_engine *)head;
    size_t cpus = (size_t)engine->env->machine->cpu_limit + 1;
    AUTO_CLOSE int fd = -1, again = -1;

    if (check_room(engine, error) < 0)
        return error_result(error);
    if (open_folder(engine, cgroup, &fd) < 0)
        return error_set(error, fd == -ENOENT ? ESTALE : -fd, "cannot open its folder: %s",
                         strerror(-fd));

    struct direct_cgroup *entry = calloc(1, sizeof *entry + cpus * sizeof(struct cpu_counters *));
    if (!entry)
        return error_oom(error);
    engine->count++;
    entry->tracked = (struct tracked){owner, machine_now(engine->env->machine)};
    entry->cgroup = cgroup;
    entry->topmost = is_topmost(cgroup);
    if (open_cpus(engine, entry, fd, error) < 0) {
        cgroup_free(engine, entry);
        if (open_folder(engine, cgroup, &again) == -ENOENT)
            error->code = ESTALE;
        return error_result(error);
    }
    if (!cgroup->parent)
        engine->root = entry;
    DL_PREPEND(engine->cgroups, entry);
    *tracked = &entry->tracked;
    return 0;
}

static void direct_untrack(struct engine *head, struct tracked *tracked)
{
    struct direct_engine *engine = (struct direct_engine *)head;
    struct direct_cgroup *entry = (struct direct_cgroup *)tracked;

    entry->cgroup = NULL;
    DL_DELETE(engine->cgroups, entry);
    DL_APPEND(engine->leaving, entry);
}

/* A root that is ignored would only compete with the others for the PMU. */
static bool is_unwanted(const struct direct_engine *engine, const struct direct_cgroup *entry)
{
    return entry == engine->root && !entry->cgroup->identity;
}

static void repair(struct direct_engine *engine, struct direct_cgroup *entry, int cpu)
{
    AUTO_CLOSE int fd = -1;

    if (!entry->cgroup || is_unwanted(engine, entry) || open_folder(engine, entry->cgroup, &fd) < 0)
        return;
    if (!entry->cpus[cpu])
        entry->cpus[cpu] = cpu_counters_new(engine->env, &engine->env->plan->core, cpu,
                                            entry->tracked.owner, fd < 0);
    if (entry->cpus[cpu])
        cpu_counters_repair(entry->cpus[cpu], fd);
}

static void direct_cpu_start(struct engine *head, int cpu)
{
    struct direct_engine *engine = (struct direct_engine *)head;
    struct direct_cgroup *entry;

    DL_FOREACH (engine->cgroups, entry)
        repair(engine, entry, cpu);
    idle_restart(engine->idle, cpu);
    idle_read(engine->idle);
}

/* Corrects the root's clocks, which never fall short of the topmost cgroups'. */
static void leave_out_idle(struct direct_engine *engine, const struct direct_cgroup *entry, int cpu)
{
    struct engine_env *env = engine->env;
    uint64_t *topmost = &engine->topmost[(size_t)cpu * env->plan->core.width];

    if (entry == engine->root) {
        idle_subtract(engine->idle, cpu, topmost, env->growth);
        memset(topmost, 0, env->plan->core.width * sizeof *topmost);
    } else if (entry->topmost) {
        for (unsigned slot = 0; slot < env->plan->core.counter_count; slot++)
            topmost[slot] += env->growth[slot];
    }
}

static void read_cgroup(struct direct_engine *engine, struct direct_cgroup *entry, int cpu)
{
    struct engine_env *env = engine->env;

    if (is_unwanted(engine, entry)) {
        cpu_counters_free(TAKE(entry->cpus[cpu]));
        return;
    }
    if (!entry->cpus[cpu]) {
        env_lose_row(env, entry->tracked.owner, &env->plan->core, -1);
        repair(engine, entry, cpu);
        return;
    }
    if (cpu_counters_read(entry->cpus[cpu]))
        repair(engine, entry, cpu);

    if (cpu != env_all_cpus(env))
        leave_out_idle(engine, entry, cpu);
    env_charge(env, entry->tracked.owner, env->growth, NULL);
}

/* What the counters held when they died is still charged. */
static void direct_cpu_stop(struct engine *head, int cpu)
{
    struct direct_engine *engine = (struct direct_engine *)head;
    struct direct_cgroup *lists[] = {engine->leaving, engine->cgroups}, *entry;

    idle_stop(engine->idle, cpu);
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++)
        DL_FOREACH (lists[i], entry) {
            if (!entry->cpus[cpu])
                continue;
            entry->cpus[cpu]->dead = true;
            read_cgroup(engine, entry, cpu);
            cpu_counters_free(TAKE(entry->cpus[cpu]));
        }
    engine->env->sink.cpu_done(engine->env->sink.context, cpu);
}

/* Reading them all takes a while, so each has its own time. */
static void read_list(struct direct_engine *engine, struct direct_cgroup *list)
{
    struct engine_env *env = engine->env;
    struct direct_cgroup *entry;

    DL_FOREACH (list, entry) {
        FOR_EACH_PLACE (cpu, engine) {
            read_cgroup(engine, entry, cpu);
            env->sink.cpu_done(env->sink.context, cpu);
        }
        if (entry->cgroup)
            env->sink.stamp(env->sink.context, entry->tracked.owner, machine_now(env->machine));
    }
}

static bool direct_settle(struct engine *head)
{
    struct direct_engine *engine = (struct direct_engine *)head;
    const struct growth_sink *sink = &engine->env->sink;
    struct direct_cgroup *leaving = TAKE(engine->leaving), *entry, *next;

    read_list(engine, leaving);
    DL_FOREACH_SAFE (leaving, entry, next) {
        sink->release(sink->context, entry->tracked.owner);
        cgroup_free(engine, entry);
    }
    return false;
}

static void direct_collect(struct engine *head)
{
    struct direct_engine *engine = (struct direct_engine *)head;
    struct direct_cgroup *entry;

    DL_FOREACH (engine->cgroups, entry)
        entry->topmost = is_topmost(entry->cgroup);
    if (!idle_read(engine->idle) && engine->env->machine->live)
        env_lose_row(engine->env, engine->root->tracked.owner, &engine->env->plan->core, -1);
    read_list(engine, engine->cgroups);
}

const struct engine_ops direct_ops = {
    .name = "direct",
    .inclusive = true,
    .open = direct_open,
    .close = direct_close,
    .track = direct_track,
    .untrack = direct_untrack,
    .cpu_start = direct_cpu_start,
    .cpu_stop = direct_cpu_stop,
    .settle = direct_settle,
    .collect = direct_collect,
};
