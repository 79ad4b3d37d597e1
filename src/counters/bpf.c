/* The engine that opens each group once per CPU, and has BPF programs attribute the growth. */
#include <bpf/libbpf.h>
#include <string.h>

#include "counters/bpf_counters.h"
#include "counters/bpf_rows.h"

struct engine_cpu {
    struct station *station;
    uint32_t changed; /* the first row that the last flush left to drain */
};

struct engine {
    struct counting *counting;
    struct bpf_programs programs;
    struct rows rows;
    struct ring_buffer *notices;
    struct engine_cpu *cpus;
    uint64_t flushed_epoch, notices_lost;
    bool moved, scan_due;
    const struct charge_notice *birth; /* the notice that is being passed on */
};

static void bpf_close(struct engine *engine)
{
    ring_buffer__free(engine->notices);
    rows_clear(&engine->rows);
    bpf_programs_clear(&engine->programs);
    for (int cpu = 0; engine->cpus && cpu < engine->counting->machine->cpu_limit; cpu++)
        station_free(engine->counting, engine->cpus[cpu].station);
    free(engine->cpus);
    free(engine);
}
DEFINE_AUTO(struct engine, bpf_close)

static int bpf_track(struct engine *engine, struct cgroup *cgroup, void *owner,
                     struct tracked **tracked, struct error *error)
{
    const struct charge_notice *birth = engine->birth;
    struct row *row = rows_get(&engine->rows, ROW_ROOT);

    if (cgroup->parent) {
        int result = rows_link(&engine->rows, cgroup->id, &row);

        if (result < 0)
            return error_set(error, -result, "no row for it in the kernel: %s", strerror(-result));
    }
    row->tracked.owner = owner;
    row->tracked.since =
        birth && birth->row == row->number ? birth->time : counting_now(engine->counting);
    *tracked = &row->tracked;
    return 0;
}

static void bpf_untrack(struct engine *engine, struct tracked *tracked)
{
    rows_unlink(&engine->rows, (struct row *)tracked);
}

/* The row whose owner gets the growth of row `number`. */
static struct row *owned_row(const struct engine *engine, uint32_t number)
{
    struct row *row = rows_get(&engine->rows, number);

    return row->tracked.owner ? row : row->guardian ?: rows_get(&engine->rows, ROW_ROOT);
}

static void take_birth(struct engine *engine, const struct charge_notice *notice)
{
    struct row *row = notice->row == ROW_NONE ? NULL : rows_get(&engine->rows, notice->row);

    /* A name that fills the field may have been cut. */
    if (strnlen(notice->name, CHARGE_NAME_SIZE) >= CHARGE_NAME_SIZE - 1) {
        engine->scan_due = true;
    } else {
        engine->birth = notice;
        cgroup_tree_add(engine->counting->tree, notice->id, notice->parent_id, notice->name,
                        notice->time);
        engine->birth = NULL;
    }
    if (!row)
        return;
    engine->rows.spare_count--;
    if (row->tracked.owner)
        return;
    /* It is not wanted, so what it has counted goes where the rest of its work will. */
    row->cgroup_id = notice->id;
    row->guardian = owned_row(engine, notice->parent_row);
    row->guardian->wards++;
    rows_unlink(&engine->rows, row);
}

static int take_notice(void *context, void *data, size_t size)
{
    struct engine *engine = context;
    const struct charge_notice *notice = data;

    (void)size;
    if (notice->kind == NOTICE_MADE)
        take_birth(engine, notice);
    else if (notice->kind == NOTICE_REMOVED)
        cgroup_tree_remove(engine->counting->tree, notice->id, counting_now(engine->counting));
    else if (notice->kind == NOTICE_MOVED)
        engine->moved = true;
    else
        engine->scan_due = true;
    return 0;
}

static void take_notices(struct engine *engine)
{
    uint64_t lost = *engine->programs.notices_lost;

    engine->scan_due |= lost != engine->notices_lost;
    engine->notices_lost = lost;
    ring_buffer__consume(engine->notices);
}

static void scan_if_due(struct engine *engine)
{
    struct error error;

    if (engine->scan_due)
        engine->scan_due =
            cgroup_tree_scan(engine->counting->tree, counting_now(engine->counting), &error) < 0;
}

/* Opens what a CPU lacks and takes a baseline. Returns the last failure; each one is a loss. */
static int repair(struct engine *engine, int cpu, struct error *error)
{
    struct counting *counting = engine->counting;
    struct charge_cpu *state = bpf_programs_cpu(&engine->programs, cpu);
    struct station *station = engine->cpus[cpu].station;
    uint32_t ignored;
    int result = 0;

    for (unsigned i = 0; i < counting->core.group_count; i++) {
        const struct layout_group *group = &counting->core.groups[i];

        memset(&state->absent[group->first], !group_on_cpu(counting, group, cpu), group->count);
        if (station_lacks(counting, station, group) &&
            bpf_counters_add(&engine->programs, counting, station, group, error) < 0) {
            result = error_result(error);
            /* While the engine opens, the failure is returned, and not logged. */
            counting_lose(counting, NULL, i, engine->notices ? error->message : NULL);
        }
    }
    __atomic_store_n(&state->active, 1, __ATOMIC_RELEASE);
    bpf_programs_flush(&engine->programs, cpu, (struct charge_flush){engine->rows.epoch, false},
                       &ignored);
    return result;
}

static void bpf_cpu_start(struct engine *engine, int cpu)
{
    struct error error;

    repair(engine, cpu, &error);
}

static void drain(struct engine *engine, int cpu, unsigned bank, uint32_t number)
{
    const struct counting *counting = engine->counting;

    while (number != ROW_NONE) {
        uint64_t *memory = rows_memory(&engine->rows, number, cpu, bank), *slots = memory + 1;
        void *owner = owned_row(engine, number)->tracked.owner;

        for (unsigned slot = 0; number == ROW_IDLE && slot < counting->core.counters; slot++)
            if (counter_is_clock(&counting->plan->counters[slot]))
                slots[slot] = 0;
        counting->sink.charge(counting->sink.context, owner, slots);
        number = (uint32_t)memory[0];
        memset(memory, 0, engine->programs.row_size);
    }
    counting->sink.cpu_done(counting->sink.context, cpu);
}

static void bpf_cpu_stop(struct engine *engine, int cpu)
{
    struct counting *counting = engine->counting;
    struct charge_cpu *state = bpf_programs_cpu(&engine->programs, cpu);
    uint32_t ignored;

    /* If the CPU is back, the flush waits for any program that still saw it active. */
    __atomic_store_n(&state->active, 0, __ATOMIC_SEQ_CST);
    bpf_programs_flush(&engine->programs, cpu, (struct charge_flush){0}, &ignored);
    take_notices(engine);
    drain(engine, cpu, state->bank, state->changed);
    state->changed = ROW_NONE;
    state->row = ROW_ROOT;
    memset(state->last, 0, counting->core.width * sizeof state->last[0]);
    for (unsigned i = 0; i < counting->core.group_count; i++)
        bpf_counters_remove(&engine->programs, counting, engine->cpus[cpu].station,
                            &counting->core.groups[i]);
}

/* Returns whether every CPU was reached. */
static bool flush(struct engine *engine, bool swap)
{
    struct counting *counting = engine->counting;
    struct charge_flush request = {engine->rows.epoch, swap};
    bool whole = true;

    CPUSET_FOR_EACH (cpu, &counting->cpus)
        whole &=
            bpf_programs_flush(&engine->programs, cpu, request, &engine->cpus[cpu].changed) == 0;
    engine->moved = !whole && engine->moved;
    engine->flushed_epoch = request.epoch;
    return whole;
}

/* Frees drained rows, and gives the list of those that must wait: one that has just gained a ward,
 * and the owned rows after it, which may be its ancestors'. */
static struct row *give_back(struct engine *engine, struct row *leaving)
{
    const struct sink *sink = &engine->counting->sink;
    struct row *waiting = NULL, **end = &waiting;

    while (leaving) {
        struct row *row = leaving;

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

/* Returns whether every CPU was reached. */
static bool charge_all(struct engine *engine)
{
    struct row *leaving = rows_take_leaving(&engine->rows);
    bool whole = flush(engine, true);

    /* A spare that was charged before the flush has its notice in the queue by now. */
    take_notices(engine);
    CPUSET_FOR_EACH (cpu, &engine->counting->cpus)
        drain(engine, cpu, bpf_programs_cpu(&engine->programs, cpu)->bank ^ 1,
              engine->cpus[cpu].changed);
    rows_put_leaving(&engine->rows, whole ? give_back(engine, leaving) : leaving);
    return whole;
}

static void bpf_collect(struct engine *engine)
{
    struct counting *counting = engine->counting;

    if (!charge_all(engine))
        for (unsigned i = 0; i < counting->core.group_count; i++)
            counting_lose(counting, NULL, i, NULL);
    CPUSET_FOR_EACH (cpu, &counting->cpus)
        if (bpf_counters_check(&engine->programs, counting, engine->cpus[cpu].station))
            bpf_cpu_start(engine, cpu);
    rows_offer_spares(&engine->rows);
}

static int bpf_fd(struct engine *engine)
{
    return engine->programs.notices_fd;
}

static void bpf_notice(struct engine *engine)
{
    take_notices(engine);
    scan_if_due(engine);
    /* Under churn, rows are taken back between the reads, so that memory does not grow. */
    if (engine->rows.leaving_count >= CHARGE_SPARE_ROWS / 2)
        charge_all(engine);
    if (engine->moved || engine->flushed_epoch != engine->rows.epoch)
        flush(engine, false);
    rows_offer_spares(&engine->rows);
}

static int open_cpus(struct engine *engine, struct error *error)
{
    struct counting *counting = engine->counting;

    engine->cpus = calloc((size_t)counting->machine->cpu_limit, sizeof *engine->cpus);
    if (!engine->cpus)
        return error_oom(error);
    CPUSET_FOR_EACH (cpu, &counting->machine->possible) {
        bpf_programs_cpu(&engine->programs, cpu)->changed = ROW_NONE;
        engine->cpus[cpu].station = station_new(&counting->core, cpu, true);
        if (!engine->cpus[cpu].station)
            return error_oom(error);
        if (cpuset_has(&counting->cpus, cpu) && repair(engine, cpu, error) < 0 &&
            error->code != ENODEV)
            return error_result(error);
    }
    return 0;
}

static int start(struct engine **opened, struct counting *counting, struct error *error)
{
    AUTO(bpf_close) struct engine *engine = calloc(1, sizeof *engine);

    if (!engine)
        return error_oom(error);
    engine->counting = counting;
    if (!counting->machine->live)
        return error_set(error, ENOTSUP, "HostRoot's /sys is not that of the running kernel");
    if (bpf_programs_load(&engine->programs, counting, error) < 0)
        return error_result(error);
    int result = rows_init(&engine->rows, &engine->programs);
    if (result < 0)
        return error_set(error, -result, "cannot make its rows: %s", strerror(-result));
    if (open_cpus(engine, error) < 0)
        return error_result(error);

    engine->notices = ring_buffer__new(engine->programs.notices_fd, take_notice, engine, NULL);
    if (!engine->notices)
        return error_set(error, errno, "cannot map its queue: %s", strerror(errno));
    rows_offer_spares(&engine->rows);
    if (bpf_programs_attach(&engine->programs, error) < 0)
        return error_result(error);
    *opened = TAKE(engine);
    return 0;
}

static int bpf_open(struct engine **opened, struct counting *counting, struct error *error)
{
    /* libbpf would print to the daemon's stderr. Its callback is process-wide: put it back. */
    libbpf_print_fn_t print = libbpf_set_print(NULL);
    int result = start(opened, counting, error);

    libbpf_set_print(print);
    return result;
}

const struct engine_ops bpf_engine = {
    .name = "bpf",
    .open = bpf_open,
    .close = bpf_close,
    .track = bpf_track,
    .untrack = bpf_untrack,
    .cpu_start = bpf_cpu_start,
    .cpu_stop = bpf_cpu_stop,
    .collect = bpf_collect,
    .fd = bpf_fd,
    .notice = bpf_notice,
};
