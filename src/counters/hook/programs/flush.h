/* User space has a CPU charge its running task, and write its other bank from then on. */
#pragma once

#include "counters/hook/running.h"

/* The two clocks can drift apart by 2 to the minus this. */
#define DRIFT_BITS 11

/* A run queue's clock stands while its CPU idles, or runs without ticks. That of the CPU on which
 * user space has just woken does not, so the greatest lead over the monotonic clock is the true
 * one.
 */
static __always_inline void compare_clocks(const struct rq *rq, __u64 now)
{
    __s64 known = globals.clock_offset - (__s64)((now - globals.clock_offset_at) >> DRIFT_BITS);
    __s64 seen = (__s64)(rq->clock - now);

    globals.clock_offset = globals.clock_offset_at ? MAX(known, seen) : seen;
    globals.clock_offset_at = now;
}

static __always_inline bool has_waiters(struct hook_cpu *state, const struct task_struct *task)
{
    const struct rq *rq = task->se.cfs_rq->rq;
    __u64 head = address_of(state, rq) + bpf_core_field_offset(struct rq, cfs_tasks);
    __u64 own = address_of(state, task) + bpf_core_field_offset(struct task_struct, se.group_node);
    __u64 first = address_of(state, rq->cfs_tasks.next);

    state->review.rq = address_of(state, rq);
    state->review.list = state->review.next_listed = 0;
    state->review.node = 0;
    return state->review.listed || rq->nr_running > (task->pid != 0) ||
           (first != head && (first != own || address_of(state, rq->cfs_tasks.prev) != own));
}

static __always_inline int flush_active(struct hook_cpu *state, __u32 cpu,
                                        const struct hook_request *request)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 now = bpf_ktime_get_ns(), ahead = 0;

    state->orders.epoch = request->epoch;
    state->orders.is_sched_ext = request->flags & REQUEST_SCHED_EXT;
    globals.began_at = globals.began_at ?: now;
    if (HAS(QUEUES)) {
        compare_clocks(task->se.cfs_rq->rq, now);
        state->orders.began = state->orders.began ?: now + (__u64)globals.clock_offset;
        if (request->flags & REQUEST_TICKLESS)
            ahead = less(now + (__u64)globals.clock_offset, clock_of(task));
        if (request->flags & REQUEST_REVIEW && has_waiters(state, task))
            return REPLY_REVIEW;
    }
    __u64 *entry = charge_running(state, cpu, task, accounts_of(state, cpu, task, false), ahead);
    if (entry)
        start_running(state, cpu, entry, task, true);
    find_events(state, cpu);
    state->effort.flushes++;
    return KEEPS(CAUSES) && !holder_for(task, HANDLE_IDLE) ? REPLY_CORE_SCHEDULING : 0;
}

SEC("raw_tp")
int flush(const struct hook_request *request)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct hook_cpu *state = state_of(cpu);

    if (!state || state->running.busy || state->adds_pair)
        return REPLY_BUSY;
    int reply = state->is_active ? flush_active(state, cpu, request) : 0;
    if (reply != REPLY_REVIEW)
        state->orders.bank = request->bank & 1;
    return reply;
}
