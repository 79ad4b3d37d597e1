/* A CPU goes from one task to another. */
#pragma once

#include "counters/hook/running.h"

/* What a task does on a CPU that is not counted must not be booked on the next that is. */
static __always_inline void pass_over(const struct task_struct *task)
{
    struct hook_task *booked = task->pid && KEEPS(RUNNING) ? open_task(task, true) : NULL;

    if (booked)
        copy_accounts(booked, task, true);
}

/* So its first slice is booked even if the switch after that is not reported. */
static __noinline void welcome(const struct task_struct *task)
{
    open_task(task, true);
}

static __always_inline void switch_tasks(struct hook_cpu *state, __u32 cpu,
                                         struct task_struct *from, struct task_struct *to)
{
    struct hook_task *booked = accounts_of(state, cpu, from, false);
    __u64 *entry = charge_running(state, cpu, from, booked, 0);

    if (!entry)
        return;
    add(entry, NUMBER_SWITCHES, 1);
    if (waits_unseen(from))
        list_task(state, cpu, from, booked);
    if (KEEPS(WAITS) && to->pid && !to->sched_info.pcount)
        welcome(to);
    if (KEEPS(CAUSES))
        note_coming(state, cpu, to);
    start_running(state, cpu, entry, to, false);
}

SEC("tp_btf/sched_switch")
int on_switch(void **arguments)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct hook_cpu *state = state_of(cpu);
    struct task_struct *from = arguments[1];

    if (!state || state->running.busy)
        return 0;
    __u64 since = start_timing(state);
    if (state->is_active)
        switch_tasks(state, cpu, from, arguments[2]);
    else
        pass_over(from);
    if (from->__state == TASK_DEAD)
        forget_task(from);
    state->timing.switches += since != 0;
    stop_timing(&state->timing.switch_cost, since);
    return 0;
}
