/* Keeps the time spent reading devices within a budget.
 *
 * A slice is the time for which a CPU stays with one row. To read one takes a read at each end, so
 * the choice is made as it begins, from the past alone. A slice that is read with a chance of one
 * in N stands for N - 1 that are not, whatever N was for other slices.
 *
 * A few long slices can hold most of a row's time, and do other work than its short ones. So the
 * two kinds are kept apart, and it does not matter how many of each the sample happens to have. */
#pragma once

#include "counters/hook/readers.h"

/* A CPU saves the budget of this many nanoseconds. It samples once half of that is spent, and each
 * further 24th of the other half doubles the time between two samples of one row. */
#define SAVED_TIME 250000000ULL
#define SPACING_STEPS 24
#define LEAST_SPACING 1000ULL
#define MOST_WEIGHT (1ULL << 20)

/* While every slice is read, one of this many reads is timed. While sampling, one of that many has
 * an empty one after it. */
#define CHECKED_READS 16

/* A read that takes this many times the usual was held up. */
#define STALLED_READ 4

/* The time that a row should let pass between two samples; 0 while all slices are read. */
static __always_inline __u64 earn(struct hook_cpu *state, __u64 time)
{
    __s64 most = (__s64)(SAVED_TIME * settings.budget);
    __s64 credit = state->sampling.credit + (__s64)(MIN(time, SAVED_TIME) * settings.budget);

    state->sampling.credit = credit = MIN(credit, most);
    if (credit >= most / 2)
        return 0;
    __u64 steps = (__u64)(most / 2 - credit) / (SAVED_TIME / 2 / SPACING_STEPS * settings.budget);
    return LEAST_SPACING << MIN(steps, SPACING_STEPS + 4);
}

/* A row that seldom gets the CPU is read each time, however busy the others are. */
static __always_inline __u64 choose_weight(struct hook_cpu *state, __u32 row, __u64 now,
                                           __u64 spacing)
{
    struct sampling_pace *pace = &state->sampling.paces[row % HOOK_PACES];
    __u64 gap = (3 * MIN(pace->gap, spacing) + MIN(now - pace->seen_at, 4 * spacing)) / 4 + 1;
    __u64 weight = MIN(spacing / gap, MOST_WEIGHT);

    pace->seen_at = now;
    pace->gap = gap;
    if (settings.skips_idle && row == ROW_IDLE)
        return 0;
    if (weight <= 1)
        return 1;
    return next_random(state) * weight >> 32 ? 0 : weight;
}

/* A virtual CPU can be stopped at any moment, so one slow read must not weigh much. */
static __always_inline void learn(__u64 *mean, __u64 time)
{
    *mean = *mean ? (7 * *mean + MIN(time, 4 * *mean)) / 8 : MIN(time, 20000);
}

/* Whether a slice is long for its row. */
static __always_inline bool is_long_for(struct hook_cpu *state, __u32 row, __u64 length)
{
    __u64 *usual = &state->sampling.paces[row % HOOK_PACES].length, before = *usual;

    *usual = before ? (15 * before + length) / 16 : length;
    return length > 2 * before;
}

static __always_inline void charge_read(struct hook_cpu *state)
{
    state->sampling.credit -= (__s64)(state->sampling.read_cost << BUDGET_BITS);
}

/* Shows what a read itself adds to the counts and the time, by one right after another that began
 * at `before`. The two are not measured over quite the same moments, so both reads must be quick.
 * Gives the time after that. */
static __always_inline __u64 read_empty(struct hook_cpu *state, __u32 cpu, __u64 before, __u64 now)
{
    for (int attempt = 0; attempt < 3; attempt++) {
        __u64 first = before;

        before = now;
        read_devices(cpu, GROWTH_EMPTY, 0);
        charge_read(state);
        now = bpf_ktime_get_ns();
        if (now - first < STALLED_READ * state->sampling.read_cost)
            break;
    }
    state->sampling.empty_time = now - before;
    return now;
}

static __always_inline void add_slice(__u64 *entry, int kind, __u64 weight, __u64 time,
                                      __u64 empty_time)
{
    add(entry, PLACE_TIME, time);
    add(entry, PLACE_UNREAD_TIME, weight ? 0 : time);
    if (!weight)
        add(entry, kind + SLICES_UNREAD_TIME, time);
    else
        add(entry, kind + SLICES_STOOD_FOR_TIME, (time - empty_time) * STANDS_FOR(weight));
    add(entry, kind + SLICES_SAMPLES, weight > 1);
}

/* The slice that is ending has been read, if it was to be. */
static __always_inline void end_slice(struct hook_cpu *state, __u32 cpu)
{
    const struct slice_change *change = &state->sampling.change;
    __u64 *entry = entry_of(state, cpu);
    __u64 time = change->now - state->sampling.slice_began, weight = state->sampling.weight;

    if (!entry)
        return;
    if (change->is_long)
        add_slice(entry, PLACE_LONG_SLICES, weight, time, change->empty_time);
    else
        add_slice(entry, PLACE_SHORT_SLICES, weight, time, change->empty_time);
    state->sampling.slice_began = change->now;
    state->sampling.weight = change->next_weight;
}

/* Ends the slice of the row that is being charged, and begins one of `next_row`. With `must_read`
 * that one is read in any case. */
__noinline int next_slice(__u32 cpu, __u32 next_row, __u64 now, int must_read)
{
    struct hook_cpu *state = state_of(cpu);

    if (!state)
        return 0;
    struct hook_sampling *sampling = &state->sampling;
    struct slice_change *change = &sampling->change;
    change->now = now;
    change->spacing = earn(state, less(now, sampling->earned_at));
    change->empty_time = sampling->empty_time;
    change->next_weight =
        change->spacing && !must_read ? choose_weight(state, next_row, now, change->spacing) : 1;
    sampling->slice_began = sampling->slice_began ?: now;
    change->is_long =
        is_long_for(state, ROW_OF(state->running.handle), now - sampling->slice_began);
    sampling->earned_at = now;
    if (sampling->weight || change->next_weight) {
        read_devices(
            cpu, sampling->weight ? GROWTH_TAKEN + STANDS_FOR(sampling->weight) : GROWTH_DROPPED,
            change->is_long);
        if (sampling->reads++ % CHECKED_READS == 0 || change->spacing || sampling->weight != 1) {
            change->now = bpf_ktime_get_ns();
            learn(&sampling->read_cost, change->now - sampling->earned_at);
        }
        charge_read(state);
    }
    /* A virtual CPU was stopped among the reads, so counts and time disagree on both sides. */
    if (change->now - sampling->earned_at > STALLED_READ * sampling->read_cost) {
        if (sampling->weight > 1)
            drop_sample(cpu, change->is_long);
        sampling->weight = MIN(sampling->weight, 1);
        change->next_weight = MIN(change->next_weight, 1);
    }
    /* What this read counts is dropped, so it comes only after a slice that was not read. */
    if (!sampling->weight && change->next_weight &&
        (++sampling->samples <= CHECKED_READS || sampling->samples % CHECKED_READS == 0))
        change->now = read_empty(state, cpu, sampling->earned_at, change->now);
    end_slice(state, cpu);
    return 0;
}

/* The row's entry is open. */
static __always_inline void charge_devices(__u32 cpu, __u32 next_row, __u64 now, bool must_read)
{
    if (settings.readers == settings.memory_readers)
        return;
    if (settings.budget)
        next_slice(cpu, next_row, now, must_read);
    else
        read_devices(cpu, GROWTH_TAKEN, 0);
}
