/* Visits all tasks once, at the start. Without their accounts of that time, a task that is moved to
 * another CPU in its first wait would lose what it had waited until then. It lists those that are
 * losing time where no run queue shows them, and their stalls count from now.
 *
 * Later it visits single tasks, to copy the stacks that the review has asked for. */
#pragma once

#include "counters/hook/stalls.h"

SEC("iter/task")
int survey(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct hook_task *booked = task && !task->on_cpu ? open_task(task, true) : NULL;

    if (!booked)
        return 0;
    __u32 cpu = (__u32)task->se.cfs_rq->rq->cpu;
    struct hook_cpu *state = state_of(cpu);
    if (!state || !state->is_active)
        return 0;

    bool stalls = KEEPS(STALLS) && is_stalled(task->__state, task->flags) && has_stalled(task);
    if (stalls && !booked->stall.booked)
        begin_stall(&booked->stall, task, bpf_ktime_get_ns() + (__u64)globals.clock_offset);
    if (stalls)
        copy_stack(&globals.stack, &booked->stall, task);
    if (stalls || waits_unseen(task))
        list_task(state, cpu, task, booked);
    return 0;
}
