/* CPU quotas, in the three ways in which Linux has kept their clocks. */
#include <sys/param.h>
#include <utlist.h>

#include "kernel.h"
#include "unit.h"

#define HAS(trait) (sim_traits() & TRAIT(trait))

int sim_group(int parent, uint64_t period)
{
    ck_assert_int_lt(sim.group_count, SIM_GROUPS);
    struct sim_group *group = &sim.groups[sim.group_count];

    group->parent = parent;
    group->kernel.cfs_bandwidth.period = (int64_t)period;
    group->kernel.cfs_bandwidth.period_timer._softexpires =
        period ? (int64_t)(sim.now + 1 + sim_random(period)) : INT64_MAX;
    for (int cpu = 0; cpu < sim.cpu_count; cpu++) {
        struct sim_queue *queue = &group->queues[cpu], *above = &sim.groups[parent].queues[cpu];

        queue->kernel =
            (struct cfs_rq){&sim.cpus[cpu].rq, &group->kernel, .runtime_enabled = period > 0};
        queue->entity.cfs_rq = &above->kernel;
        queue->entity.parent = parent ? &above->entity : NULL;
    }
    return sim.group_count++;
}

static bool is_within(int group, int ancestor)
{
    while (group > ancestor)
        group = sim.groups[group].parent;
    return group == ancestor;
}

bool sim_is_throttled(const struct sim_task *task)
{
    if (HAS(TASK_THROTTLING))
        return task->kernel.throttled;
    return task->kernel.prio >= FIRST_FAIR_PRIORITY && task->kernel.se.cfs_rq->throttle_count;
}

/* The clock in wall time runs only once the queue has a task that is held up. With TASK_THROTTLING,
 * one that was moved there does not start it. */
void sim_check_quota(struct sim_task *task, bool is_leaving)
{
    struct cfs_rq *queue = task->kernel.se.cfs_rq;
    bool is_held = task->state == SIM_WAITING && task->kernel.prio >= FIRST_FAIR_PRIORITY &&
                   queue->throttle_count;

    if (HAS(TASK_THROTTLING)) {
        task->kernel.throttled = is_held && (is_leaving || task->kernel.throttled);
        if (task->kernel.throttled)
            sim_list(task, false);
        is_held &= is_leaving;
    }
    if (is_held && HAS(WALL_QUOTA_CLOCK))
        queue->throttled_clock_self = queue->throttled_clock_self ?: queue->rq->clock;
}

static uint64_t pelt_clock(const struct rq *rq)
{
    return rq->clock_pelt - rq->lost_idle_time;
}

void sim_throttle(int group, int cpu, int periods)
{
    struct sim_queue *limited = &sim.groups[group].queues[cpu];
    struct sim_task *task, *current = sim.cpus[cpu].current;

    if (limited->periods_left)
        return;
    sim_update_clock(cpu);
    limited->periods_left = periods;
    limited->kernel.throttled_clock = limited->kernel.rq->clock;
    for (int each = group; each < sim.group_count; each++) {
        struct cfs_rq *queue = &sim.groups[each].queues[cpu].kernel;

        if (is_within(each, group) && queue->throttle_count++ == 0)
            queue->throttled_clock_pelt = pelt_clock(queue->rq);
    }
    DL_FOREACH (sim.waiting, task)
        sim_check_quota(task, false);
    if (current->kernel.prio >= FIRST_FAIR_PRIORITY && is_within(current->group, group))
        sim_switch(cpu, SIM_IDLE, SIM_WAITING);
}

void sim_unthrottle(int group, int cpu)
{
    struct sim_queue *limited = &sim.groups[group].queues[cpu];
    struct sim_task *task;

    if (!limited->periods_left)
        return;
    sim_update_clock(cpu);
    limited->periods_left = 0;
    if (HAS(WALL_QUOTA_CLOCK))
        limited->kernel.throttled_clock = 0;
    for (int each = group; each < sim.group_count; each++) {
        struct cfs_rq *queue = &sim.groups[each].queues[cpu].kernel;

        if (!is_within(each, group) || --queue->throttle_count > 0)
            continue;
        queue->throttled_clock_pelt_time += pelt_clock(queue->rq) - queue->throttled_clock_pelt;
        if (queue->throttled_clock_self)
            queue->throttled_clock_self_time += queue->rq->clock - queue->throttled_clock_self;
        queue->throttled_clock_self = 0;
    }
    DL_FOREACH (sim.waiting, task)
        if (task->kernel.throttled && !task->kernel.se.cfs_rq->throttle_count) {
            task->kernel.throttled = false;
            sim_list(task, true);
        }
}

uint64_t sim_next_refill(void)
{
    uint64_t next = UINT64_MAX;

    for (const struct sim_group *group = sim.groups; group < sim.groups + sim.group_count; group++)
        next = MIN(next, (uint64_t)group->kernel.cfs_bandwidth.period_timer._softexpires);
    return next;
}

void sim_refill(void)
{
    for (int group = 0; group < sim.group_count; group++) {
        struct cfs_bandwidth *quota = &sim.groups[group].kernel.cfs_bandwidth;

        if ((uint64_t)quota->period_timer._softexpires > sim.now)
            continue;
        quota->period_timer._softexpires += quota->period;
        for (int cpu = 0; cpu < sim.cpu_count; cpu++) {
            int *left = &sim.groups[group].queues[cpu].periods_left;

            if (*left == 1)
                sim_unthrottle(group, cpu);
            else if (*left)
                --*left;
        }
    }
}
