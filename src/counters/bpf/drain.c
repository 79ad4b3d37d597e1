#include "counters/bpf/drain.h"

#include <string.h>

#include "counters/bpf/estimate.h"
#include "counters/bpf/sides.h"
#include "counters/cpu_counters.h"

/* Idling is no work. But a task whose switch to idle was not reported hides in idle's time, and
 * then the kernel's own account of idling tells them apart. */
static void leave_out_idle(struct drain *drain, int cpu, uint64_t *growth)
{
    const struct plan_row *row = &drain->env->plan->core;

    if (!hook_cpu(drain->hook, cpu)->running.idle_hides_work)
        idle_stop(drain->idle, cpu);
    idle_subtract(drain->idle, cpu, NULL, growth);
    ROW_FOR_EACH_GROUP (group, row) {
        if (!drain->leaves_out_idle || !group_is_on_core(group))
            continue;
        GROUP_FOR_EACH_SLOT (slot, group)
            if (row->counters[slot].attr.type != PERF_TYPE_TRACEPOINT)
                growth[slot] = 0;
        growth[group->times] = growth[group->times + 1] = 0;
    }
    if (drain->hook->layout.settings.skips_idle && row->read_times)
        growth[row->read_times] = growth[row->read_times + 1] = 0;
}

static void estimate(struct drain *drain, struct cgroup_row *row, uint64_t *entry, int cpu)
{
    const struct hook_layout *layout = &drain->hook->layout;

    if (!estimate_was_sampled(&layout->settings, entry))
        return;
    if (!row->rates)
        row->rates = calloc(hook_layout_devices(layout), sizeof *row->rates);
    estimate_unread(&layout->settings, entry, cpu < 0 ? NULL : hook_cpu(drain->hook, cpu)->readers,
                    row->rates, drain->host_rates);
}

/* `env->growth` has the counters that are not the hook's own numbers. */
static void charge(struct drain *drain, void *owner, uint64_t numbers[static NUMBER_COUNT])
{
    const struct plan_row *row = &drain->env->plan->core;

    for (int number = 1; number < NUMBER_COUNT; number++)
        numbers[number_table[number].whole] += number_table[number].whole ? numbers[number] : 0;
    if (!(drain->hook->layout.settings.traits & TRAIT(STEAL_CLOCK)))
        numbers[NUMBER_RUN_STOLEN] = numbers[NUMBER_STEAL_TIME];
    for (unsigned slot = 0; slot < row->counter_count; slot++)
        if (row->counters[slot].number)
            drain->env->growth[slot] = numbers[row->counters[slot].number];
    drain->waited += numbers[NUMBER_WAIT_TIME];
    drain->unexplained += numbers[NUMBER_WAIT_UNEXPLAINED];
    env_charge(drain->env, owner, drain->env->growth, numbers);
}

static void charge_alone(struct drain *drain, void *owner, uint64_t numbers[static NUMBER_COUNT])
{
    memset(drain->env->growth, 0, drain->env->plan->core.width * sizeof(uint64_t));
    charge(drain, owner, numbers);
}

/* `cpu` is -1 for an entry of several. */
static void drain_entry(struct drain *drain, uint32_t row, uint64_t *entry, unsigned width, int cpu)
{
    const struct engine_env *env = drain->env;
    const struct hook_layout *layout = &drain->hook->layout;
    uint64_t numbers[NUMBER_COUNT];

    estimate(drain, rows_get(drain->rows, row), entry, cpu);
    entry[0] = 0;
    for (unsigned slot = 0; slot < env->plan->core.width; slot++)
        env->growth[slot] = entry[layout->places[slot]];
    for (int number = 0; number < NUMBER_COUNT; number++)
        numbers[number] =
            layout->settings.at[number] < width ? entry[layout->settings.at[number]] : 0;
    memset(entry, 0, width * sizeof *entry);
    if (row == ROW_IDLE && cpu >= 0)
        leave_out_idle(drain, cpu, env->growth);
    charge(drain, rows_owned(drain->rows, row)->tracked.owner, numbers);
}

struct blame_context {
    struct drain *drain;
    enum blame_kind kind;
};

static void blame(void *context, void *victim, void *culprit, uint64_t time)
{
    const struct blame_context *of = context;
    const struct growth_sink *sink = &of->drain->env->sink;

    if (culprit) {
        of->drain->waited += of->kind == BLAME_CPU ? time : 0;
        sink->blame(sink->context, victim, culprit, of->kind, time);
    } else if (of->kind == BLAME_CPU) {
        charge_alone(of->drain, victim, (uint64_t[NUMBER_COUNT]){[NUMBER_WAIT_UNEXPLAINED] = time});
    }
}

static void drain_pair(struct drain *drain, const struct hook_pair *pair)
{
    const struct growth_sink *sink = &drain->env->sink;
    void *victim =
        rows_owner_of(drain->rows, pair->victim) ?: rows_owner_of(drain->rows, HANDLE_ROOT);
    struct frame_detail detail = {.number = pair->number, .time = pair->time};
    uint64_t numbers[NUMBER_COUNT] = {0};

    if (pair->detail == PAIR_STACK) {
        struct stall_site site = stacks_find(&drain->stacks, drain->hook, pair);

        detail.kind = DETAIL_FUNCTION;
        detail.number = site.number;
        memcpy(detail.name, site.function, sizeof detail.name);
    } else if (pair->detail && drain->env->numbers) {
        details_name(&drain->names, drain->env->machine, pair, &detail);
    }
    if (*detail.name && drain->env->numbers)
        sink->detail(sink->context, victim, &detail);
    if (pair->detail == PAIR_PROCESS)
        return;
    for (enum blame_kind kind = 0; kind < BLAME_KIND_COUNT; kind++)
        if (pair->number == blame_table[kind].others) {
            blame(&(struct blame_context){drain, kind}, victim,
                  rows_owner_of(drain->rows, pair->culprit), pair->time);
            return;
        }
    numbers[NUMBER_DISK_REQUESTS] = pair->number == NUMBER_DISK_TIME ? pair->count : 0;
    numbers[detail.number] = pair->time;
    charge_alone(drain, victim, numbers);
}

/* What was emptied has no key or victim, so even a list with a circle would end. */
void drain_cpu(struct drain *drain, int cpu, unsigned bank)
{
    const struct hook *hook = drain->hook;
    struct hook_bank *lists = &hook_cpu(hook, cpu)->banks[bank];
    size_t banks_before = 2 * (size_t)cpu + bank;

    for (uint32_t index = lists->first_entry; index != ROW_NONE;) {
        uint64_t *entry =
            mapping_at(&hook->entries, banks_before * hook->layout.settings.entries + index);
        uint64_t key = entry[0];

        if (key)
            drain_entry(drain, ENTRY_ROW(key), entry, hook->layout.settings.width, cpu);
        index = key ? ENTRY_NEXT(key) : ROW_NONE;
    }
    for (uint32_t next = lists->first_pair; next;) {
        struct hook_pair *pair =
            mapping_at(&hook->pairs, banks_before * hook->layout.settings.pairs + next - 1);

        if (pair->victim)
            drain_pair(drain, pair);
        next = pair->next;
        *pair = (struct hook_pair){0};
    }
    *lists = (struct hook_bank){ROW_NONE, 0};
    drain->env->sink.cpu_done(drain->env->sink.context, cpu);
}

void drain_spill(struct drain *drain)
{
    const struct hook_settings *settings = &drain->hook->layout.settings;
    const struct growth_sink *sink = &drain->env->sink;
    struct hook_spill *spill = mapping_at(&drain->hook->spill, 0);

    for (size_t left = settings->pairs ? HOOK_SPILLS : 0; left--;) {
        struct hook_pair *pair = &spill->pairs[spill->tail % HOOK_SPILLS];

        if (!__atomic_load_n(&pair->victim, __ATOMIC_ACQUIRE))
            break;
        drain_pair(drain, pair);
        if (settings->per_cpu)
            sink->cpu_done(sink->context, pair->next);
        pair->victim = 0;
        __atomic_store_n(&spill->tail, spill->tail + 1, __ATOMIC_RELEASE);
    }
    sink->cpu_done(sink->context, 0);
}

struct side_list {
    struct pair_side *items;
    size_t count;
};

/* Lacking memory, a victim's time has no culprit. */
static void take_side(struct drain *drain, struct side_list *list, enum blame_kind kind,
                      uint32_t row, uint64_t *entry)
{
    const struct hook_settings *settings = &drain->hook->layout.settings;
    struct overflow_tail *tail = OVERFLOW_TAIL(entry, *settings);
    uint64_t *lost = &entry[settings->at[blame_table[kind].others]];
    uint64_t *caused = &entry[settings->at[blame_table[kind].caused]];
    struct pair_side side = {rows_owned(drain->rows, row)->tracked.owner, *lost, *caused,
                             tail->met_on[kind]};

    *lost = *caused = 0;
    if (!side.lost && !side.caused)
        return;
    struct pair_side *added = ARRAY_APPEND(list->items, list->count);
    if (added)
        *added = side;
    else
        blame(&(struct blame_context){drain, kind}, side.owner, NULL, side.lost);
}

static void drain_part(struct drain *drain, int part, unsigned bank)
{
    const struct hook_layout *layout = &drain->hook->layout;
    uint64_t *entry = drain->overflow;
    struct side_list sides[BLAME_KIND_COUNT] = {0};

    for (uint32_t row = 0; row < drain->rows->chunk_count * HOOK_CHUNK_ROWS; row++) {
        uint64_t *overflow = rows_overflow(drain->rows, row, part, bank);

        if (!overflow[0])
            continue;
        /* The word after the entry is the handle. */
        for (size_t i = 0; i < layout->overflow_size / sizeof *entry; i++)
            entry[i] = i == layout->settings.overflow_width
                           ? 0
                           : __atomic_exchange_n(&overflow[i], 0, __ATOMIC_RELAXED);
        entry[0] = 0;
        for (enum blame_kind kind = 0; layout->settings.pairs && kind < BLAME_KIND_COUNT; kind++)
            take_side(drain, &sides[kind], kind, row, entry);
        drain_entry(drain, row, entry, layout->settings.overflow_width,
                    layout->settings.per_cpu ? part : -1);
    }
    for (enum blame_kind kind = 0; kind < BLAME_KIND_COUNT; kind++) {
        sides_join(sides[kind].items, sides[kind].count, blame,
                   &(struct blame_context){drain, kind});
        free(sides[kind].items);
    }
    drain->env->sink.cpu_done(drain->env->sink.context, part);
}

void drain_overflows(struct drain *drain, unsigned bank)
{
    if (!__atomic_exchange_n(&hook_globals(drain->hook)->has_overflowed[bank], 0, __ATOMIC_SEQ_CST))
        return;
    for (int part = 0; part < (int)drain->hook->layout.parts; part++)
        drain_part(drain, part, bank);
}
