/* Books each task's running and waiting, from the scheduler's own accounts of it.
 *
 * A task is booked when it leaves a CPU and at a flush: what its accounts have gained since the
 * time before goes to its row. So the totals are the kernel's own, whatever is known of causes. */
#pragma once

#include "counters/hook/blame.h"
#include "counters/hook/throttling.h"

#define HAS_DELAYS                                                                                 \
    (HAS(task_struct, sched_info.run_delay) & HAS(task_struct, sched_info.pcount) &                \
     HAS(task_struct, sched_info.last_arrival) & HAS(task_struct, sched_info.last_queued))
/* Where there are quotas that cannot be seen, others would be blamed for them. */
#define HAS_QUEUES (HAS(task_struct, se.cfs_rq) && (HAS_QUOTAS || !HAS(cfs_rq, throttle_count)))

#define COUNTS_WAITS (settings.wanted & SCHEDULER_ALL_WAITS && HAS_DELAYS)
#define COUNTS_PARTS (settings.wanted & SCHEDULER_WAIT_PARTS && HAS_DELAYS && HAS_QUEUES)

/* A task that has waited for this long is booked at each interval, and not only once it runs. */
#define STARVING_AFTER 100000000
/* How far the clocks of two CPUs may be apart in one migration. */
#define MIGRATION_SLACK 200000
#define ON_RQ_MIGRATING 2

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct hook_task);
} tasks SEC(".maps");

/* The time of the first flush. */
__u64 began_at;
/* This kernel has been seen to take a sleep for a wait: see take_wait(). Those before Linux 6.18
 * are taken to, since a sweep may not come upon such a task for a long time. */
bool times_sleepers;
#define TIMES_SLEEPERS (!THROTTLES_TASKS || times_sleepers)

static __always_inline __u32 lacking_events(void)
{
    return !HAS_DELAYS ? SCHEDULER_ALL_WAITS : !HAS_QUEUES ? SCHEDULER_WAIT_PARTS : 0;
}

/* Before Linux 6.4 the storage came from kmalloc, which may wake kswapd. Under a run queue's lock
 * that would hang the CPU. */
static __always_inline struct hook_task *storage_of(struct task_struct *task, bool holds_lock)
{
    return bpf_task_storage_get(&tasks, task, NULL,
                                HOOK_MODERN || !holds_lock ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}

static __always_inline __u64 clock_of(const struct task_struct *task)
{
    return task->se.cfs_rq->rq->clock;
}

static __always_inline __u64 faults_of(const struct task_struct *task)
{
    return task->min_flt + task->maj_flt;
}

/* Takes the task's accounts as they are, with nothing to book. */
static __always_inline void remember(struct hook_task *memory, struct task_struct *task,
                                     __u64 cgroup_id)
{
    memory->cgroup_id = cgroup_id;
    memory->runtime = task->se.sum_exec_runtime;
    memory->faults = faults_of(task);
    memory->migrations = task->se.nr_migrations;
    if (COUNTS_WAITS) {
        memory->delay = task->sched_info.run_delay;
        memory->arrivals = task->sched_info.pcount;
    }
}

/* Zeros are right for a new task that is leaving a CPU for the first time, or has never had one. */
static __always_inline bool is_newborn(const struct task_struct *task)
{
    return task->nvcsw + task->nivcsw <= 1 && began_at && task->start_time >= began_at;
}

/* For the task that is running. `was_seen` says that the stand-in is of it. */
static __always_inline struct hook_task *memory_of(struct hook_cpu *state, struct task_struct *task,
                                                   bool was_seen)
{
    struct hook_task *memory = storage_of(task, true);

    if (memory && memory->cgroup_id)
        return memory;
    if (!was_seen)
        remember(&state->stand_in, task, cgroup_of(task)->kn->id);
    if (!memory)
        return &state->stand_in;
    if (!is_newborn(task))
        *memory = state->stand_in;
    return memory;
}

/* It is asleep, but still in the queue. */
static __always_inline bool is_delayed(const struct task_struct *task)
{
    return bpf_core_field_exists(task->se.sched_delayed) && task->se.sched_delayed;
}

/* The kernel's thread for moving tasks that are running has the highest priority. */
static __always_inline bool is_stopper(const struct task_struct *task)
{
    return task->prio == 0;
}

/* Gives the time that the task has waited up to `to` and that is not booked yet, by which its
 * run_delay has come to `delay`.
 *
 * Linux 6.12 leaves some tasks in the queue as they fall asleep. If it migrates one of those, it
 * starts the clock of its wait, and so takes the sleep for a wait. That is none. But a task that
 * sleeps only for its own migration is woken at once, and its wait is real. */
static __always_inline __u64 take_wait(struct hook_task *memory, __u64 delay, __u64 to)
{
    __u64 time = less(delay, memory->delay), asleep = memory->moved_asleep_at;

    memory->delay += time;
    if (asleep && to - time - asleep + MIGRATION_SLACK < 2ULL * MIGRATION_SLACK) {
        memory->moved_asleep_at = to;
        return 0;
    }
    memory->waited += time;
    return time;
}

/* For a task that is still waiting. */
static __always_inline struct hook_wait wait_so_far(struct task_struct *task,
                                                    struct hook_task *memory, __u64 delay)
{
    __u64 now = clock_of(task), time = take_wait(memory, delay, now);
    struct hook_wait wait = {.time = time, .after = {now - time, now}, .cpu = task->wake_cpu};

    find_throttled(task, memory, time_throttled_now(task->se.cfs_rq), &wait);
    return wait;
}

/* The row's entry is open. */
static __noinline void book_wait(struct hook_cpu *state, __u64 *entry, __u32 row,
                                 struct hook_wait *wait)
{
    __u64 where = ENTRY_KEY(row, wait->cpu);

    add(entry, NUMBER_WAIT_TIME, wait->time);
    add(entry, NUMBER_WAIT_THROTTLED, wait->throttled);
    if (COUNTS_PARTS) {
        state->waited += wait->time;
        blame_window(where, wait->before.from, wait->before.to, wait->time_before);
        blame_window(where, wait->after.from, wait->after.to,
                     wait->time - wait->throttled - wait->time_before);
    }
    wait->time = 0;
}

static __always_inline void book_waiting(struct hook_cpu *state, __u32 cpu, __u64 *entry,
                                         struct task_struct *task, struct hook_task *memory)
{
    __u64 to = task->sched_info.last_arrival;
    __u64 time = take_wait(memory, task->sched_info.run_delay, to);

    if (memory->behind.time)
        book_wait(state, entry, state->row, &memory->behind);
    if (COUNTS_PARTS && may_be_throttled(task, memory)) {
        struct hook_wait wait = {.time = time, .after = {to - time, to}, .cpu = cpu};

        find_throttled(task, memory, 0, &wait);
        book_wait(state, entry, state->row, &wait);
    } else {
        add(entry, NUMBER_WAIT_TIME, time);
        if (COUNTS_PARTS && time) {
            state->waited += time;
            blame(state, cpu, entry, to - time, to);
        }
    }
    add(entry, NUMBER_WAITS, task->sched_info.pcount - memory->arrivals);
    add(entry, NUMBER_WAITS_OVER_100US, memory->waited > 100000);
    add(entry, NUMBER_WAITS_OVER_1MS, memory->waited > 1000000);
    add(entry, NUMBER_WAITS_OVER_10MS, memory->waited > 10000000);
    add(entry, NUMBER_WAITS_OVER_100MS, memory->waited > 100000000);
    memory->waited = memory->moved_asleep_at = 0;
}

/* Books the running task to the row that is being charged, whose entry this is. As in perf, a task
 * that comes to a CPU has migrated once, however many queues it has been in. */
static __always_inline void book(struct hook_cpu *state, __u32 cpu, __u64 *entry,
                                 struct task_struct *task, struct hook_task *memory)
{
    add(entry, NUMBER_RUN_TIME, task->se.sum_exec_runtime - memory->runtime);
    add(entry, NUMBER_MIGRATIONS, task->se.nr_migrations != memory->migrations);
    if (COUNTS_WAITS && task->sched_info.pcount != memory->arrivals)
        book_waiting(state, cpu, entry, task, memory);
    remember(memory, task, state->cgroup_id);
    if (COUNTS_PARTS)
        watch_quota(task, memory);
}

/* A task that is pulled to another CPU while it waits: only now is it known where it has waited. Of
 * several such CPUs, the one where it waited longest gets all of the blame. */
SEC("tp_btf/sched_migrate_task")
int on_migrate(void **arguments)
{
    struct task_struct *task = arguments[0];

    if (!COUNTS_PARTS || task->on_rq != ON_RQ_MIGRATING)
        return 0;
    struct hook_task *memory = storage_of(task, true);
    const struct hook_cpu *source = state_of(task->wake_cpu);
    if (!memory || !source || (!memory->cgroup_id && !is_newborn(task)))
        return 0;

    struct hook_wait wait = wait_so_far(task, memory, task->sched_info.run_delay);
    struct hook_wait *behind = &memory->behind;
    if (TIMES_SLEEPERS && is_delayed(task) && !is_stopper(bpf_get_current_task_btf()))
        memory->moved_asleep_at = clock_of(task);
    memory->queue = 0;
    if (!source->active) {
        memory->waited -= wait.time;
    } else if (wait.time >= behind->time) {
        wait.throttled += behind->time ? behind->throttled : 0;
        wait.time += behind->time;
        *behind = wait;
    } else {
        behind->time += wait.time;
        behind->throttled += wait.throttled;
    }
    return 0;
}

/* Runs over all tasks before each cut. It gives those that lack it their storage, and leaves the
 * waiting of those that starve with their CPU, whose flush books it. */
SEC("iter/task")
int sweep(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct hook_task *memory = task ? storage_of(task, false) : NULL;

    if (!memory)
        return 0;
    if (task->on_cpu)
        return 0;
    bool is_old = !memory->cgroup_id && !is_newborn(task);
    if (!memory->cgroup_id)
        remember(memory, task, cgroup_of(task)->kn->id);
    if (!COUNTS_WAITS || !HAS_QUEUES)
        return 0;
    __u64 queued = task->sched_info.last_queued, delay = task->sched_info.run_delay;
    __u64 time = queued ? less(clock_of(task), queued) : 0;
    if (queued && (!task->on_rq || is_delayed(task)) &&
        *(volatile __u64 *)&task->sched_info.last_queued == queued) {
        memory->moved_asleep_at = queued;
        times_sleepers = true;
        return 0;
    }
    if (is_old) {
        memory->delay += time; /* it waited this long before we began */
        return 0;
    }
    struct hook_cpu *state = state_of(task->wake_cpu);
    if (time + memory->waited < STARVING_AFTER || !queued || !state || !state->active)
        return 0;
    __u32 row = find_row(cgroup_of(task));
    __u64 count = state->starving_count;
    if (count >= HOOK_STARVING - 1)
        return 0;
    struct hook_wait *left = &state->starving[count];
    barrier_var(left); /* or older verifiers lose sight of the check above */
    if (task->sched_info.last_queued != queued)
        return 0;

    left[0] = memory->behind;
    memory->behind.time = 0;
    left[1] = wait_so_far(task, memory, delay + time);
    watch_quota(task, memory);
    left[0].row = left[1].row = row;
    if (!left[0].time)
        left[0] = left[1];
    else
        count++;
    state->starving_count = count + 1;
    return 0;
}

static long book_starving_step(__u32 round, struct hook_cpu **state)
{
    __u64 index = round;

    barrier_var(index);
    if (index >= HOOK_STARVING || index >= (*state)->starving_count)
        return 1;
    struct hook_wait *wait = &(*state)->starving[index];
    __u64 *entry = open_entry(*state, bpf_get_smp_processor_id(), wait->row);
    if (entry)
        book_wait(*state, entry, wait->row, wait);
    return 0;
}

static __always_inline void book_starving(struct hook_cpu *state)
{
    if (COUNTS_WAITS && state->starving_count)
        REPEAT(book_starving_step, &state);
    state->starving_count = 0;
    began_at = began_at ?: bpf_ktime_get_ns();
}

/* Only where the hook cannot make the storage itself. */
SEC("tp_btf/task_newtask")
int on_fork(void **arguments)
{
    storage_of(arguments[0], false);
    return 0;
}
