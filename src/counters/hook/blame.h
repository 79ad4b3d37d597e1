/* Remembers who has held each CPU, and blames waiting time on them. */
#pragma once

#include "counters/hook/rows.h"

/* A cell of level 1 lasts 2^17 ns. */
#define CELL_BITS(level) (13 + 4 * (level))
#define RUN(history, number) (&(history)->runs[(number) % HISTORY_RUNS])

/* Two banks for each CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct hook_pair));
} pairs SEC(".maps");

static __always_inline void append_run(struct hook_history *history, __u32 row, __u64 end)
{
    __u64 count = history->count;

    count += RUN(history, count)->row != row;
    RUN(history, count)->row = row;
    RUN(history, count)->end = end;
    history->count = count;
}

/* Gives the run that is ending each cell whose moment it has held. */
__noinline int fill_cells(__u32 cpu, __u64 end)
{
    struct hook_cpu *state = state_of(cpu);
    __u64 soonest = ALL;

    if (!state)
        return 0;
#pragma unroll
    for (int level = 1; level < HISTORY_LEVELS; level++) {
        struct hook_history *history = &state->history[level];
        __u64 length = 1ULL << CELL_BITS(level), moment = history->moment;

        if (end >= moment) {
            __u64 cells_end = (moment + ((end - moment) & -length) + length) & -length;

            append_run(history, state->row, cells_end);
            history->moment = moment = cells_end + ((__u64)next_random(state) << 1 & (length - 1));
        }
        soonest = MIN(soonest, moment);
    }
    state->next_moment = soonest;
    return 0;
}

/* The row that is being charged has held the CPU until `end`. */
static __always_inline void end_run(struct hook_cpu *state, __u32 cpu, __u64 end)
{
    append_run(&state->history[0], state->row, end);
    if (end >= state->next_moment)
        fill_cells(cpu, end);
}

struct meeting {
    __u32 rows[2];
};

/* Takes the deeper of two rows to its parent, until they are the same. */
static long meet_step(__u32 round, struct meeting *meeting)
{
    if (meeting->rows[0] == meeting->rows[1] || round > 8192)
        return 1;
    const struct row_kin *one = kin_in(overflow_at(0, 0, meeting->rows[0]));
    const struct row_kin *other = kin_in(overflow_at(0, 0, meeting->rows[1]));
    if (!one || !other)
        return 1;
    if (one->depth > other->depth || meeting->rows[1] == ROW_ROOT)
        meeting->rows[0] = one->parent;
    else
        meeting->rows[1] = other->parent;
    return 0;
}

static __always_inline void add_shared(__u64 *overflow, int number, __u64 amount)
{
    __u32 place = settings.at[number];

    if (place)
        __sync_fetch_and_add(&overflow[place], amount);
}

/* Books a pair that finds no room to both sides, and to where they meet. That keeps every total
 * exact at every level, and loses only who it was. */
__noinline int dissolve_pair(__u32 cpu, __u64 key, __u64 time)
{
    struct meeting meeting = {{ENTRY_ROW(key), ENTRY_NEXT(key)}};
    struct hook_cpu *state = state_of(cpu);

    if (!(settings.wanted & SCHEDULER_WAIT_SIDES) || !state)
        return 0;
    const struct row_kin *victim_kin = kin_in(overflow_at(0, 0, meeting.rows[0]));
    const struct row_kin *culprit_kin = kin_in(overflow_at(0, 0, meeting.rows[1]));
    __u64 *victim = open_overflow(state, cpu, meeting.rows[0]);
    __u64 *culprit = open_overflow(state, cpu, meeting.rows[1]);
    if (!victim_kin || !culprit_kin || !victim || !culprit)
        return 0;
    add_shared(victim, NUMBER_WAIT_OTHERS, time);
    add_shared(culprit, NUMBER_WAIT_CAUSED, time);
#pragma unroll
    for (int i = 0; i < HOOK_SUMS; i++)
        if (victim_kin->sums[i] && victim_kin->sums[i] == culprit_kin->sums[i])
            __sync_fetch_and_add(&kin_in(victim)->within_sum[i], time);

    REPEAT(meet_step, &meeting);
    __u32 row = meeting.rows[0] == meeting.rows[1] ? meeting.rows[0] : ROW_ROOT;
    struct row_kin *common = kin_in(open_overflow(state, cpu, row));
    if (common)
        __sync_fetch_and_add(&common->within, time);
    return 0;
}

static __always_inline struct hook_pair *pair_at(const struct hook_cpu *state, __u32 cpu, __u64 key,
                                                 __u32 choice)
{
    __u32 hash = (__u32)((key * 0x9e3779b97f4a7c15 >> 32) * settings.pairs >> 32) ^ choice;
    __u32 index = (2 * cpu + state->bank) * settings.pairs + hash;

    return bpf_map_lookup_elem(&pairs, &index);
}

/* A pair has two places to choose from. Where both are taken, it wears the weaker one down, so
 * that a heavy pair gets in however small its single waits are. */
__noinline int place_pair(__u32 cpu, __u64 key, __u64 time)
{
    struct hook_cpu *state = state_of(cpu);
    struct hook_pair *pair = state ? pair_at(state, cpu, key, 0) : NULL;
    struct hook_pair *other = state ? pair_at(state, cpu, key, 1) : NULL;

    if (!pair || !other)
        return 0;
    state->has_pairs[state->bank & 1] = 1;
    if (other->key == key || (pair->key != key && other->score < pair->score))
        pair = other;
    if (pair->key == key) {
        pair->time += time;
        pair->score += time;
        return 0;
    }
    struct hook_pair old = *pair;
    if (old.score >= time) {
        pair->score -= time;
        return dissolve_pair(cpu, key, time);
    }
    *pair = (struct hook_pair){key, time, time - old.score};
    return old.key ? dissolve_pair(cpu, old.key, old.time) : 0;
}

/* `entry` is the victim's. */
static __always_inline void blame_row(struct hook_cpu *state, __u32 cpu, __u64 *entry, __u32 victim,
                                      __u32 culprit, __u64 time)
{
    __u64 key = ENTRY_KEY(victim, culprit);

    if (culprit == victim) {
        add(entry, NUMBER_WAIT_SELF, time);
    } else if (culprit == ROW_IDLE) {
        add(entry, NUMBER_WAIT_IDLE, time);
    } else if (settings.wanted & SCHEDULER_WAIT_SIDES) {
        struct hook_pair *pair = pair_at(state, cpu, key, 0);

        if (pair && pair->key == key) {
            pair->time += time;
            pair->score += time;
        } else {
            place_pair(cpu, key, time);
        }
    }
}

/* The walk is kept in a map, as the verifier would follow one on the stack through every run. */
static long walk_step(__u32 round, struct hook_cpu **context)
{
    struct hook_cpu *state = *context, *other = state_of(state->walk.history_cpu);
    struct hook_walk *walk = &state->walk;
    __u64 *entry = entry_at(state, walk->cpu, walk->victim);
    __u64 level = walk->level, back = walk->back;

    (void)round;
    barrier_var(level);
    if (!entry || !other || level >= HISTORY_LEVELS || walk->cursor <= walk->from)
        return 1;
    struct hook_history *history = &other->history[level];
    __u64 number = history->count - back, start = RUN(history, number)->end;
    __u32 row = back    ? RUN(history, number + 1)->row
                : level ? RUN(history, number)->row
                        : other->row;

    walk->back = back + 1 < HISTORY_RUNS ? back + 1 : 0;
    walk->level = level + !walk->back;
    /* A level's first run has no start, and is taken to reach back as far as need be. */
    if (start >= walk->cursor)
        return 0;
    /* The cell in which the wait began may be the victim's own, from before that. */
    if (start < walk->from + (level ? 1ULL << CELL_BITS(level) : 0))
        start = walk->from;
    __u64 span = walk->cursor - walk->from, time = walk->cursor - start;
    if (walk->left != span)
        time = time == span ? walk->left : MIN((time << 20) / span * walk->left >> 20, walk->left);
    walk->cursor = start;
    walk->left -= time;
    if (time)
        blame_row(state, walk->cpu, entry, walk->victim, row, time);
    return 0;
}

/* Blames `time` on those who held a CPU in a window, by their shares of it. The victim's entry is
 * open. `where` is that row and that CPU, as ENTRY_KEY() joins them. */
__noinline int blame_window(__u64 where, __u64 from, __u64 to, __u64 time)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct hook_cpu *state = state_of(cpu);

    if (!time || !state)
        return 0;
    state->walk =
        (struct hook_walk){from, to, time, cpu, ENTRY_NEXT(where), ENTRY_ROW(where), 0, 0};
    REPEAT(walk_step, &state);
    state->unexplained += state->walk.left;
    return 0;
}

/* For the running task's wait on this CPU. Most lie within one run, of its own row or the last. */
static __always_inline void blame(struct hook_cpu *state, __u32 cpu, __u64 *entry, __u64 from,
                                  __u64 to)
{
    struct hook_history *history = &state->history[0];
    __u64 count = history->count, end = RUN(history, count)->end;

    if (from >= end)
        add(entry, NUMBER_WAIT_SELF, to - from);
    else if (to <= end && from >= RUN(history, count - 1)->end)
        blame_row(state, cpu, entry, state->row, (__u32)RUN(history, count)->row, to - from);
    else
        blame_window(ENTRY_KEY(state->row, cpu), from, to, to - from);
}
