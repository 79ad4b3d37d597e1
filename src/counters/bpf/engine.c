/* The engine that opens each group once per CPU, and has BPF programs attribute the growth. */
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "counters/bpf/drain.h"
#include "counters/bpf/estimate.h"
#include "counters/bpf/fuse.h"
#include "counters/bpf/perf_map.h"

/* A flush that has interrupted another program is tried again this often. */
#define FLUSH_TRIES 1000
/* Enough for 250,000 waiting tasks on one CPU. */
#define REVIEW_TRIES 1000

struct engine_cpu {
    struct cpu_counters *counters;
    unsigned bank;            /* that it writes */
    bool has_left_bank;       /* the other, which is still to be drained */
    struct hook_timing taken; /* as it was last taken */
    uint64_t interrupted;     /* since then, by the programs that we run */
};

struct bpf_engine {
    struct engine head;
    struct engine_env *env;
    struct hook hook;
    struct row_table rows;
    struct drain drain;
    struct engine_cpu *cpus;
    bool is_whole, has_failed; /* the cut has reached every CPU; it has missed one that it tried */
    bool is_sched_ext, hides_stalls;
    struct cgroup_row *cut_off; /* the rows that had left before the cut */
    uint64_t notices_lost, next_fuse_search;
    int64_t clock_offset; /* from the hook's clock to ours */
    struct cpuset stale;  /* CPUs whose running task may belong to another row by now */
    cgroup_notice_taker *take;
    void *take_context;
};

static void bpf_close(struct engine *head)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;

    for (int cpu = 0; engine->cpus && cpu < engine->env->machine->cpu_limit; cpu++)
        cpu_counters_free(engine->cpus[cpu].counters);
    rows_clear(&engine->rows);
    hook_clear(&engine->hook);
    hook_layout_clear(&engine->hook.layout);
    details_clear(&engine->drain.names);
    stacks_clear(&engine->drain.stacks);
    free(engine->drain.overflow);
    idle_free(engine->drain.idle);
    free(engine->drain.host_rates);
    free(engine->cpus);
    free(engine);
}

static int bpf_track(struct engine *head, struct cgroup *cgroup, void *owner,
                     struct tracked **tracked, struct error *error)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;
    struct cgroup_row *row = rows_get(&engine->rows, ROW_ROOT);
    int result = cgroup->parent ? rows_link(&engine->rows, cgroup->id, &row) : 0;

    if (result < 0)
        return error_set(error, -result, "no row for it in the kernel: %s", strerror(-result));
    if (result == ROW_NEWLY_LINKED)
        engine->stale = engine->env->cpus;
    row->tracked.owner = owner;
    row->tracked.since = row->tracked.since ?: machine_now(engine->env->machine);
    *tracked = &row->tracked;
    return 0;
}

static void bpf_untrack(struct engine *head, struct tracked *tracked)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;

    rows_unlink(&engine->rows, (struct cgroup_row *)tracked);
}

static void note_move(struct bpf_engine *engine, const struct hook_notice *notice)
{
    CPUSET_FOR_EACH (cpu, &engine->env->cpus)
        if (notice->cpu == (uint32_t)cpu ||
            (notice->id && notice->id == hook_cpu(&engine->hook, cpu)->running.process))
            cpuset_add(&engine->stale, cpu);
}

static int read_notice(void *context, void *data, size_t size)
{
    struct bpf_engine *engine = context;
    const struct hook_notice *notice = data;
    struct cgroup_notice told = {.change = CHANGE_UNKNOWN, .id = notice->id};
    uint64_t time = notice->time + (uint64_t)engine->clock_offset;

    (void)size;
    if (notice->kind == NOTICE_MOVED) {
        note_move(engine, notice);
        return 0;
    }
    if (notice->kind == NOTICE_MADE && notice->row != ROW_NONE)
        rows_note_birth(&engine->rows, notice, time);
    if (notice->kind == NOTICE_MADE)
        told =
            (struct cgroup_notice){CHANGE_MADE, notice->id, notice->parent_id, time, notice->name};
    if (notice->kind == NOTICE_REMOVED)
        told = (struct cgroup_notice){
            .change = CHANGE_REMOVED, .id = notice->id, .time = machine_now(engine->env->machine)};
    engine->take(engine->take_context, &told);
    return 0;
}

static void bpf_take_notices(struct engine *head, cgroup_notice_taker *take, void *context)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;
    uint64_t lost = __atomic_load_n(&hook_globals(&engine->hook)->notices_lost, __ATOMIC_RELAXED);

    if (lost != engine->notices_lost) {
        take(context, &(struct cgroup_notice){.change = CHANGE_UNKNOWN});
        engine->stale = engine->env->cpus;
    }
    engine->notices_lost = lost;
    engine->take = take;
    engine->take_context = context;
    hook_take_notices(&engine->hook);
}

static int run_on(struct bpf_engine *engine, enum hook_part program, int cpu,
                  struct hook_request request)
{
    uint64_t began = machine_now(engine->env->machine);
    int reply = hook_run(&engine->hook, program, cpu, request);

    engine->cpus[cpu].interrupted += machine_now(engine->env->machine) - began;
    return reply;
}

/* Returns false if it has to be done again, now that the stacks which it has asked for are known.
 */
static bool review(struct bpf_engine *engine, int cpu)
{
    struct hook_globals *globals = hook_globals(&engine->hook);

    globals->asked_count = 0;
    for (int tries = 0; tries < REVIEW_TRIES; tries++)
        if (run_on(engine, PROGRAM_REVIEW, cpu, (struct hook_request){0}) != REPLY_REVIEW)
            break;
    for (size_t i = 0; i < MIN(globals->asked_count, HOOK_ASKED); i++)
        hook_visit(&engine->hook, PROGRAM_SURVEY, globals->asked[i]);
    return globals->asked_count == 0;
}

/* With `cuts`, the CPU books the waits and stalls that last, and goes on in its other bank. */
static bool flush(struct bpf_engine *engine, int cpu, bool cuts)
{
    struct hook_request request = {engine->rows.epoch, .bank = engine->cpus[cpu].bank ^ cuts};
    int reply = REPLY_BUSY;

    request.flags |= cuts && engine->hook.layout.settings.listed ? REQUEST_REVIEW : 0;
    request.flags |= cpuset_has(&engine->env->tickless, cpu) ? REQUEST_TICKLESS : 0;
    request.flags |= engine->is_sched_ext ? REQUEST_SCHED_EXT : 0;
    cpuset_remove(&engine->stale, cpu);
    for (int tries = 0; tries < FLUSH_TRIES && (reply == REPLY_BUSY || reply == REPLY_REVIEW);
         tries++) {
        reply = run_on(engine, PROGRAM_FLUSH, cpu, request);
        if (reply == REPLY_BUSY)
            usleep(10);
        if (reply == REPLY_REVIEW && review(engine, cpu))
            request.flags &= ~(uint64_t)REQUEST_REVIEW;
    }
    if (reply < 0 || reply == REPLY_BUSY || reply == REPLY_REVIEW)
        return false;
    engine->head.gaps |= reply == REPLY_CORE_SCHEDULING ? 1U << GAP_CORE_SCHEDULING : 0;
    engine->cpus[cpu].bank ^= cuts;
    engine->cpus[cpu].has_left_bank |= cuts;
    return true;
}

static bool bpf_settle(struct engine *head)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;

    rows_settle_births(&engine->rows);
    CPUSET_FOR_EACH (cpu, &engine->stale)
        flush(engine, cpu, false);
    rows_offer_spares(&engine->rows);
    /* Under churn, rows are taken back between the reads, so that memory does not grow. */
    return engine->rows.leaving_count >= HOOK_SPARE_ROWS / 2;
}

/* Opens what a CPU lacks, and takes a baseline. */
static int start_cpu(struct bpf_engine *engine, int cpu, struct error *fatal)
{
    struct hook_cpu *state = hook_cpu(&engine->hook, cpu);
    int result = perf_map_fill(&engine->hook, engine->cpus[cpu].counters, fatal);

    if (result < 0)
        return result;
    __atomic_store_n(&state->is_active, 1, __ATOMIC_RELEASE);
    flush(engine, cpu, false);
    return 0;
}

static void bpf_cpu_start(struct engine *head, int cpu)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;

    idle_restart(engine->drain.idle, cpu);
    start_cpu(engine, cpu, NULL);
}

static void bpf_cpu_stop(struct engine *head, int cpu)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;
    struct hook_cpu *state = hook_cpu(&engine->hook, cpu);

    /* If the CPU is back, the flush waits for any program that still saw it active. */
    __atomic_store_n(&state->is_active, 0, __ATOMIC_SEQ_CST);
    flush(engine, cpu, false);
    idle_stop(engine->drain.idle, cpu);
    drain_cpu(&engine->drain, cpu, 0);
    drain_cpu(&engine->drain, cpu, 1);
    state->running = (struct hook_running){.handle = HANDLE_ROOT};
    state->orders.began = state->sampling.slice_began = state->history.holder = 0;
    perf_map_empty(&engine->hook, engine->cpus[cpu].counters);
}

static bool runs_sched_ext(const struct bpf_engine *engine)
{
    const struct hook_settings *settings = &engine->hook.layout.settings;
    char state[16];

    return settings->classes & CLASS_BIT(CAUSES) && settings->traits & TRAIT(SCHED_EXT) &&
           file_read_value(state, sizeof state, engine->env->machine->root,
                           "/sys/kernel/sched_ext/state") == 0 &&
           strcmp(state, "disabled") != 0;
}

static unsigned lasting_gaps(const struct bpf_engine *engine)
{
    const struct hook_settings *settings = &engine->hook.layout.settings;

    if (!(settings->classes & CLASS_BIT(WAITS)))
        return 0;
    return (settings->listed ? 0 : 1U << GAP_LASTING_WAITS) |
           (settings->traits & TRAIT(PROXY_EXECUTION) ? 1U << GAP_PROXY_EXECUTION : 0) |
           (engine->hides_stalls ? 1U << GAP_HIDDEN_STALLS : 0) |
           (engine->is_sched_ext ? 1U << GAP_SCHED_EXT : 0);
}

static void bpf_cut(struct engine *head, bool spares_isolated)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;

    engine->is_sched_ext = runs_sched_ext(engine);
    head->gaps |= lasting_gaps(engine);
    if (hook_seeks_fuse(&engine->hook.layout.settings))
        fuse_search(&engine->hook, engine->env->machine, &engine->next_fuse_search);
    engine->cut_off = rows_take_leaving(&engine->rows);
    engine->is_whole = true;
    CPUSET_FOR_EACH (cpu, &engine->env->cpus) {
        bool is_spared = spares_isolated && cpuset_has(&engine->env->isolated, cpu);

        engine->has_failed |= !is_spared && !flush(engine, cpu, true);
        engine->is_whole &= engine->cpus[cpu].has_left_bank;
    }
    idle_read(engine->drain.idle);
}

/* Frees drained rows, and gives the list of those that must wait: one that has just gained an
 * adder, and the owned rows after it, which may be its ancestors'. */
static struct cgroup_row *give_back(struct bpf_engine *engine, struct cgroup_row *leaving)
{
    const struct growth_sink *sink = &engine->env->sink;
    struct cgroup_row *waiting = NULL, **end = &waiting;

    while (leaving) {
        struct cgroup_row *row = leaving;

        leaving = TAKE(row->next);
        if (row->adds_to) {
            row->adds_to->adders--;
        } else if (row->adders > 0 || waiting) {
            *end = row;
            end = &row->next;
            continue;
        } else {
            sink->release(sink->context, row->tracked.owner);
        }
        rows_give_back(&engine->rows, row);
    }
    return waiting;
}

static void bpf_collect(struct engine *head)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;
    struct engine_env *env = engine->env;
    struct cgroup_row *cut_off = TAKE(engine->cut_off);
    bool is_left[2] = {false, false};

    CPUSET_FOR_EACH (cpu, &env->cpus) {
        struct engine_cpu *each = &engine->cpus[cpu];

        if (each->has_left_bank)
            drain_cpu(&engine->drain, cpu, each->bank ^ 1);
        is_left[each->bank ^ 1] |= each->has_left_bank;
        each->has_left_bank = false;
    }
    drain_spill(&engine->drain);
    for (unsigned bank = 0; bank < 2; bank++)
        if (is_left[bank])
            drain_overflows(&engine->drain, bank);
    if (engine->has_failed)
        env_lose_row(env, NULL, &env->plan->core, -1);
    engine->has_failed = false;
    rows_put_leaving(&engine->rows, engine->is_whole ? give_back(engine, cut_off) : cut_off);
    CPUSET_FOR_EACH (cpu, &env->cpus)
        if (perf_map_check(&engine->hook, engine->cpus[cpu].counters))
            bpf_cpu_start(&engine->head, cpu);
    rows_offer_spares(&engine->rows);
}

static struct engine_costs bpf_take_costs(struct engine *head)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;
    struct engine_costs costs = {.waited = (double)engine->drain.waited,
                                 .unexplained = (double)engine->drain.unexplained};
    double switches = 0;

    engine->drain.waited = engine->drain.unexplained = 0;
    CPUSET_FOR_EACH (cpu, &engine->env->machine->possible) {
        const struct hook_cpu *state = hook_cpu(&engine->hook, cpu);
        struct engine_cpu *each = &engine->cpus[cpu];
        struct hook_timing now = state->timing;
        double in_switches = (double)(now.switch_cost - each->taken.switch_cost);
        double in_others = (double)(now.other_cost - each->taken.other_cost);

        costs.busiest_cpu = MAX(costs.busiest_cpu,
                                (in_switches + in_others) * TIMED_RUNS + (double)each->interrupted);
        costs.per_switch += state->is_active ? in_switches : 0;
        switches += state->is_active ? (double)(now.switches - each->taken.switches) : 0;
        costs.per_read = MAX(costs.per_read, (double)state->sampling.read_cost);
        each->taken = now;
        each->interrupted = 0;
    }
    costs.per_switch /= MAX(switches, 1);
    return costs;
}

static int open_cpus(struct bpf_engine *engine, struct error *error)
{
    struct engine_env *env = engine->env;

    engine->cpus = calloc((size_t)env->machine->cpu_limit, sizeof *engine->cpus);
    engine->drain = (struct drain){
        .env = env,
        .hook = &engine->hook,
        .rows = &engine->rows,
        .idle = idle_new(env),
        .leaves_out_idle = engine->head.leaves_out_idle,
        .overflow = malloc(engine->hook.layout.overflow_size),
        .host_rates =
            calloc(hook_layout_devices(&engine->hook.layout) + 1, sizeof(struct device_rate)),
    };
    if (!engine->cpus || !engine->drain.idle || !engine->drain.host_rates ||
        !engine->drain.overflow)
        return error_oom(error);
    CPUSET_FOR_EACH (cpu, &env->machine->possible) {
        struct hook_cpu *state = hook_cpu(&engine->hook, cpu);

        state->banks[0].first_entry = state->banks[1].first_entry = ROW_NONE;
        state->running.handle = HANDLE_ROOT;
        state->random = machine_now(env->machine) * (2 * (uint64_t)cpu + 1);
        engine->cpus[cpu].counters =
            cpu_counters_new(env, &engine->hook.layout.opened, cpu, NULL, true);
        if (!engine->cpus[cpu].counters)
            return error_oom(error);
        if (cpuset_has(&env->cpus, cpu) && start_cpu(engine, cpu, error) < 0)
            return error_result(error);
    }
    return 0;
}

/* The host's PID namespace has this inode number on every kernel. */
static bool sees_all_tasks(void)
{
    struct stat status;

    return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == 0xeffffffc;
}

static int start(struct bpf_engine *engine, struct error *error)
{
    struct engine_env *env = engine->env;

    if (env->plan->core.counter_count > HOOK_MAX_COUNTERS)
        return error_set(error, E2BIG, "it reads at most %d counters, and there are %u",
                         HOOK_MAX_COUNTERS, env->plan->core.counter_count);
    if (hook_layout_init(&engine->hook.layout, env, engine->head.leaves_out_idle) < 0)
        return error_oom(error);
    if (hook_load(&engine->hook, read_notice, engine, error) < 0)
        return error_result(error);
    int result = rows_init(&engine->rows, &engine->hook);
    if (result < 0)
        return error_set(error, -result, "cannot make its rows: %s", strerror(-result));
    if (open_cpus(engine, error) < 0)
        return error_result(error);

    engine->clock_offset = clock_namespace_offset();
    rows_offer_spares(&engine->rows);
    if (hook_attach(&engine->hook, error) < 0)
        return error_result(error);
    engine->hides_stalls =
        engine->hook.layout.settings.classes & CLASS_BIT(STALLS) && !sees_all_tasks();
    engine->head.numbers = engine->hook.layout.numbers;
    engine->head.notices_fd = engine->hook.fds[MAP_NOTICES];
    return 0;
}

static int bpf_open(struct engine **opened, struct engine_env *env, struct error *error)
{
    struct bpf_engine *engine = calloc(1, sizeof *engine);

    if (!engine)
        return error_oom(error);
    engine->head = (struct engine){.ops = &bpf_ops, .leaves_out_idle = true};
    engine->env = env;
    /* A vendor's formula for the whole host counts on the cycles of idle threads. */
    ROW_FOR_EACH_GROUP (group, &env->plan->core)
        engine->head.leaves_out_idle &= !(group->root_only && group_is_on_core(group));

    /* libbpf would print to the daemon's stderr. Its callback is process-wide: put it back. */
    libbpf_print_fn_t print = libbpf_set_print(NULL);
    int result = start(engine, error);
    libbpf_set_print(print);
    if (result < 0)
        bpf_close(&engine->head);
    else
        *opened = &engine->head;
    return result;
}

const struct engine_ops bpf_ops = {
    .name = "bpf",
    .open = bpf_open,
    .close = bpf_close,
    .track = bpf_track,
    .untrack = bpf_untrack,
    .cpu_start = bpf_cpu_start,
    .cpu_stop = bpf_cpu_stop,
    .take_costs = bpf_take_costs,
    .take_notices = bpf_take_notices,
    .settle = bpf_settle,
    .cut = bpf_cut,
    .collect = bpf_collect,
};
