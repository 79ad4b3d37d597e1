/* A task is moved to another cgroup, which causes no switch even if it is running. This fires on
 * the writer's CPU, which can catch up by itself; the others need a flush. */
#pragma once

#include "counters/hook/programs/notices.h"
#include "counters/hook/running.h"

/* Returns whether the writer's CPU has caught up with the move. */
static __always_inline bool follow_writer(struct task_struct *writer, bool has_moved)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct hook_cpu *state = state_of(cpu);

    if (!state || !state->is_active)
        return true;
    __sync_fetch_and_add(&state->running.busy, 1);
    bool is_alone = *(volatile __u32 *)&state->running.busy == 1;
    if (is_alone) {
        struct hook_task *booked = accounts_of(state, cpu, writer, has_moved);
        __u64 *entry = charge_running(state, cpu, writer, booked, 0);

        if (entry) {
            start_running(state, cpu, entry, writer, false);
            booked->cgroup_id = state->running.cgroup_id;
        }
    }
    __sync_fetch_and_add(&state->running.busy, -1);
    return is_alone;
}

/* `wake_cpu` can be stale, after a NUMA swap or a change of affinity. */
static __always_inline __u32 cpu_of(const struct task_struct *task)
{
    return HAS(QUEUES) ? (__u32)task->se.cfs_rq->rq->cpu : task->wake_cpu;
}

static __always_inline bool takes_threads(void **arguments)
{
    return arguments[3] && AT(task_struct, arguments[2])->signal->nr_threads > 1;
}

static __noinline void tell_others(void **arguments, bool has_followed)
{
    struct task_struct *moved = arguments[2], *writer = bpf_get_current_task_btf();
    bool is_writer = moved->pid == writer->pid,
         runs = moved->on_cpu && !(is_writer && has_followed);

    if (takes_threads(arguments) || runs)
        tell(NOTICE_MOVED, takes_threads(arguments) ? (__u64)moved->tgid : 0,
             runs ? cpu_of(moved) : ROW_NONE);

    struct hook_task *booked = is_writer ? NULL : find_task(moved, true);
    if (booked)
        booked->cgroup_id = id_of(arguments[0], true);
}

SEC("tp_btf/cgroup_attach_task")
int on_move(void **arguments)
{
    struct task_struct *moved = arguments[2], *writer = bpf_get_current_task_btf();

    if (is_ours(arguments[0]))
        tell_others(arguments, follow_writer(writer, moved->pid == writer->pid ||
                                                         (takes_threads(arguments) &&
                                                          moved->tgid == writer->tgid)));
    return 0;
}
