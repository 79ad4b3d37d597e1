/* A task is taken to another CPU while it waits. What it has waited so far is blamed on those who
 * held the one that it leaves. */
#pragma once

#include "counters/hook/waits.h"

/* A task that sleeps for its own migration is woken at once, and its wait is real. The kernel's
 * thread for that has the highest priority. */
static __always_inline bool is_moved_asleep(const struct task_struct *task)
{
    const struct task_struct *mover = bpf_get_current_task_btf();

    return HAS(DELAYED_DEQUEUE) && task->se.sched_delayed &&
           !(mover->prio == 0 && task->__state == TASK_UNINTERRUPTIBLE);
}

SEC("tp_btf/sched_migrate_task")
int on_migrate(void **arguments)
{
    struct task_struct *task = arguments[0];

    if (task->on_rq != TASK_ON_RQ_MIGRATING)
        return 0;
    struct hook_cpu *state = state_of(bpf_get_smp_processor_id());
    struct hook_task *booked = open_task(task, true);
    if (!state || !booked)
        return 0;

    __u64 since = start_timing(state);
    struct hook_wait *wait = &state->waits[WAIT_OF_MIGRATION];
    wait->cpu = (__u32)task->se.cfs_rq->rq->cpu;
    wait->to = clock_of(task);
    book_waiting(state, wait, task, booked, task->sched_info.run_delay, true);
    if (is_moved_asleep(task))
        booked->asleep_at = wait->to;
    stop_timing(&state->timing.other_cost, since);
    return 0;
}
