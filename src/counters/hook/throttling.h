/* Finds the part of a wait in which the task's CPU quota, or an ancestor's, was used up.
 *
 * Each cgroup has a queue on each CPU, with a clock that runs while it is throttled. Without
 * TASK_THROTTLING that stops all of the queue's tasks at once, also those that sleep and wake
 * meanwhile. With it, each task is taken off the CPU by itself, as it returns to user space. */
#pragma once

#include "counters/hook/common.h"

/* Two times that differ by less are taken to be one. */
#define SAME_MOMENT 200000

static __always_inline bool is_same_moment(__u64 a, __u64 b)
{
    return a - b + SAME_MOMENT < 2ULL * SAME_MOMENT;
}

static __always_inline __u64 throttled_clock(const struct cfs_rq *queue, bool is_known)
{
    if (HAS(WALL_QUOTA_CLOCK))
        return FIELD(is_known, queue, throttled_clock_self_time);
    return HAS(QUOTAS) ? FIELD(is_known, queue, throttled_clock_pelt_time) : 0;
}

/* `now` is by the run queue's clock, which may be behind it. */
static __always_inline void view_queue(struct queue_view *view, const struct task_struct *task,
                                       __u64 now, bool is_known)
{
    const struct cfs_rq *queue = FIELD(is_known, task, se.cfs_rq);

    *view = (struct queue_view){(__u64)queue, now, .clock = throttled_clock(queue, is_known)};
    if (!HAS(QUOTAS) || FIELD(is_known, task, prio) < FIRST_FAIR_PRIORITY)
        return;
    view->is_throttled = FIELD(is_known, queue, throttle_count) != 0;
    if (HAS(TASK_THROTTLING)) {
        view->task_is_throttled = FIELD(is_known, task, throttled);
    } else {
        const struct rq *rq = FIELD(is_known, queue, rq);

        view->task_is_throttled = view->is_throttled;
        view->pelt_clock = FIELD(is_known, queue, throttled_clock_pelt_time);
        view->pelt_since = FIELD(is_known, rq, clock_pelt);
        view->pelt_since += less(now, FIELD(is_known, rq, clock));
        view->pelt_since -= FIELD(is_known, rq, lost_idle_time);
        view->pelt_since = less(view->pelt_since, FIELD(is_known, queue, throttled_clock_pelt));
    }
    if (!view->is_throttled)
        return;
    __u64 since = HAS(WALL_QUOTA_CLOCK) ? FIELD(is_known, queue, throttled_clock_self) : 0;
    view->ongoing = !HAS(WALL_QUOTA_CLOCK) ? view->pelt_since : since ? less(now, since) + 1 : 0;
}

/* What the queue's clock adds from now on tells how much of the task's next wait is throttled,
 * unless that clock stands while the task is throttled. */
static __always_inline void mark_task(struct task_mark *mark, const struct queue_view *view)
{
    mark->time = view->now;
    mark->queue = HAS(TASK_THROTTLING) && !view->ongoing ? 0 : view->address;
    mark->throttled = view->clock + less(view->ongoing, 1);
    mark->is_throttled = view->task_is_throttled;
}

struct quota_climb {
    struct hook_wait *wait;
    struct sched_entity *entity;
    __u64 until; /* by the monotonic clock */
};

static long quota_step(__u32 round, struct quota_climb *climb)
{
    struct quota_view *quotas = &climb->wait->quotas;
    struct sched_entity *entity = climb->entity;

    (void)round;
    if (!HAS(QUOTAS) || !HAS(READS_MEMORY) || !entity)
        return 1;
    struct cfs_rq *queue = PEEK(entity, cfs_rq);
    climb->entity = PEEK(entity, parent);
    if (!PEEK(queue, runtime_enabled))
        return 0;
    __u64 throttled_at = PEEK(queue, throttled_clock);
    quotas->throttled_at = MAX(quotas->throttled_at, throttled_at);

    struct task_group *group = PEEK(queue, tg);
    __u64 period = (__u64)PEEK(group, cfs_bandwidth.period) ?: 1;
    __u64 phase = (__u64)PEEK(group, cfs_bandwidth.period_timer._softexpires) % period;
    quotas->refill = MAX(quotas->refill, climb->until - (climb->until + period - phase) % period);
    return 0;
}

/* Views the quotas above a task as of `until`, by the run queue's clock. */
static __always_inline void view_quotas(struct hook_wait *wait, __u64 until)
{
    __u64 offset = wait->queue.now - bpf_ktime_get_ns();
    struct quota_climb climb = {wait, &AT(task_struct, wait->task)->se,
                                until + SAME_MOMENT - offset};

    wait->quotas = (struct quota_view){0};
    REPEAT(quota_step, &climb);
    wait->quotas.refill = wait->quotas.refill ? MIN(wait->quotas.refill + offset, until) : 0;
}

static __always_inline struct hook_throttling *throttling_of(struct hook_cpu *state, __u64 queue)
{
    return &state->throttlings[hash_of(queue, 32) % HOOK_THROTTLINGS];
}

static __always_inline bool is_noted(const struct hook_throttling *latest, __u64 queue, __u64 clock)
{
    return latest->queue == queue && latest->clock == clock;
}

/* Works out when the latest throttling of the viewed queue was. The PELT clock tells when it ended,
 * but only if it has kept pace with wall time, and if there has been just one since the last look.
 * Otherwise it ended as a quota was last refilled. */
__noinline int note_throttling(struct hook_wait *wait)
{
    struct hook_cpu *state = wait ? state_of(wait->cpu) : NULL;

    if (!state || !HAS(QUOTAS) || HAS(TASK_THROTTLING))
        return 0;
    const struct queue_view *view = &wait->queue;
    struct hook_throttling *latest = throttling_of(state, view->address);
    if (!view->is_throttled && is_noted(latest, view->address, view->clock))
        return 0;
    if (latest->queue != view->address || latest->clock > view->clock)
        *latest = (struct hook_throttling){view->address, .stretch = 1024};
    __u64 length = view->clock - latest->clock, pelt = view->pelt_clock - latest->pelt_clock;
    __u64 end = view->now - (view->is_throttled ? view->ongoing : less(view->pelt_since, pelt));
    bool is_one = !view->is_throttled && pelt <= view->pelt_since;

    view_quotas(wait, end);
    __u64 began = HAS(WALL_QUOTA_CLOCK) ? 0 : wait->quotas.throttled_at;
    if (began && view->pelt_since > SAME_MOMENT)
        latest->stretch = (less(view->now, began) << 10) / view->pelt_since;
    if (!length)
        return 0;
    if (view->is_throttled && began)
        view_quotas(wait, end = began);
    bool keeps_pace = is_same_moment(began ? end - began : length, pelt);
    if (!(is_one && keeps_pace) &&
        wait->quotas.refill > (began && began < end ? began : less(end, view->pelt_since)))
        end = wait->quotas.refill;

    latest->start = began && began < end ? began : less(end, length * latest->stretch >> 10);
    latest->end_before = began && !is_one ? latest->start : MIN(latest->end, latest->start);
    latest->end = end;
    latest->clock = view->clock;
    latest->pelt_clock = view->pelt_clock;
    return 0;
}

/* With TASK_THROTTLING, a wait begins with its throttling. */
static __always_inline __u64 split_by_task(struct hook_wait *wait, bool has_stayed)
{
    __u64 time = wait->to - wait->from, throttled = time;

    if (wait->queue.task_is_throttled) {
        /* It has not run since. */
    } else if (!wait->mark.is_throttled) {
        return 0;
    } else if (has_stayed) {
        throttled = MIN(less(wait->queue.clock, wait->mark.throttled), time);
    } else {
        /* It was moved to a queue whose clock did not run for it. */
        view_quotas(wait, wait->to);
        throttled = less(wait->quotas.refill, wait->from);
        wait->windows[1].to = throttled ? wait->to : 0;
    }
    wait->windows[1].from += throttled;
    wait->windows[1].time -= throttled;
    return throttled;
}

/* Otherwise some of it may lie before the latest throttling, and some after. */
static __always_inline __u64 split_by_queue(struct hook_wait *wait, struct hook_throttling *latest,
                                            bool has_stayed)
{
    const struct queue_view *view = &wait->queue;
    __u64 from = wait->from, to = wait->to;

    __u64 began = HAS(WALL_QUOTA_CLOCK) || !view->is_throttled ? 0 : wait->quotas.throttled_at;
    __u64 ongoing = MIN(began ? less(to, began) : view->ongoing, to - from);
    __u64 throttled = less(view->clock + view->ongoing, wait->mark.throttled);

    if (has_stayed && (HAS(WALL_QUOTA_CLOCK) || from < latest->end_before)) {
        throttled = throttled * latest->stretch >> 10;
    } else if (wait->mark.is_throttled && !has_stayed && is_same_moment(wait->mark.time, from)) {
        /* It was moved here from another queue that was throttled. */
        throttled = view->is_throttled ? to - from : less(latest->end, from);
    } else {
        /* Throttlings before the latest are taken to have been like that. */
        __u64 share =
            ((latest->end - latest->start) << 10) / (latest->end - latest->end_before + 1);

        throttled = ongoing + less(MIN(latest->end, to), MAX(latest->start, from)) +
                    (less(latest->end_before, from) * share >> 10);
    }
    if (!throttled)
        return 0;
    throttled = MIN(throttled, to - from);

    struct blame_window *before = &wait->windows[0], *after = &wait->windows[1];
    after->from = view->is_throttled ? to : MIN(MAX(latest->end, from + throttled), to);
    after->time = to - after->from;
    before->time = to - from - throttled - after->time;
    before->from = MAX(from, view->is_throttled ? latest->end : latest->end_before);
    before->to = view->is_throttled ? to - ongoing : latest->start;
    if (before->to <= before->from)
        *before = (struct blame_window){from, from + before->time, before->time};
    return throttled;
}

/* Gives the time throttled, and takes it out of the wait's windows. Its queue has been noted. */
__noinline __u64 split_wait(struct hook_wait *wait)
{
    struct hook_cpu *state = wait ? state_of(wait->cpu) : NULL;

    if (!state || !HAS(QUOTAS))
        return 0;
    bool has_stayed = wait->mark.queue == wait->queue.address && wait->mark.time == wait->from;
    if (HAS(TASK_THROTTLING))
        return split_by_task(wait, has_stayed);
    return split_by_queue(wait, throttling_of(state, wait->queue.address), has_stayed);
}
