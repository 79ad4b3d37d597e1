/* Books what is taken from a task while it is on a CPU: by interrupts, by the hypervisor, and by
 * freeing memory for itself. */
#pragma once

#include "counters/hook/pairs.h"

/* Where a CPU's statistics take a helper to read, they are read at most once in this time. */
#define STATISTICS_SPACING 1000000

static __always_inline void add_growth(__u64 *entry, int number, __u64 *last, __u64 total)
{
    if (*last == total + 1)
        return;
    if (*last)
        add(entry, number, less(total + 1, *last));
    *last = total + 1;
}

/* The row that is being charged gets what the CPU's statistics have gained. `entry` is its own. */
static __always_inline void charge_taken(struct hook_cpu *state, __u64 *entry, const struct rq *rq,
                                         bool must_read)
{
    struct hook_running *running = &state->running;

    if (!HOOK_CASTS) {
        if (!must_read && rq->clock - running->taken_at < STATISTICS_SPACING)
            return;
        running->taken_at = rq->clock;
    }
    const struct kernel_cpustat *statistics =
        CAST(kernel_cpustat, address_of(state, rq) + (__u64)settings.statistics_offset);
    if (running->handle == HANDLE_IDLE)
        running->interrupted = running->stolen = running->left_out = 0;
    add_growth(entry, NUMBER_IRQ_TIME, &running->interrupted,
               FIELD(HOOK_CASTS, statistics, cpustat[CPUTIME_SOFTIRQ]) +
                   FIELD(HOOK_CASTS, statistics, cpustat[CPUTIME_IRQ]));
    add_growth(entry, NUMBER_STEAL_TIME, &running->stolen,
               FIELD(HOOK_CASTS, statistics, cpustat[CPUTIME_STEAL]));
    if (HAS(IRQ_CLOCK))
        add_growth(entry, NUMBER_RUN_INTERRUPTED, &running->left_out, rq->prev_irq_time);
}

/* Kernel threads free memory for others. */
static __always_inline bool frees_own_memory(unsigned task_flags)
{
    return (task_flags & (PF_MEMALLOC | PF_KTHREAD)) == PF_MEMALLOC;
}

static __always_inline bool is_reclaiming(const struct task_struct *task)
{
    return KEEPS(RECLAIM) && frees_own_memory(task->flags);
}

/* Gives the time for which the running task has been freeing memory, and goes on from now or not.
 */
static __always_inline __u64 take_reclaim(struct hook_running *running, bool goes_on)
{
    __u64 now = bpf_ktime_get_ns();

    return less(now, __sync_lock_test_and_set(&running->reclaims_since, goes_on ? now : 0) ?: now);
}
