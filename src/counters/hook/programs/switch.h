/* A CPU goes from one task to another. */
#pragma once

#include "counters/hook/running.h"

/* What a task does on a CPU that is not counted must not be booked on the next that is. */
static __always_inline void pass_over(const struct task_struct *task)
{
    struct hook_task *booked = task->pid && KEEPS(RUNNING) ? open_task(task, true) : NULL;

    if (!booked)
        return;
    copy_accounts(booked, task, true);
    booked->stall.booked = 0;
}

/* So its first slice is booked even if the switch after that is not reported. */
static __noinline void welcome(const struct task_struct *task)
{
    open_task(task, true);
}

static __always_inline void resume(struct hook_cpu *state, __u32 cpu, struct task_struct *task)
{
    struct hook_task *booked = has_stalled(task) ? find_task(task, true) : NULL;

    if (booked && booked->stall.booked) {
        __u64 time = end_stall(state, cpu, task, booked);

        if (settings.names_processes)
            sample_process(state, cpu, task, NUMBER_STALL_TIME, time);
    }
    if (KEEPS(RECLAIM))
        state->running.reclaims_since = is_reclaiming(task) ? bpf_ktime_get_ns() : 0;
}

static __always_inline void switch_tasks(struct hook_cpu *state, __u32 cpu, void **arguments)
{
    struct task_struct *from = arguments[1];
    struct hook_task *booked = accounts_of(state, cpu, from, false);
    __u64 *entry = charge_running(state, cpu, from, booked, 0);

    if (!entry)
        return;
    add(entry, NUMBER_SWITCHES, 1);
    /* A task that is preempted on its way to sleep has not fallen asleep. */
    bool stalls = from->__state != TASK_RUNNING && !arguments[0] && has_stalled(from);
    if (stalls)
        begin_stall(&booked->stall, from, clock_of(from));
    else if (KEEPS(STALLS))
        booked->stall.booked = 0;
    if (stalls || waits_unseen(from))
        list_task(state, cpu, from, booked);

    struct task_struct *to = arguments[2];
    if (KEEPS(WAITS) && to->pid && !to->sched_info.pcount)
        welcome(to);
    if (KEEPS(CAUSES))
        note_coming(state, cpu, to);
    start_running(state, cpu, entry, to, false);
    resume(state, cpu, to);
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
        switch_tasks(state, cpu, arguments);
    else
        pass_over(from);
    if (from->__state == TASK_DEAD)
        forget_task(from);
    state->timing.switches += since != 0;
    stop_timing(&state->timing.switch_cost, since);
    return 0;
}
