/* Where tasks stall, and what is taken from them on a CPU. */
#include <stdio.h>
#include <string.h>

#include "kernel.h"
#include "maps.h"

/* A site's stack is one address, which is the site's number. */
static const struct {
    const char *function;
    enum hook_number number;
    bool in_iowait;
} sites[] = {
    [SITE_NONE] = {"do_epoll_wait", NUMBER_NONE, false},
    [SITE_READ] = {"filemap_read", NUMBER_STALL_DISK, true},
    [SITE_JOURNAL] = {"jbd2_log_wait_commit", NUMBER_STALL_DISK, false},
    [SITE_SWAP] = {"do_swap_page", NUMBER_STALL_MEMORY, true},
    [SITE_LOCK] = {"rwsem_down_write_slowpath", NUMBER_STALL_LOCK, false},
    [SITE_FUSE] = {"request_wait_answer", NUMBER_NONE, false},
    [SITE_SHORTAGE] = {"throttle_direct_reclaim", NUMBER_STALL_MEMORY, false},
    [SITE_SERVER] = {"request_wait_answer", NUMBER_NONE, false},
};

void sim_stall(int task, enum sim_site site)
{
    sim.tasks[task].site = site;
    sim.tasks[task].kernel.in_iowait = sites[site].in_iowait;
}

void sim_set_reclaiming(int task, bool reclaims)
{
    sim.tasks[task].kernel.flags = reclaims ? PF_MEMALLOC : 0;
}

void sim_freeze(int task)
{
    sim.tasks[task].site = SITE_NONE;
    sim.tasks[task].kernel.__state = TASK_FROZEN;
}

void sim_stall_for(struct sim_task *task, uint64_t time)
{
    struct sim_truth *truth = &sim.cgroups[task->cgroup].truth;

    truth->numbers[NUMBER_STALL_TIME] += task->site ? time : 0;
    truth->numbers[sites[task->site].number] += time;
}

long sim_copy_stack(const struct task_struct *task, struct hook_stack *stack)
{
    *stack = (struct hook_stack){{((const struct sim_task *)task)->last_site}};
    return sizeof stack->addresses[0];
}

void sim_seek_fuse(void)
{
    for (struct sim_task *task = sim.tasks; task < sim.tasks + sim.task_count; task++)
        if (task->state != SIM_DEAD)
            seek_fuse(&(struct bpf_iter__task){&task->kernel});
}

void sim_name_address(char *name, size_t size, uint64_t address)
{
    snprintf(name, size, "%s", sites[address].function);
}

void sim_reclaim(int cpu, bool begins)
{
    struct task_struct *task = &sim.cpus[cpu].current->kernel;

    sim.cpu = cpu;
    task->flags |= PF_MEMALLOC;
    if (sim.is_attached)
        (begins ? on_reclaim : on_reclaimed)(NULL);
    task->flags = begins ? task->flags : 0;
}

void sim_take(int cpu, enum hook_number number, uint64_t time)
{
    struct sim_cpu *its = &sim.cpus[cpu];

    its->statistics.cpustat[number == NUMBER_STEAL_TIME ? CPUTIME_STEAL
                            : sim_random(2)             ? CPUTIME_IRQ
                                                        : CPUTIME_SOFTIRQ] += time;
    bool is_left_out =
        sim_traits() & (number == NUMBER_STEAL_TIME ? TRAIT(STEAL_CLOCK) : TRAIT(IRQ_CLOCK));
    its->rq.prev_irq_time += is_left_out && number == NUMBER_IRQ_TIME ? time : 0;
    if (!its->current->kernel.pid)
        return;
    uint64_t *truth = sim.cgroups[its->current->cgroup].truth.numbers;
    truth[number] += time;
    if (is_left_out) {
        sim_update_clock(cpu);
        its->current->kernel.se.sum_exec_runtime -= time;
        truth[NUMBER_RUN_TIME] -= time;
    }
}

int64_t sim_statistics_offset(void)
{
    return offsetof(struct sim_cpu, statistics) - offsetof(struct sim_cpu, rq);
}
