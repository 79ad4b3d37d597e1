/* Books the time that tasks are held in the kernel.
 *
 * A stall begins as its task leaves a CPU, and is booked as that comes back, or by the review while
 * it lasts. What it is for shows in the task's stack, which user space reads. That takes
 * microseconds to copy, so most stalls are taken to be where their task's last such one was. */
#pragma once

#include "counters/hook/taken.h"
#include "counters/hook/tasks.h"
#include "counters/hook/throttling.h"

/* A CPU copies one stack in this time, and may be this far ahead for those that matter most. */
#define STACK_SPACING 4000000
#define STACKS_AHEAD 200000000
/* A stall of this length matters in itself, and so does one of that length with no stack to go by.
 */
#define LONG_ENOUGH 10000000
#define WORTH_A_FIRST 50000
#define LONG_STALL 1000000000

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct hook_stack));
    __uint(max_entries, HOOK_STACKS);
} stacks SEC(".maps");

/* The scheduler sets the bit as a task falls asleep, and leaves it until the next time. Reclaim can
 * also hold a task in an interruptible sleep, until kswapd has made room. */
static __always_inline bool has_stalled(const struct task_struct *task)
{
    return KEEPS(STALLS) && (BPF_CORE_READ_BITFIELD(task, sched_contributes_to_load) |
                             frees_own_memory(task->flags));
}

/* For a task that has stalled. The freezer can take it in its sleep. */
static __always_inline bool is_stalled(unsigned state, unsigned task_flags)
{
    return (state & (TASK_UNINTERRUPTIBLE | TASK_FROZEN)) == TASK_UNINTERRUPTIBLE ||
           (state == TASK_INTERRUPTIBLE && frees_own_memory(task_flags));
}

static __always_inline __u32 *stack_of(struct task_stall *stall)
{
    __u64 index = stall->number == NUMBER_STALL_DISK     ? 1
                  : stall->number == NUMBER_STALL_MEMORY ? 2
                                                         : 0;

    return &stall->stacks[index];
}

/* The task's own flags tell some stalls for what they are. */
static __noinline void begin_stall(struct task_stall *stall, const struct task_struct *task,
                                   __u64 now)
{
    bool is_short_of_memory =
        task->flags & PF_MEMALLOC || (HAS(PRESSURE) && BPF_CORE_READ_BITFIELD(task, in_memstall));

    stall->number = is_short_of_memory                        ? NUMBER_STALL_MEMORY
                    : BPF_CORE_READ_BITFIELD(task, in_iowait) ? NUMBER_STALL_DISK
                                                              : NUMBER_STALL_TIME;
    stall->is_asked = stall->has_stack = stall->is_for_fuse = 0;
    stall->delay = task->sched_info.run_delay;
    stall->since = stall->booked = now;
}

static __noinline void copy_stack(struct hook_stack *stack, struct task_stall *stall,
                                  struct task_struct *task)
{
    __u64 hash = 0;

    stall->has_stack = bpf_get_task_stack(task, stack, sizeof *stack, 0) > 0;
    if (!stall->has_stack)
        return;
#pragma unroll
    for (int i = 0; i < STACK_DEPTH; i++)
        hash = hash_of(hash + stack->addresses[i], 64) ^ hash >> 29;
    __u32 key = (__u32)(hash >> 32) ?: 1;
    bpf_map_update_elem(&stacks, &key, stack, BPF_NOEXIST);
    *stack_of(stall) = key;
}

/* A stack is due at random moments of the time stalled, so that each kind of stall is sampled by
 * its share of that time. */
static __always_inline bool needs_stack(struct hook_cpu *state, struct task_stall *stall,
                                        __u64 length, __u64 now)
{
    bool matters = length >= (*stack_of(stall) ? LONG_ENOUGH : WORTH_A_FIRST);
    bool is_due = (state->running.until_stack -= (__s64)length) < 0;

    if (is_due)
        state->running.until_stack = next_random(state) % (2 * STACK_SPACING);
    if (stall->has_stack || !(is_due || matters) ||
        state->running.next_stack > now + (matters ? STACKS_AHEAD : STACKS_AHEAD / 8))
        return false;
    state->running.next_stack = MAX(state->running.next_stack, now) + STACK_SPACING;
    return true;
}

/* Books a stall from `wait->from` to `wait->to`, to the wait's victim and CPU. */
__noinline int book_stall(struct hook_wait *wait, struct task_stall *stall)
{
    if (!wait || !stall || wait->to <= wait->from)
        return 0;
    wait->pair =
        (struct hook_pair){wait->victim, .culprit = *stack_of(stall), .time = wait->to - wait->from,
                           .number = stall->number, .detail = PAIR_STACK};
    add_pair(&wait->pair, wait->cpu);
    if (wait->to - stall->since <= LONG_STALL)
        return 0;
    wait->pair = (struct hook_pair){wait->victim, .time = wait->to - wait->from,
                                    .number = NUMBER_STALL_LONG};
    add_pair(&wait->pair, wait->cpu);
    return 0;
}

/* When a task woke, whose present wait began at `queued`. If the kernel has taken its sleep for a
 * wait, nothing tells, and the stall lasts until `now`. */
static __always_inline __u64 woken_at(const struct hook_task *booked, __u64 queued, __u64 delay,
                                      __u64 now)
{
    __u64 woken = queued - (delay - booked->stall.delay);

    return !queued || (booked->asleep_at && is_same_moment(woken, booked->asleep_at)) ? now : woken;
}

/* For the task that is charged from now on, or has been running unseen. Gives the time booked. */
static __noinline __u64 end_stall(struct hook_cpu *state, __u32 cpu, struct task_struct *task,
                                  struct hook_task *booked)
{
    struct hook_wait *wait = &state->waits[WAIT_OF_RUNNING];
    bool has_run = task->sched_info.pcount != booked->arrivals;
    __u64 now = task->se.cfs_rq->rq->clock;

    wait->from = __sync_lock_test_and_set(&booked->stall.booked, 0);
    if (!wait->from)
        return 0;
    wait->to =
        woken_at(booked, has_run ? task->sched_info.last_arrival : task->sched_info.last_queued,
                 task->sched_info.run_delay, now);
    wait->from = MAX(wait->from, state->orders.began);
    wait->victim = state->running.handle;
    wait->cpu = cpu;
    if (!has_run && needs_stack(state, &booked->stall, less(wait->to, booked->stall.since), now))
        copy_stack(&state->running.stack, &booked->stall, task);
    book_stall(wait, &booked->stall);
    return less(wait->to, wait->from);
}
