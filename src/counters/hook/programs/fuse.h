/* Finds the tasks that wait for a FUSE server. That sleep can be interrupted, so only its stack
 * tells it from idling. User space runs this while a server has requests, and it looks at each
 * long sleep once. From then on the review books the sleep as a stall. */
#pragma once

#include "counters/hook/programs/symbol.h"
#include "counters/hook/running.h"

#define LONG_SLEEP 100000000

/* On arm64, a stack begins with __switch_to(). */
static __always_inline bool waits_for_fuse(struct task_struct *task)
{
    static const char function[] = FUSE_WAIT_FUNCTION;
    __u64 *addresses = globals.stack.addresses;

    if (bpf_get_task_stack(task, &globals.stack, 2 * sizeof *addresses, 0) <= 0)
        return false;
    for (int i = 0; i < 2; i++) {
        write_symbol(addresses[i]);
        if (bpf_strncmp(globals.symbol, sizeof function - 1, function) == 0)
            return true;
    }
    return false;
}

SEC("iter/task")
int seek_fuse(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;

    if (!task || task->on_cpu || task->__state != TASK_INTERRUPTIBLE)
        return 0;
    const struct rq *rq = task->se.cfs_rq->rq;
    __u64 sleep = task->nvcsw, since = left_at(task, rq);
    struct hook_task *booked = open_task(task, true);
    struct hook_cpu *state = state_of((__u32)rq->cpu);
    if (!booked || !state || !state->is_active || booked->stall.booked ||
        booked->stall.last_sought == sleep ||
        since + LONG_SLEEP > bpf_ktime_get_ns() + (__u64)globals.clock_offset)
        return 0;
    booked->stall.last_sought = sleep;
    if (!waits_for_fuse(task))
        return 0;
    begin_stall(&booked->stall, task, MAX(since, state->orders.began));
    booked->stall.is_for_fuse = 1;
    copy_stack(&globals.stack, &booked->stall, task);
    list_task(state, (__u32)rq->cpu, task, booked);
    return 0;
}
