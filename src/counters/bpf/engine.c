/* The engine that opens each group once per CPU, and has BPF programs attribute the growth. */
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "counters/bpf/drain.h"
#include "counters/bpf/estimate.h"
#include "counters/bpf/perf_map.h"

struct engine_cpu {
    struct cpu_counters *counters;
    uint64_t waited, unexplained, timed_runs, timed_cost; /* as they were last taken */
};

struct bpf_engine {
    struct engine head;
    struct engine_env *env;
    struct hook hook;
    struct row_table rows;
    struct drain drain;
    struct ring_buffer *notices;
    struct engine_cpu *cpus;
    unsigned bank;              /* that the CPUs are to write */
    bool overflowed[2];         /* each bank, since it was drained */
    unsigned whole_cuts;        /* in a row, that have reached every CPU */
    struct cgroup_row *cut_off; /* the rows that had left before the cut */
    uint64_t notices_lost;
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
    ring_buffer__free(engine->notices);
    rows_clear(&engine->rows);
    hook_clear(&engine->hook);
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

static void bpf_place(struct engine *head, struct tracked *tracked,
                      const struct cgroup_place *place)
{
    rows_place(&((struct bpf_engine *)head)->rows, (struct cgroup_row *)tracked, place);
}

static void note_move(struct bpf_engine *engine, const struct hook_notice *notice)
{
    CPUSET_FOR_EACH (cpu, &engine->env->cpus)
        if (notice->cpu == (uint32_t)cpu ||
            (notice->id && notice->id == hook_cpu(&engine->hook, cpu)->process))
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
    uint64_t lost = hook_notices_lost(&engine->hook);

    if (lost != engine->notices_lost) {
        take(context, &(struct cgroup_notice){.change = CHANGE_UNKNOWN});
        engine->stale = engine->env->cpus;
    }
    engine->notices_lost = lost;
    engine->take = take;
    engine->take_context = context;
    ring_buffer__consume(engine->notices);
}

static bool flush(struct bpf_engine *engine, int cpu)
{
    int lacks =
        hook_flush(&engine->hook, cpu, (struct hook_flush){engine->rows.epoch, engine->bank});

    cpuset_remove(&engine->stale, cpu);
    if (lacks > 0)
        engine->head.lacks =
            (unsigned)lacks & engine->hook.layout.settings.wanted ? (unsigned)lacks : 0;
    return lacks >= 0;
}

static bool bpf_settle(struct engine *head)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;

    rows_settle_births(&engine->rows);
    CPUSET_FOR_EACH (cpu, &engine->stale)
        flush(engine, cpu);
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
    if (!state->active)
        state->bank = engine->bank;
    __atomic_store_n(&state->active, 1, __ATOMIC_RELEASE);
    flush(engine, cpu);
    return 0;
}

static void bpf_cpu_start(struct engine *head, int cpu)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;

    idle_restart(engine->drain.idle, cpu);
    start_cpu(engine, cpu, NULL);
}

static void drain_bank(struct bpf_engine *engine, int cpu, unsigned bank)
{
    engine->overflowed[bank] |= drain_cpu(&engine->drain, cpu, bank);
}

static void bpf_cpu_stop(struct engine *head, int cpu)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;
    struct hook_cpu *state = hook_cpu(&engine->hook, cpu);

    /* If the CPU is back, the flush waits for any program that still saw it active. */
    __atomic_store_n(&state->active, 0, __ATOMIC_SEQ_CST);
    flush(engine, cpu);
    idle_stop(engine->drain.idle, cpu);
    drain_bank(engine, cpu, 0);
    drain_bank(engine, cpu, 1);
    state->row = ROW_ROOT;
    state->task = state->charged_at = state->slice_began = state->starving_count = 0;
    perf_map_empty(&engine->hook, engine->cpus[cpu].counters);
}

static void bpf_cut(struct engine *head)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;
    bool whole = true;

    if (engine->hook.layout.settings.wanted & SCHEDULER_ALL_WAITS)
        hook_sweep(&engine->hook);
    engine->cut_off = rows_take_leaving(&engine->rows);
    engine->bank ^= 1;
    CPUSET_FOR_EACH (cpu, &engine->env->cpus)
        whole &= flush(engine, cpu);
    engine->whole_cuts = whole ? MIN(engine->whole_cuts + 1, 2) : 0;
    idle_read(engine->drain.idle);
}

/* Frees drained rows, and gives the list of those that must wait: one that has just gained a ward,
 * and the owned rows after it, which may be its ancestors'. */
static struct cgroup_row *give_back(struct bpf_engine *engine, struct cgroup_row *leaving)
{
    const struct growth_sink *sink = &engine->env->sink;
    struct cgroup_row *waiting = NULL, **end = &waiting;

    while (leaving) {
        struct cgroup_row *row = leaving;

        leaving = TAKE(row->next);
        if (row->guardian) {
            row->guardian->wards--;
        } else if (row->wards > 0 || waiting) {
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
    unsigned bank = engine->bank ^ 1;

    CPUSET_FOR_EACH (cpu, &env->cpus)
        if (hook_cpu(&engine->hook, cpu)->bank != bank)
            drain_bank(engine, cpu, bank);
    if (engine->whole_cuts == 0) {
        env_lose_row(env, NULL, &env->plan->core, -1);
    } else if (engine->overflowed[bank]) {
        drain_overflows(&engine->drain, bank);
        engine->overflowed[bank] = false;
    }
    /* After a cut that has missed a CPU, it takes two to empty both banks. */
    rows_put_leaving(&engine->rows, engine->whole_cuts == 2 ? give_back(engine, cut_off) : cut_off);
    CPUSET_FOR_EACH (cpu, &env->cpus)
        if (perf_map_check(&engine->hook, engine->cpus[cpu].counters))
            bpf_cpu_start(&engine->head, cpu);
    rows_offer_spares(&engine->rows);
}

/* Gives how much a total has grown since it was last taken. */
static double take_growth(uint64_t *last, const __u64 *total)
{
    uint64_t before = *last;

    *last = __atomic_load_n(total, __ATOMIC_RELAXED);
    return (double)(*last - before);
}

static struct engine_costs bpf_take_costs(struct engine *head)
{
    struct bpf_engine *engine = (struct bpf_engine *)head;
    struct engine_costs costs = {0};
    double runs = 0;

    CPUSET_FOR_EACH (cpu, &engine->env->cpus) {
        const struct hook_cpu *state = hook_cpu(&engine->hook, cpu);
        struct engine_cpu *last = &engine->cpus[cpu];
        double cost = take_growth(&last->timed_cost, &state->timed_cost);

        costs.busiest_cpu = MAX(costs.busiest_cpu, cost * TIMED_RUNS);
        costs.per_switch += cost;
        runs += take_growth(&last->timed_runs, &state->timed_runs);
        costs.per_read = MAX(costs.per_read, (double)state->read_cost);
        costs.waited += take_growth(&last->waited, &state->waited);
        costs.unexplained += take_growth(&last->unexplained, &state->unexplained);
    }
    costs.per_switch /= MAX(runs, 1);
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
        .host_rates =
            calloc(entry_layout_devices(&engine->hook.layout) + 1, sizeof(struct device_rate)),
    };
    if (!engine->cpus || !engine->drain.idle || !engine->drain.host_rates)
        return error_oom(error);
    CPUSET_FOR_EACH (cpu, &env->machine->possible) {
        struct hook_cpu *state = hook_cpu(&engine->hook, cpu);

        state->first[0] = state->first[1] = ROW_NONE;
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

static int start(struct bpf_engine *engine, struct error *error)
{
    struct engine_env *env = engine->env;

    if (!env->machine->live)
        return error_set(error, ENOTSUP, "HostRoot's /sys is not that of the running kernel");
    if (hook_load(&engine->hook, env, engine->head.leaves_out_idle, error) < 0)
        return error_result(error);
    int result = rows_init(&engine->rows, &engine->hook);
    if (result < 0)
        return error_set(error, -result, "cannot make its rows: %s", strerror(-result));
    if (open_cpus(engine, error) < 0)
        return error_result(error);

    engine->clock_offset = clock_namespace_offset();
    engine->notices = ring_buffer__new(engine->hook.fds[FD_NOTICES], read_notice, engine, NULL);
    if (!engine->notices)
        return error_set(error, errno, "cannot map its queue: %s", strerror(errno));
    rows_offer_spares(&engine->rows);
    if (hook_attach(&engine->hook, error) < 0)
        return error_result(error);
    hook_sweep(&engine->hook);
    engine->head.notices_fd = engine->hook.fds[FD_NOTICES];
    return 0;
}

static int bpf_open(struct engine **opened, struct engine_env *env, struct error *error)
{
    struct bpf_engine *engine = calloc(1, sizeof *engine);

    if (!engine)
        return error_oom(error);
    engine->head = (struct engine){.ops = &bpf_ops, .leaves_out_idle = true};
    engine->env = env;
    engine->whole_cuts = 2;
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
    .place = bpf_place,
    .take_costs = bpf_take_costs,
    .take_notices = bpf_take_notices,
    .settle = bpf_settle,
    .cut = bpf_cut,
    .collect = bpf_collect,
};
