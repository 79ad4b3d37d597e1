/* Books waiting, from the scheduler's own accounts of each task.
 *
 * Whoever looks at a task books what its run_delay, with the wait that it is in, has gained since
 * the look before. So the totals are the kernel's own, whatever is known of causes. */
#pragma once

#include "counters/hook/history.h"
#include "counters/hook/tasks.h"
#include "counters/hook/throttling.h"

/* How many of the latest tasks decide whether the kernel times sleepers. */
#define SLEEPER_VOTES 4

static __always_inline __u64 clock_of(const struct task_struct *task)
{
    return task->se.cfs_rq->rq->clock;
}

static __noinline void view_running(struct queue_view *view, const struct task_struct *task)
{
    view_queue(view, task, clock_of(task), true);
}

/* With DELAYED_DEQUEUE, a task that is moved just after it has fallen asleep may have the clock of
 * a wait started, so that the kernel takes its sleep for a wait. Kernels that do so cannot be told
 * by their version. Where they do not, the next wait begins later than the move, and the few that
 * happen to begin at once are real. */
static __always_inline bool is_sleep(struct hook_task *booked, __u64 from)
{
    __s64 votes = globals.times_sleepers;
    bool fits = is_same_moment(from, booked->asleep_at);

    booked->asleep_at = 0;
    globals.times_sleepers = fits ? MIN(votes + 1, SLEEPER_VOTES) : MAX(votes - 1, -SLEEPER_VOTES);
    return fits && votes >= 0;
}

/* Gives the time that a task has waited up to `to` and that is not booked yet, by which its
 * run_delay has come to `delay`. `there` is its CPU. `is_shared` says that others may be at it. */
static __always_inline __u64 take_wait(const struct hook_cpu *there, struct hook_task *booked,
                                       __u64 delay, __u64 to, bool is_shared)
{
    __u64 before = booked->delay;

    if (delay <= before)
        return 0;
    if (!is_shared)
        booked->delay = delay;
    else if (__sync_val_compare_and_swap(&booked->delay, before, delay) != before)
        return 0;
    if (HAS(DELAYED_DEQUEUE) && booked->asleep_at && is_sleep(booked, to - (delay - before))) {
        booked->stall.delay = delay;
        return 0;
    }

    __u64 time = MIN(delay - before, less(to, there->orders.began));
    booked->waited += time;
    return time;
}

__noinline int blame_wait(struct hook_wait *wait, __u64 throttled)
{
    struct walk_context context = {state_of(bpf_get_smp_processor_id()), wait};

    if (!wait || !context.state)
        return 0;
    if (!KEEPS(CAUSES) || wait->mark.is_donor) {
        add_wait(wait, KEEPS(CAUSES) ? NUMBER_WAIT_UNEXPLAINED : NUMBER_WAIT_TIME, 0,
                 wait->to - wait->from);
        return 0;
    }
    if (wait->is_yielding)
        add_wait(wait, NUMBER_WAIT_YIELDING, 0, wait->to - wait->from);
    if (throttled)
        add_wait(wait, NUMBER_WAIT_THROTTLED, 0, throttled);
    blame_window(&context, &wait->windows[0]);
    blame_window(&context, &wait->windows[1]);
    return 0;
}

/* Books a wait that has its task, victim, times, CPU and mark, and with `is_limited` its queue. */
static __always_inline void book_wait(struct hook_wait *wait, bool is_limited)
{
    wait->windows[0].time = 0;
    wait->windows[1] = (struct blame_window){wait->from, wait->to, wait->to - wait->from};
    if (is_limited && !HAS(TASK_THROTTLING))
        note_throttling(wait);
    blame_wait(wait, is_limited ? split_wait(wait) : 0);
}

static __always_inline void describe_wait(struct hook_wait *wait, const struct task_struct *task,
                                          const struct hook_task *booked, bool is_known)
{
    wait->task = (__u64)task;
    wait->mark = booked->mark;
    wait->is_yielding = FIELD(is_known, task, policy) == POLICY_IDLE;
}

/* Books a task that is waiting on `wait->cpu`, as of `wait->to`. */
static __always_inline void book_waiting(struct hook_cpu *state, struct hook_wait *wait,
                                         const struct task_struct *task, struct hook_task *booked,
                                         __u64 delay, bool is_known)
{
    const struct hook_cpu *there = state_of(wait->cpu);

    if (!there)
        return;
    wait->from = wait->to - take_wait(there, booked, delay, wait->to, true);
    describe_wait(wait, task, booked, is_known);
    view_queue(&wait->queue, task, wait->to, is_known);
    mark_task(&booked->mark, &wait->queue);
    if (!there->is_active)
        booked->waited = 0;
    if (!there->is_active || wait->from == wait->to)
        return;
    wait->victim = handle_of(state, cgroup_of(task, is_known), is_known);
    book_wait(wait, wait->mark.is_throttled || wait->queue.is_throttled || wait->queue.pelt_clock);
}

static __always_inline bool may_be_throttled(struct hook_cpu *state, const struct task_struct *task,
                                             const struct hook_task *booked, __u64 from)
{
    const struct cfs_rq *queue = task->se.cfs_rq;

    if (HAS(TASK_THROTTLING) || booked->mark.is_throttled)
        return booked->mark.is_throttled;
    __u64 clock = throttled_clock(queue, true);
    if (!clock || task->prio < FIRST_FAIR_PRIORITY)
        return false;
    const struct hook_throttling *latest = throttling_of(state, address_of(state, queue));
    return !is_noted(latest, (__u64)queue, clock) || from < latest->end;
}

static __noinline void describe_arrival(struct hook_wait *wait, const struct task_struct *task,
                                        const struct hook_task *booked, bool is_limited)
{
    wait->to = task->sched_info.last_arrival;
    describe_wait(wait, task, booked, true);
    if (!is_limited)
        return;
    /* A throttling that is going on began after the wait. */
    view_running(&wait->queue, task);
    wait->queue.is_throttled = wait->queue.task_is_throttled = 0;
    wait->queue.ongoing = 0;
}

/* Books the wait that has ended as the running task came. */
static __always_inline void book_arrival(struct hook_cpu *state, __u32 cpu, __u64 *entry,
                                         const struct task_struct *task, struct hook_task *booked)
{
    __u64 to = task->sched_info.last_arrival;
    __u64 time = take_wait(state, booked, task->sched_info.run_delay, to, false);

    add(entry, NUMBER_WAITS, task->sched_info.pcount - booked->arrivals);
    add(entry, NUMBER_WAITS_OVER_100US, booked->waited > 100000);
    add(entry, NUMBER_WAITS_OVER_1MS, booked->waited > 1000000);
    add(entry, NUMBER_WAITS_OVER_10MS, booked->waited > 10000000);
    add(entry, NUMBER_WAITS_OVER_100MS, booked->waited > 100000000);
    booked->arrivals = task->sched_info.pcount;
    booked->waited = booked->asleep_at = 0;
    if (!KEEPS(CAUSES)) {
        add(entry, NUMBER_WAIT_TIME, time);
        return;
    }
    bool is_limited = may_be_throttled(state, task, booked, to - time);
    bool is_plain = !is_limited && task->policy != POLICY_IDLE &&
                    !(HAS(PROXY_EXECUTION) && booked->mark.is_donor);
    if (!time)
        return;
    __u64 holder = is_plain ? known_holder(state, entry, to - time, to) : ALL;
    if (holder != ALL && blame_quickly(state, cpu, entry, holder, time))
        return;

    struct hook_wait *wait = &state->waits[WAIT_OF_RUNNING];
    wait->victim = state->running.handle;
    wait->from = to - time;
    wait->cpu = cpu;
    if (holder != ALL) {
        add_wait(wait, cause_of(wait->victim, holder), holder, time);
        return;
    }
    bool holds = is_plain && may_hold(state, to - time, to);
    describe_arrival(wait, task, booked, is_limited);
    book_wait(wait, is_limited);
    if (holds)
        entry[INDEX_OF(PLACE_HELD)] = ~wait->holder;
}

/* Marks the running task for its next wait. */
static __always_inline void mark_running(struct hook_cpu *state, const struct task_struct *task,
                                         struct hook_task *booked)
{
    struct queue_view *view = &state->waits[WAIT_OF_RUNNING].queue;

    if (HAS(PROXY_EXECUTION))
        booked->mark.is_donor = task->blocked_on != NULL;
    if (HAS(TASK_THROTTLING) ? task->throttled : HAS(QUOTAS) && task->se.cfs_rq->throttle_count) {
        view_running(view, task);
        mark_task(&booked->mark, view);
        return;
    }
    booked->mark.is_throttled = 0;
    if (HAS(QUOTAS) && !HAS(TASK_THROTTLING))
        mark_task(&booked->mark,
                  &(struct queue_view){(__u64)task->se.cfs_rq, clock_of(task),
                                       .clock = throttled_clock(task->se.cfs_rq, true)});
}

/* A throttling is best placed in time as the first task comes after it, before the next begins. */
static __always_inline void note_coming(struct hook_cpu *state, __u32 cpu,
                                        const struct task_struct *task)
{
    struct hook_wait *wait = &state->waits[WAIT_OF_RUNNING];
    const struct cfs_rq *queue = task->se.cfs_rq;
    __u64 clock = HAS(TASK_THROTTLING) ? 0 : throttled_clock(queue, true);

    if (!clock || task->prio < FIRST_FAIR_PRIORITY ||
        is_noted(throttling_of(state, address_of(state, queue)), (__u64)queue, clock))
        return;
    wait->task = (__u64)task;
    wait->cpu = cpu;
    view_running(&wait->queue, task);
    note_throttling(wait);
}
