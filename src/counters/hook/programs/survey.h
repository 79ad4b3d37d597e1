/* Visits all tasks once, at the start. Without their accounts of that time, a task that is moved to
 * another CPU in its first wait would lose what it had waited until then. It also lists those
 * that are losing time where no run queue shows them. */
#pragma once

#include "counters/hook/tasks.h"

SEC("iter/task")
int survey(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;

    struct hook_task *booked = task && !task->on_cpu ? open_task(task, true) : NULL;
    if (!booked)
        return 0;
    __u32 cpu = (__u32)task->se.cfs_rq->rq->cpu;
    struct hook_cpu *state = state_of(cpu);
    if (state && state->is_active && waits_unseen(task))
        list_task(state, cpu, task, booked);
    return 0;
}
