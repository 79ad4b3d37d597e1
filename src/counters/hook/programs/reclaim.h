/* A task begins or ends to reclaim or compact memory. The loader attaches each of these to several
 * tracepoints, whose arguments differ between kernels. */
#pragma once

#include "counters/hook/taken.h"

static __always_inline int note_reclaim(bool begins)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct hook_cpu *state = state_of(cpu);
    struct task_struct *task = bpf_get_current_task_btf();

    if (!state || !state->is_active || task->flags & PF_KTHREAD)
        return 0;
    __u64 since = start_timing(state);
    struct hook_pair pair = {.time = take_reclaim(&state->running, begins),
                             .number = NUMBER_RECLAIM_TIME};
    if (!begins) {
        pair.victim = handle_of(state, cgroup_of(task, true), true);
        add_pair(&pair, cpu);
    }
    stop_timing(&state->timing.other_cost, since);
    return 0;
}

SEC("raw_tp")
int on_reclaim(void **arguments)
{
    (void)arguments;
    return note_reclaim(true);
}

SEC("raw_tp")
int on_reclaimed(void **arguments)
{
    (void)arguments;
    return note_reclaim(false);
}
