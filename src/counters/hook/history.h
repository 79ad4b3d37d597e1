/* Remembers who has held each CPU, and blames waiting time on them. */
#pragma once

#include "counters/hook/pairs.h"

/* A cell of level 1 lasts 2^17 ns. */
#define CELL_BITS(level) (15 + 2 * (level))
/* The run that many before the latest. Those that there never were have ended at 0. */
#define RUN(level, back) (&(level)->runs[((level)->count - (back)) % HISTORY_RUNS])

/* A CPU can afford one step of a walk in this time, and may be this far ahead or in debt. While it
 * is ahead, it looks at every run of a wait. */
#define STEP_TIME 32000
#define MOST_CREDIT 128000000
/* Otherwise it looks at random moments, one at least. Each stands for at most this share of all
 * that the victim has waited since the last flush, or that share of the debt if it is more. */
#define MOST_MOMENTS 64
#define DEBT_MOMENTS 32
/* One moment of a victim's short waits stands for this much of them. */
#define HELD_TIME 128000ULL

static __always_inline void append_run(struct history_level *level, __u64 holder, __u64 end)
{
    __u64 count = level->count + (RUN(level, 0)->holder != holder);

    level->runs[count % HISTORY_RUNS] = (struct history_run){end, holder};
    level->count = count;
}

static __always_inline __u64 moment_in(struct hook_cpu *state, __u64 cell, __u64 length)
{
    return cell + ((__u64)next_random(state) << 1 & (length - 1));
}

struct run_end {
    struct hook_cpu *state;
    __u64 time;
};

/* Gives the run that is ending the moments of one level that it has held. */
static long fill_level(__u32 round, struct run_end *end)
{
    struct hook_cpu *state = end->state;
    __u64 index = round + 1ULL;

    barrier_var(index);
    if (index >= HISTORY_LEVELS)
        return 1;
    struct history_level *level = &state->history.levels[index];
    __u64 length = 1ULL << CELL_BITS(index), cell = end->time & -length, moment = level->moment;
    if (end->time >= moment) {
        moment = moment < cell ? moment_in(state, cell, length) : moment;
        append_run(level, state->history.holder, end->time >= moment ? moment : cell);
        level->moment = end->time >= moment ? moment_in(state, cell + length, length) : moment;
    }
    state->history.next_moment = MIN(state->history.next_moment, level->moment);
    return 0;
}

__noinline int fill_cells(__u32 cpu, __u64 time)
{
    struct run_end end = {state_of(cpu), time};

    if (!end.state)
        return 0;
    end.state->history.next_moment = ALL;
    REPEAT(fill_level, &end);
    return 0;
}

/* From `end` on, the CPU has another holder. */
static __always_inline void end_run(struct hook_cpu *state, __u32 cpu, __u64 end, __u64 holder)
{
    append_run(&state->history.levels[0], state->history.holder, end);
    if (end >= state->history.next_moment)
        fill_cells(cpu, end);
    state->history.holder = state->orders.is_sched_ext ? 0 : holder;
}

/* 1 if a > b, without a branch that the verifier would follow. Both are below 2^63. */
static __always_inline __u64 is_after(__u64 a, __u64 b)
{
    __u64 difference = b - a;

    barrier_var(difference);
    return difference >> 63;
}

/* Gives who held the CPU at a moment of the wait that is being walked, or 0 if that is not known,
 * and leaves since when in its cursor. It is always someone who ran during the wait. */
static __always_inline __u64 holder_at(const struct hook_history *history, struct hook_wait *wait,
                                       __u64 moment)
{
    __u64 index = 0, back = 0;

    wait->cursor = RUN(&history->levels[0], 0)->end;
    if (moment >= wait->cursor)
        return history->holder;
#pragma unroll
    for (__u64 i = 0; i < HISTORY_LEVELS; i++)
        index += is_after(index + 1, i) &
                 is_after(RUN(&history->levels[i], HISTORY_RUNS - 1)->end, moment);
    wait->cursor = 0;
    barrier_var(index);
    if (index >= HISTORY_LEVELS)
        return 0;
    const struct history_level *level = &history->levels[index];
#pragma unroll
    for (__u64 step = HISTORY_RUNS / 2; step; step /= 2)
        back += step * is_after(RUN(level, back + step)->end, moment);

    const struct history_run *run = RUN(level, back), *before = RUN(level, back + 1);
    wait->cursor = MIN(before->end, moment);
    /* All the moments of a coarse run may lie after the wait. */
    if (index && run->end > wait->walk.to &&
        before->end + (2ULL << CELL_BITS(index)) > wait->walk.to)
        return before->end > wait->walk.from ? before->holder : 0;
    return run->holder;
}

/* What it is to wait behind a holder of the CPU. */
static __always_inline __u8 cause_of(__u64 victim, __u64 holder)
{
    return holder == victim        ? NUMBER_WAIT_SELF
           : holder == HANDLE_IDLE ? NUMBER_WAIT_IDLE
           : holder                ? NUMBER_WAIT_OTHERS
                                   : NUMBER_WAIT_UNEXPLAINED;
}

static __always_inline void add_wait(struct hook_wait *wait, __u8 number, __u64 culprit, __u64 time)
{
    wait->pair = (struct hook_pair){.victim = wait->victim,
                                    .culprit = number == NUMBER_WAIT_OTHERS ? culprit : 0,
                                    .time = time,
                                    .where = wait->cpu,
                                    .number = number};
    add_pair(&wait->pair, wait->cpu);
}

struct walk_context {
    struct hook_cpu *state;
    struct hook_wait *wait;
};

/* Goes back from `wait->cursor`, by one run or by one stride. */
static long walk_step(__u32 round, struct walk_context *context)
{
    struct hook_wait *wait = context->wait;
    const struct hook_cpu *there = state_of(wait->cpu);
    __u64 span = less(wait->cursor, wait->walk.from), length = MIN(wait->stride, span);

    (void)round;
    if (!there || !span)
        return 1;
    __u64 moment = wait->cursor - 1 - (length * (next_random(context->state) >> 16) >> 16);
    __u64 holder = wait->holder = holder_at(&there->history, wait, moment);
    length = length ?: span - less(wait->cursor, wait->walk.from);
    wait->cursor = wait->walk.from + span - length;

    __u64 time = wait->walk.time;
    if (length < span)
        time = time == span ? length : MIN((length << 20) / span * time >> 20, time);
    wait->walk.time -= time;
    context->state->effort.paid_until += STEP_TIME;
    add_wait(wait, cause_of(wait->victim, holder), holder, time);
    return length == span;
}

/* The time between the moments that the walk looks at, or 0 to look at every run. */
static __always_inline __u64 choose_stride(struct hook_effort *effort, const struct hook_wait *wait)
{
    __u64 *waited = &effort->waited[ROW_OF(wait->victim) % HOOK_VICTIMS];
    __u64 all = ((__u8)*waited == (__u8)effort->flushes ? *waited : 0) + wait->walk.time;

    *waited = (all & ~0xffULL) | (__u8)effort->flushes;
    effort->paid_until = MAX(effort->paid_until, less(wait->to, MOST_CREDIT));
    effort->paid_until = MIN(effort->paid_until, wait->to + MOST_CREDIT);
    if (effort->paid_until <= wait->to)
        return 0;
    __u64 share = MAX(all / MOST_MOMENTS, (effort->paid_until - wait->to) / DEBT_MOMENTS) + 1;
    return (wait->walk.to - wait->walk.from) / (wait->walk.time / share + 1) + 1;
}

/* Blames the time of a window on those who held the CPU in it, by their shares. */
static __always_inline void blame_window(struct walk_context *context,
                                         const struct blame_window *window)
{
    struct hook_wait *wait = context->wait;

    if (!window->time)
        return;
    wait->walk = *window;
    wait->stride = choose_stride(&context->state->effort, wait);
    wait->cursor = wait->walk.to;
    REPEAT(walk_step, context);
    if (wait->walk.time)
        add_wait(wait, NUMBER_WAIT_UNEXPLAINED, 0, wait->walk.time);
}

/* Whether a wait that spans several runs may go to whoever was found for an earlier one. */
static __always_inline bool may_hold(const struct hook_cpu *state, __u64 from, __u64 to)
{
    return to - from < HELD_TIME && state->effort.paid_until > to + DEBT_MOMENTS * HELD_TIME;
}

/* Gives the holder to blame for a wait of the running task, whose entry this is, or ALL if that
 * takes a walk. Most waits lie within one run, of their own row or the last. Of the short ones that
 * do not, a CPU in debt walks each with a chance by which it stands for just its own share. The
 * entry then holds the complement of what was found. */
static __always_inline __u64 known_holder(struct hook_cpu *state, const __u64 *entry, __u64 from,
                                          __u64 to)
{
    const struct history_level *level = &state->history.levels[0];

    if (from >= RUN(level, 0)->end)
        return state->history.holder;
    if (to <= RUN(level, 0)->end && from >= RUN(level, 1)->end)
        return RUN(level, 0)->holder;
    if (!may_hold(state, from, to) ||
        next_random(state) * (HELD_TIME + to - from) >> 32 < to - from)
        return ALL;
    return ~entry[INDEX_OF(PLACE_HELD)];
}

/* Returns false, and does nothing, if that needs a new pair. */
static __always_inline bool blame_quickly(struct hook_cpu *state, __u32 cpu, __u64 *entry,
                                          __u64 culprit, __u64 time)
{
    __u64 victim = state->running.handle;

    if (culprit == victim) {
        add(entry, NUMBER_WAIT_SELF, time);
        return true;
    }
    if (culprit == HANDLE_IDLE) {
        add(entry, NUMBER_WAIT_IDLE, time);
        return true;
    }
    __u32 index = place_of(victim, culprit, NUMBER_WAIT_OTHERS, cpu);
    struct hook_pair *pair = pair_at(state, cpu, index);
    if (pair && ((pair->victim ^ victim) | (pair->culprit ^ culprit)))
        pair = pair_at(state, cpu, index ^ 1);
    if (!pair || state->adds_pair ||
        ((pair->victim ^ victim) | (pair->culprit ^ culprit) | (pair->number ^ NUMBER_WAIT_OTHERS)))
        return false;
    pair->time += time;
    return true;
}
