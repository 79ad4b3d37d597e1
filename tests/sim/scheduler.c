/* Tasks and run queues, which keep their accounts as Linux does, and the truth beside them. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/clock.h"
#include "kernel.h"
#include "maps.h"
#include "unit.h"

/* By which the run queues' clock is ahead of the monotonic one. */
#define CLOCK_LEAD (77 * SECOND + 12345)
#define FIRST_PID 100
#define TICK (4 * MILLISECOND)

struct sim sim;
static struct cgroup_root hierarchy;
static struct signal_struct one_thread = {1};

uint64_t sim_random(uint64_t below)
{
    return unit_random(&sim.seed) % below;
}

uint64_t sim_now(void)
{
    return sim.now;
}

uint64_t sim_helper_calls(void)
{
    return sim.helper_calls;
}

uint64_t sim_traits(void)
{
    return sim.model->traits;
}

static void fire(int (*program)(void **), int cpu, void *first, void *second, void *third)
{
    sim.cpu = cpu;
    if (sim.is_attached)
        program((void *[]){first, second, third, NULL});
}

int sim_mkdir(int parent, const char *name, uint64_t id)
{
    ck_assert_int_lt(sim.cgroup_count, SIM_CGROUPS);
    struct sim_cgroup *made = memset(&sim.cgroups[sim.cgroup_count], 0, sizeof *made);

    snprintf(made->name, sizeof made->name, "%s", name);
    made->node =
        (struct kernfs_node){made->name, id ?: (1ULL << 40) + 61ULL * (unsigned)sim.cgroup_count};
    made->kernel =
        (struct cgroup){{&made->kernel, sim.cgroup_count ? &sim.cgroups[parent].kernel.self : NULL},
                        &made->node,
                        .root = &hierarchy,
                        .level = sim.cgroup_count ? sim.cgroups[parent].kernel.level + 1 : 0};
    made->set.dfl_cgrp = &made->kernel;
    fire(on_mkdir, 0, &made->kernel, NULL, NULL);
    return sim.cgroup_count++;
}

void sim_rmdir(int cgroup)
{
    fire(on_rmdir, 0, &sim.cgroups[cgroup].kernel, NULL, NULL);
}

uint64_t sim_id(int cgroup)
{
    return sim.cgroups[cgroup].node.id;
}

const struct sim_truth *sim_truth(int cgroup)
{
    return &sim.cgroups[cgroup].truth;
}

static struct sim_truth *truth_of(const struct sim_task *task)
{
    return &sim.cgroups[task->cgroup].truth;
}

static void place(struct sim_task *task, int group, int cpu)
{
    struct sim_queue *queue = &sim.groups[group].queues[cpu];

    task->group = group;
    task->cpu = cpu;
    task->kernel.se.cfs_rq = &queue->kernel;
    task->kernel.se.parent = group ? &queue->entity : NULL;
    task->kernel.wake_cpu = (unsigned)sim_random((unsigned)sim.cpu_count); /* it can be stale */
}

static void init_task(struct sim_task *task, int pid, int cgroup, const char *name)
{
    *task = (struct sim_task){.cgroup = cgroup};
    task->kernel = (struct task_struct){.__state = 1,
                                        .pid = pid,
                                        .tgid = pid,
                                        .prio = 120,
                                        .start_time = sim.now,
                                        .cgroups = &sim.cgroups[cgroup].set,
                                        .signal = &one_thread,
                                        .group_leader = &task->kernel};
    snprintf(task->kernel.comm, sizeof task->kernel.comm, "%s", name);
}

void sim_boot(const struct sim_model *model, int cpus, uint64_t seed, uint64_t root_id)
{
    memset(&sim, 0, offsetof(struct sim, cgroups));
    sim.model = model;
    sim.seed = seed;
    sim.now = 1000 * SECOND + sim_random(10 * SECOND);
    sim.cpu_count = cpus;
    sim_mkdir(0, "", root_id);
    sim_group(0, 0);
    for (int i = 0; i < cpus; i++) {
        struct sim_cpu *cpu = &sim.cpus[i];
        struct list_head *queues = cpu->rq.rt.active.queue;

        cpu->rq.cpu = i;
        cpu->rq.clock = cpu->rq.clock_pelt = sim.now + CLOCK_LEAD;
        cpu->rq.cfs_tasks = (struct list_head){&cpu->rq.cfs_tasks, &cpu->rq.cfs_tasks};
        for (struct list_head *list = queues; list < queues + FIRST_FAIR_PRIORITY; list++)
            *list = (struct list_head){list, list};
        init_task(cpu->current = &cpu->idle, 0, 0, "swapper");
        place(&cpu->idle, 0, i);
    }
}

int sim_fork(int cgroup, int group, int cpu, const char *name)
{
    if (sim.task_count == SIM_TASKS)
        ck_abort_msg("too many tasks");
    init_task(&sim.tasks[sim.task_count], FIRST_PID + sim.task_count, cgroup, name);
    place(&sim.tasks[sim.task_count], group, cpu);
    return sim.task_count++;
}

void sim_set_policy(int task, int priority, int policy)
{
    sim.tasks[task].kernel.prio = priority;
    sim.tasks[task].kernel.policy = (unsigned)policy;
}

enum sim_state sim_state(int task)
{
    const struct sim_task *its = &sim.tasks[task];

    return its->state == SIM_WAITING && sim_is_throttled(its) ? SIM_THROTTLED : its->state;
}

int sim_cpu(int task)
{
    return sim.tasks[task].cpu;
}

int sim_current(int cpu)
{
    return sim.cpus[cpu].current->kernel.pid ? (int)(sim.cpus[cpu].current - sim.tasks) : SIM_IDLE;
}

void sim_update_clock(int cpu)
{
    struct sim_cpu *its = &sim.cpus[cpu];
    uint64_t time = sim.now + CLOCK_LEAD - its->rq.clock;

    its->rq.clock += time;
    its->current->kernel.se.exec_start = its->rq.clock_task = its->rq.clock - SECOND;
    its->current->kernel.se.sum_exec_runtime += time;
    its->rq.clock_pelt = its->current == &its->idle
                             ? its->rq.clock
                             : its->rq.clock_pelt + time * (sim.model->pelt_scale ?: 1024) / 1024;
}

/* A task goes to the front of its list. */
void sim_list(struct sim_task *task, bool is_listed)
{
    struct rq *rq = &sim.cpus[task->cpu].rq;
    bool is_fair = task->kernel.prio >= FIRST_FAIR_PRIORITY;
    struct list_head *node = is_fair ? &task->kernel.se.group_node : &task->kernel.rt.run_list;
    struct list_head *head = is_fair ? &rq->cfs_tasks : &rq->rt.active.queue[task->kernel.prio];
    bool was_listed = node->next && node->next != node;

    if (was_listed) {
        node->prev->next = node->next;
        node->next->prev = node->prev;
    }
    *node = is_listed ? (struct list_head){head->next, head} : (struct list_head){node, node};
    node->prev->next = node->next->prev = node;
    /* A throttled task is on the list and not among those that run; here no fair one is. */
    rq->rt.rt_nr_running += is_fair ? 0 : (unsigned)(is_listed - was_listed);
    rq->nr_running =
        rq->rt.rt_nr_running + (sim.cpus[task->cpu].current->kernel.pid &&
                                sim.cpus[task->cpu].current->kernel.prio >= FIRST_FAIR_PRIORITY);
}

static void set_state(struct sim_task *task, enum sim_state state)
{
    if (task->state == SIM_WAITING)
        DL_DELETE(sim.waiting, task);
    if (task->state <= SIM_DELAYED && task->last_site)
        DL_DELETE(sim.stalled, task);
    bool is_falling_asleep = state == SIM_WAITING && task->state == SIM_RUNNING && task->site;
    if (state <= SIM_DELAYED) {
        if (!task->site && task->kernel.flags & PF_MEMALLOC)
            task->site = SITE_SHORTAGE;
        task->kernel.sched_contributes_to_load = task->site && task->site < SITE_COUNT;
        task->last_site = task->site;
    } else {
        task->site = SITE_NONE;
    }
    if (task->site)
        DL_APPEND(sim.stalled, task);
    if (state == SIM_WAITING)
        DL_APPEND(sim.waiting, task);
    task->state = state;
    task->kernel.__state = state == SIM_DEAD                       ? TASK_DEAD
                           : task->site && task->site < SITE_COUNT ? TASK_UNINTERRUPTIBLE
                                                                   : state <= SIM_DELAYED;
    if (is_falling_asleep)
        task->kernel.__state = TASK_UNINTERRUPTIBLE;
    task->kernel.se.sched_delayed = state == SIM_DELAYED;
    task->kernel.on_cpu = state == SIM_RUNNING;
    task->kernel.on_rq = state != SIM_ASLEEP && state != SIM_DEAD;
    sim_list(task, task->kernel.on_rq);
}

static void start_wait_clock(struct sim_task *task)
{
    struct sched_info *info = &task->kernel.sched_info;

    info->last_queued = info->last_queued ?: sim.cpus[task->cpu].rq.clock;
}

static void stop_wait_clock(struct sim_task *task)
{
    struct sched_info *info = &task->kernel.sched_info;

    info->run_delay += info->last_queued ? sim.cpus[task->cpu].rq.clock - info->last_queued : 0;
    info->last_queued = 0;
}

void sim_wake(int number, int cpu)
{
    struct sim_task *task = &sim.tasks[number];

    if (task->state == SIM_ASLEEP && cpu != task->cpu) {
        fire(on_migrate, task->cpu, task, NULL, NULL);
        place(task, task->group, cpu);
        task->kernel.se.nr_migrations++;
    }
    sim_update_clock(task->cpu);
    task->is_doubtful =
        task->kernel.sched_info.last_queued || sim.now - task->moved_asleep_at < 200000;
    task->moved_asleep_at = 0;
    start_wait_clock(task);
    set_state(task, SIM_WAITING);
    sim_check_quota(task, false);
}

static void arrive(struct sim_task *task)
{
    struct sim_truth *truth = truth_of(task);

    stop_wait_clock(task);
    task->kernel.sched_info.last_arrival = sim.cpus[task->cpu].rq.clock;
    task->kernel.sched_info.pcount++;
    set_state(task, SIM_RUNNING);
    truth->numbers[NUMBER_WAITS]++;
    for (uint64_t i = 0, length = 100000; i < 4; i++, length *= 10)
        truth->numbers[NUMBER_WAITS_OVER_100US + i] += task->waited > length;
    task->waited = 0;
}

/* Those switches are reported without which the hook has no way to be exact. */
static bool is_reported(const struct sim_task *from, const struct sim_task *to)
{
    return !sim.model->drops_switches || sim.reports_all || from->state == SIM_DEAD ||
           from->is_doubtful || (to->kernel.pid && !to->kernel.sched_info.pcount) || sim_random(50);
}

void sim_switch(int cpu, int task, enum sim_state state)
{
    struct sim_cpu *its = &sim.cpus[cpu];
    struct sim_task *from = its->current, *to = task == SIM_IDLE ? &its->idle : &sim.tasks[task];

    if (from == to)
        return;
    if (to != &its->idle && (sim_state(task) != SIM_WAITING || to->cpu != cpu))
        ck_abort_msg("task %d cannot run on CPU %d", task, cpu);
    if (state == SIM_DELAYED &&
        (!(sim_traits() & TRAIT(DELAYED_DEQUEUE)) || from->kernel.prio < FIRST_FAIR_PRIORITY))
        state = SIM_ASLEEP;
    sim_update_clock(cpu);
    if (from->kernel.pid) {
        *(state <= SIM_DELAYED ? &from->kernel.nvcsw : &from->kernel.nivcsw) += 1;
        set_state(from, state);
        sim_check_quota(from, true);
    }
    truth_of(from)->numbers[NUMBER_SWITCHES]++;
    if (is_reported(from, to))
        fire(on_switch, cpu, state == SIM_WAITING ? from : NULL, from, to);
    from->is_doubtful = false;
    if (from->kernel.pid && from->kernel.__state == TASK_RUNNING)
        start_wait_clock(from);
    its->current = to;
    sim_update_clock(cpu);
    if (to->kernel.pid)
        arrive(to);
    else
        its->rq.nr_running = its->rq.rt.rt_nr_running;
}

/* Takes a task that is not running out of its queue, and puts it in another. */
static void requeue(struct sim_task *task, int group, int cpu)
{
    bool is_queued = task->kernel.on_rq, is_delayed = task->state == SIM_DELAYED;
    bool migrates = cpu != task->cpu;

    sim_update_clock(task->cpu);
    sim_update_clock(cpu);
    sim_list(task, false);
    if (is_queued && (migrates || !is_delayed))
        stop_wait_clock(task);
    if (migrates) {
        task->kernel.on_rq = TASK_ON_RQ_MIGRATING;
        fire(on_migrate, (int)sim_random((unsigned)sim.cpu_count), task, NULL, NULL);
        task->kernel.on_rq = 1;
        task->kernel.se.nr_migrations++;
        task->moved_asleep_at = is_delayed ? sim.now : 0;
    }
    place(task, group, cpu);
    sim_list(task, is_queued);
    if (is_queued && (!is_delayed || (migrates && sim.model->times_sleepers)))
        start_wait_clock(task);
    sim_check_quota(task, false);
}

void sim_migrate(int task, int cpu)
{
    requeue(&sim.tasks[task], sim.tasks[task].group, cpu);
}

void sim_regroup(int task, int group)
{
    requeue(&sim.tasks[task], group, sim.tasks[task].cpu);
}

void sim_move(int number, int cgroup)
{
    struct sim_task *task = &sim.tasks[number];

    sim_update_clock(task->cpu);
    task->cgroup = cgroup;
    task->kernel.cgroups = &sim.cgroups[cgroup].set;
    fire(on_move, task->cpu, &sim.cgroups[cgroup].kernel, NULL, task);
}

void sim_fault(int cpu, uint64_t count)
{
    sim.cpus[cpu].faults += count;
    sim.cpus[cpu].current->kernel.min_flt += count;
    truth_of(sim.cpus[cpu].current)->faults += count;
}

static void wait_for(struct sim_task *task, uint64_t time)
{
    const struct sim_task *holder = sim.cpus[task->cpu].current;
    struct sim_truth *truth = truth_of(task);
    int cause = sim_is_throttled(task)           ? NUMBER_WAIT_THROTTLED
                : !holder->kernel.pid            ? NUMBER_WAIT_IDLE
                : holder->cgroup == task->cgroup ? NUMBER_WAIT_SELF
                                                 : NUMBER_WAIT_OTHERS;

    task->waited += time;
    truth->numbers[NUMBER_WAIT_TIME] += time;
    truth->numbers[cause] += time;
    truth->numbers[NUMBER_WAIT_YIELDING] += task->kernel.policy == POLICY_IDLE ? time : 0;
    truth->doubtful += task->is_doubtful ? time : 0;
    if (cause != NUMBER_WAIT_OTHERS)
        return;
    truth->behind[holder->cgroup] += time;
    truth_of(holder)->numbers[NUMBER_WAIT_CAUSED] += time;
}

void sim_pass(uint64_t time)
{
    for (uint64_t end = sim.now + time; sim.now < end; sim_refill()) {
        uint64_t step = MIN(end, sim_next_refill()) - sim.now;
        struct sim_task *task;

        DL_FOREACH (sim.waiting, task)
            wait_for(task, step);
        DL_FOREACH (sim.stalled, task)
            sim_stall_for(task, step);
        sim.now += step;
        for (struct sim_cpu *cpu = sim.cpus; cpu < sim.cpus + sim.cpu_count; cpu++) {
            if (cpu->current == &cpu->idle)
                continue;
            truth_of(cpu->current)->numbers[NUMBER_RUN_TIME] += step;
            sim_count_cycles(cpu, step);
            if (cpu->current->kernel.flags & PF_MEMALLOC)
                truth_of(cpu->current)->numbers[NUMBER_RECLAIM_TIME] += step;
            if (!cpu->is_tickless && sim.now + CLOCK_LEAD - cpu->rq.clock >= TICK)
                sim_update_clock(cpu->rq.cpu);
        }
    }
}

void sim_stop_ticks(int cpu)
{
    sim.cpus[cpu].is_tickless = true;
}

void sim_enable_core_scheduling(int cpu)
{
    sim.cpus[cpu].rq.core_enabled = 1;
}

void sim_block_on_mutex(int task, bool is_blocked)
{
    sim.tasks[task].kernel.blocked_on = is_blocked ? &sim : NULL;
}

void sim_report_all_switches(void)
{
    sim.reports_all = true;
}

void sim_survey(int pid)
{
    struct sim_task *task = &sim.tasks[pid - FIRST_PID];

    if (!sim.model->hides_tasks && task->state != SIM_DEAD)
        survey(&(struct bpf_iter__task){&task->kernel});
}

void sim_attach(void)
{
    sim.is_attached = true;
    for (int i = 0; i < sim.cgroup_count; i++)
        memset(&sim.cgroups[i].truth, 0, sizeof sim.cgroups[i].truth);
    for (struct sim_task *task = sim.tasks; task < sim.tasks + sim.task_count; task++) {
        task->waited = 0;
        sim_survey(task->kernel.pid);
    }
}

void sim_detach(void)
{
    sim.is_attached = false;
}

/* User space has just woken on CPU 0. The others are as if they had just had a tick, if they have
 * ticks, so that run-time can be compared exactly. */
void sim_interrupt(int cpu)
{
    const struct sim_cpu *its = &sim.cpus[cpu];

    if (cpu == 0 || (its->current != &its->idle && !its->is_tickless))
        sim_update_clock(cpu);
    sim.cpu = cpu;
}
