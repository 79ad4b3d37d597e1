#include "counters/bpf/drain.h"

#include <string.h>

#include "counters/bpf/estimate.h"
#include "counters/cpu_counters.h"

/* Idling is no work. But a task whose switch to idle was not reported hides in idle's time, and
 * then the kernel's own account of idling tells them apart. */
static void leave_out_idle(struct drain *drain, int cpu, uint64_t *growth)
{
    const struct plan_row *row = &drain->env->plan->core;

    if (!hook_cpu(drain->hook, cpu)->idle_hides_work)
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
    const struct entry_layout *layout = &drain->hook->layout;

    if (!estimate_was_sampled(&layout->settings, entry))
        return;
    if (!row->rates)
        row->rates = calloc(entry_layout_devices(layout), sizeof *row->rates);
    estimate_unread(&layout->settings, entry, cpu < 0 ? NULL : hook_cpu(drain->hook, cpu)->readers,
                    row->rates, drain->host_rates);
}

/* `cpu` is -1 for an entry of several. */
static void drain_entry(struct drain *drain, uint32_t number, uint64_t *entry, int cpu)
{
    const struct engine_env *env = drain->env;
    const struct entry_layout *layout = &drain->hook->layout;

    estimate(drain, rows_get(drain->rows, number), entry, cpu);
    entry[0] = 0;
    for (unsigned slot = 0; slot < env->plan->core.width; slot++)
        env->growth[slot] = entry[layout->places[slot]];
    memset(entry, 0, layout->settings.width * sizeof *entry);
    if (number == ROW_IDLE && cpu >= 0)
        leave_out_idle(drain, cpu, env->growth);
    env_charge(env, rows_owned(drain->rows, number)->tracked.owner, env->growth);
}

static void drain_pairs(struct drain *drain, int cpu, unsigned bank)
{
    const struct growth_sink *sink = &drain->env->sink;
    struct hook_pair *pairs = hook_pairs(drain->hook, cpu, bank);

    for (struct hook_pair *pair = pairs; pair < pairs + drain->hook->layout.settings.pairs;
         pair++) {
        if (!pair->key)
            continue;
        sink->blame(sink->context, rows_owned(drain->rows, ENTRY_ROW(pair->key))->tracked.owner,
                    rows_owned(drain->rows, ENTRY_NEXT(pair->key))->tracked.owner, BLAME_CPU,
                    pair->time);
        *pair = (struct hook_pair){0};
    }
}

bool drain_cpu(struct drain *drain, int cpu, unsigned bank)
{
    const struct growth_sink *sink = &drain->env->sink;
    struct hook_cpu *state = hook_cpu(drain->hook, cpu);
    bool overflowed = state->overflowed[bank];

    /* An entry that was emptied has no key, so even a list with a circle would end. */
    for (uint32_t index = state->first[bank]; index != ROW_NONE;) {
        uint64_t *entry = hook_entry(drain->hook, cpu, bank, index), key = entry[0];

        if (key)
            drain_entry(drain, ENTRY_ROW(key), entry, cpu);
        index = key ? ENTRY_NEXT(key) : ROW_NONE;
    }
    if (state->has_pairs[bank])
        drain_pairs(drain, cpu, bank);
    state->first[bank] = ROW_NONE;
    state->overflowed[bank] = state->has_pairs[bank] = 0;
    sink->cpu_done(sink->context, cpu);
    return overflowed;
}

void drain_overflows(struct drain *drain, unsigned bank)
{
    const struct growth_sink *sink = &drain->env->sink;
    const struct hook_settings *settings = &drain->hook->layout.settings;

    for (int part = 0; part < (int)drain->hook->parts; part++) {
        for (uint32_t number = 0; number < drain->rows->chunk_count * HOOK_CHUNK_ROWS; number++) {
            uint64_t *overflow = rows_overflow(drain->rows, number, part, bank);
            struct row_kin *kin = (struct row_kin *)(overflow + settings->width);

            if (!overflow[0])
                continue;
            drain_entry(drain, number, overflow, settings->per_cpu ? part : -1);
            if (!(settings->wanted & SCHEDULER_WAIT_SIDES))
                continue;
            sink->meet(sink->context, rows_owned(drain->rows, number)->tracked.owner, kin->within,
                       (const uint64_t *)kin->within_sum);
            memset(kin, 0, offsetof(struct row_kin, parent));
        }
        sink->cpu_done(sink->context, part);
    }
}
