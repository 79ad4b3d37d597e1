/* Charges what happens on a CPU to the cgroup whose task is running there.
 *
 * Three programs do this. The switch runs with interrupts off, and the flush in an interrupt or
 * with preemption off, so neither can interrupt the other. A move can be interrupted, on
 * PREEMPT_RT, and so marks the CPU as busy. */
#pragma once

#include "counters/hook/sampling.h"
#include "counters/hook/stalls.h"
#include "counters/hook/taken.h"
#include "counters/hook/waits.h"

/* The mean time between two samples of which process runs or stalls. */
#define NAMING_TIME (1 << 22)

/* Gives the time. Up to `keep` of it is left for the next charge. */
static __always_inline __u64 charge_clock(struct hook_running *running, __u64 *entry, __u64 keep)
{
    if (!INDEX_OF(NUMBER_CLOCK) && !settings.budget)
        return 0;
    __u64 now = bpf_ktime_get_ns(), time = less(now - (running->charged_at ?: now), keep);

    add(entry, NUMBER_CLOCK, time);
    running->charged_at = keep && running->charged_at ? running->charged_at + time : now;
    return now;
}

/* Core scheduling keeps a CPU idle while tasks wait, for a sibling of which nothing tells. */
static __always_inline __u64 holder_for(const struct task_struct *task, __u64 handle)
{
    return HAS(CORE_SCHEDULING) && handle == HANDLE_IDLE && task->se.cfs_rq->rq->core_enabled
               ? 0
               : handle;
}

/* When a task has last run, by the clock of this run queue. It may be gone by now. */
static __always_inline __u64 left_at(const struct task_struct *task, const struct rq *rq)
{
    __u64 time = HAS(READS_MEMORY) && task ? PEEK(task, se.exec_start) : 0;

    return MIN(time + rq->clock - rq->clock_task, rq->clock);
}

/* How long ago the task that was last seen has left the CPU, as of the accounts of `task`, which
 * has it now. 0 if that is not known: each CPU has its own clock for these. */
static __always_inline __u64 time_since_left(const struct hook_running *running,
                                             const struct task_struct *task)
{
    const struct task_struct *last = AT(task_struct, running->task);

    if (!HAS(READS_MEMORY) || !running->cgroup_id ||
        PEEK(last, se.nr_migrations) != running->accounts.migrations)
        return 0;
    __u64 left = PEEK(last, se.exec_start);
    return left ? less(task->se.exec_start, left) : 0;
}

/* Some kernels do not report every switch, so `task` has come to run unseen. Its own accounts say
 * how much time and how many faults are its share, and the task before it gets the rest of those.
 * Other events go to `task`, as they do in perf, unless that is idle. Any time between the two was
 * idling, or the work of tasks that were not seen at all. */
static __noinline void catch_up(struct hook_cpu *state, __u32 cpu, struct task_struct *task,
                                const struct hook_task *booked, bool has_moved)
{
    struct hook_running *running = &state->running;
    __u64 *entry = open_entry(state, cpu);
    bool is_idle = !task->pid;

    if (!entry)
        return;
    add(entry, NUMBER_SWITCHES, running->task != 0);
    __u64 ran = is_idle ? ALL : less(task->se.sum_exec_runtime, booked->runtime);
    __u64 since = is_idle ? 0 : time_since_left(running, task);
    charge_clock(running, entry, MAX(ran, since));
    read_all_memory(cpu, is_idle ? 0 : faults_of(task, true) - booked->faults, is_idle ? 0 : ALL);
    if (since > ran) {
        running->handle = HANDLE_IDLE;
        running->idle_hides_work = true;
        entry = open_entry(state, cpu);
        if (entry)
            charge_clock(running, entry, ran);
    }

    running->idle_hides_work |= is_idle && running->task;
    running->cgroup_id = is_idle ? 0 : id_of(cgroup_of(task, true), true);
    running->handle = is_idle ? HANDLE_IDLE : handle_of(state, cgroup_of(task, true), true);
    if (has_moved && booked->cgroup_id) {
        running->cgroup_id = booked->cgroup_id;
        running->handle = handle_by_id(state, booked->cgroup_id);
    }
    if (!KEEPS(CAUSES))
        return;
    __u64 came = is_idle ? left_at(AT(task_struct, running->task), task->se.cfs_rq->rq)
                         : task->sched_info.last_arrival;
    end_run(state, cpu, MAX(came, RUN(&state->history.levels[0], 0)->end),
            holder_for(task, running->handle));
}

static __noinline void add_process(struct hook_cpu *state, __u32 cpu,
                                   const struct task_struct *task, __u8 number, __u64 time)
{
    struct hook_pair *pair = &state->waits[WAIT_OF_RUNNING].pair;

    describe_process(pair, state->running.handle, task, number, time);
    add_pair(pair, cpu);
}

static __always_inline void sample_process(struct hook_cpu *state, __u32 cpu,
                                           const struct task_struct *task, __u8 number, __u64 time)
{
    __s64 left = state->running.until_named - (__s64)time;

    state->running.until_named = (__s32)left;
    if (left >= 0)
        return;
    state->running.until_named = NAMING_TIME / 2 + (__s32)(next_random(state) % NAMING_TIME);
    add_process(state, cpu, task, number, (__u64)(state->running.until_named - left));
}

/* As in perf, a task that comes to a CPU has migrated once, however many queues it has been in.
 * `ahead` is run-time that its accounts do not have yet. */
static __always_inline void book_task(struct hook_cpu *state, __u32 cpu, __u64 *entry,
                                      const struct task_struct *task, struct hook_task *booked,
                                      __u64 ahead)
{
    __u64 ran = less(task->se.sum_exec_runtime + ahead, booked->runtime);

    add(entry, NUMBER_RUN_TIME, ran);
    add(entry, NUMBER_MIGRATIONS, task->se.nr_migrations != booked->migrations);
    booked->runtime += ran;
    booked->faults = faults_of(task, true);
    booked->migrations = task->se.nr_migrations;
    booked->cgroup_id = state->running.cgroup_id;
    if (settings.names_processes)
        sample_process(state, cpu, task, NUMBER_RUN_TIME, ran);
    if (KEEPS(WAITS) && task->sched_info.pcount != booked->arrivals)
        book_arrival(state, cpu, entry, task, booked);
    if (KEEPS(CAUSES))
        mark_running(state, task, booked);
}

/* For the task that has been running. */
static __always_inline struct hook_task *accounts_of(struct hook_cpu *state, __u32 cpu,
                                                     struct task_struct *task, bool has_moved)
{
    struct hook_task *booked = open_running(&state->running, cpu, task);

    if (!booked || state->running.task == (__u64)task)
        return booked;
    if (!task->pid && open_entry(state, cpu))
        charge_devices(cpu, ROW_IDLE, bpf_ktime_get_ns(), true);
    catch_up(state, cpu, task, booked, has_moved);
    if (KEEPS(STALLS) && task->pid)
        end_stall(state, cpu, task, booked);
    return booked;
}

/* Books what the running task has done so far, and gives its row's entry. */
static __always_inline __u64 *charge_running(struct hook_cpu *state, __u32 cpu,
                                             const struct task_struct *task,
                                             struct hook_task *booked, __u64 ahead)
{
    __u64 *entry = booked ? open_entry(state, cpu) : NULL;

    if (entry && task->pid)
        book_task(state, cpu, entry, task, booked, ahead);
    if (KEEPS(RECLAIM) && entry && state->running.reclaims_since) {
        __u64 time = take_reclaim(&state->running, is_reclaiming(task));

        add(entry, NUMBER_RECLAIM_TIME, is_reclaiming(task) ? time : 0);
    }
    /* Loads are cheap, and leave less for catch_up() to give to the wrong task. */
    if (entry && HOOK_CASTS)
        charge_memory(state, cpu, entry);
    return entry;
}

/* The CPU works for `task` from now on. `entry` is the one that was charged so far. A helper reads
 * counters only if the row changes, or with `must_read`. */
static __always_inline void start_running(struct hook_cpu *state, __u32 cpu, __u64 *entry,
                                          struct task_struct *task, bool must_read)
{
    struct hook_running *running = &state->running;
    struct cgroup *cgroup = cgroup_of(task, true);
    __u64 id = task->pid ? id_of(cgroup, true) : 0;

    running->task = (__u64)task;
    running->process = (__u32)task->tgid;
    if (id)
        copy_accounts(&running->accounts, task, true);
    if (!must_read && id == running->cgroup_id)
        return;
    running->cgroup_id = id;

    __u64 handle = id ? handle_with_id(state, cgroup, id, true) : HANDLE_IDLE;
    if (!must_read && handle == running->handle)
        return;
    __u64 now = charge_clock(running, entry, 0);
    charge_devices(cpu, ROW_OF(handle), now, must_read);
    if (!HOOK_CASTS)
        charge_memory(state, cpu, entry);
    const struct rq *rq = KEEPS(TAKEN) || KEEPS(CAUSES) ? task->se.cfs_rq->rq : NULL;
    if (KEEPS(TAKEN))
        charge_taken(state, entry, rq, must_read);
    if (KEEPS(CAUSES))
        end_run(state, cpu, rq->clock, holder_for(task, handle));
    running->handle = handle;
}
