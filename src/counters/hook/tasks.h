/* Keeps how far each task's accounts are booked.
 *
 * The table is a hash map, and not task storage. That lets the review reach a task of which it has
 * only the address. It also never takes a lock that can sleep: with SAFE_ALLOCATOR it grows from a
 * pool on each CPU, and without it all is allocated at the start. */
#pragma once

#include "counters/hook/rows.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(struct hook_task));
} tasks SEC(".maps");

/* For each CPU, the addresses of the tasks that its review looks at. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} listed SEC(".maps");

static const struct hook_task no_accounts;

static __always_inline struct hook_task *find_task(const struct task_struct *task, bool is_known)
{
    __u64 key = (__u64)task;
    struct hook_task *booked = bpf_map_lookup_elem(&tasks, &key);

    return booked && booked->start_time == FIELD(is_known, task, start_time) ? booked : NULL;
}

/* NULL if there is no room. */
static __always_inline struct hook_task *add_task(const struct task_struct *task,
                                                  const struct hook_task *accounts)
{
    __u64 key = (__u64)task;

    bpf_map_update_elem(&tasks, &key, accounts, BPF_ANY);
    return bpf_map_lookup_elem(&tasks, &key);
}

static __always_inline void forget_task(const struct task_struct *task)
{
    __u64 key = (__u64)task;

    bpf_map_delete_elem(&tasks, &key);
}

static __always_inline __u64 faults_of(const struct task_struct *task, bool is_known)
{
    return FIELD(is_known, task, min_flt) + FIELD(is_known, task, maj_flt);
}

/* Takes the task's accounts as they are, with nothing to book. */
static __always_inline void copy_accounts(struct hook_task *booked, const struct task_struct *task,
                                          bool is_known)
{
    booked->runtime = FIELD(is_known, task, se.sum_exec_runtime);
    booked->faults = faults_of(task, is_known);
    booked->migrations = FIELD(is_known, task, se.nr_migrations);
    if (KEEPS(WAITS)) {
        booked->delay = FIELD(is_known, task, sched_info.run_delay);
        booked->arrivals = FIELD(is_known, task, sched_info.pcount);
    }
}

/* Zeros are right for the accounts of a task that was born since the start, and has left a CPU no
 * more often than this. */
static __always_inline bool is_newborn(const struct task_struct *task, __u64 switches,
                                       bool is_known)
{
    return FIELD(is_known, task, nvcsw) + FIELD(is_known, task, nivcsw) <= switches &&
           globals.began_at && FIELD(is_known, task, start_time) >= globals.began_at;
}

/* For a task that is not running. One that is new to the table is booked from now on. */
static __always_inline struct hook_task *open_task(const struct task_struct *task, bool is_known)
{
    struct hook_task *booked = find_task(task, is_known);

    if (booked || !(booked = add_task(task, &no_accounts)))
        return booked;
    if (!is_newborn(task, 0, is_known))
        copy_accounts(booked, task, is_known);
    booked->cgroup_id = id_of(cgroup_of(task, is_known), is_known);
    booked->start_time = FIELD(is_known, task, start_time);
    return booked;
}

static __noinline void start_accounts(struct hook_running *running, const struct task_struct *task)
{
    struct hook_task *own = &running->accounts;

    if (running->task != (__u64)task && is_newborn(task, 1, true))
        *own = no_accounts;
    else if (running->task != (__u64)task)
        copy_accounts(own, task, true);
    /* All that it has waited before it first ran is still to be booked. */
    own->delay = own->arrivals ? own->delay : 0;
    own->cgroup_id = running->task == (__u64)task ? running->cgroup_id : 0;
    own->start_time = task->start_time;
    own->waited = own->is_listed = 0;
    own->mark = no_accounts.mark;
    own->stall = no_accounts.stall;
}

/* For the task that is running. */
static __always_inline struct hook_task *open_running(struct hook_running *running,
                                                      const struct task_struct *task)
{
    if (!KEEPS(RUNNING) && !settings.memory_readers && !INDEX_OF(NUMBER_CLOCK))
        return &running->accounts;
    struct hook_task *booked = find_task(task, true);
    if (booked)
        return booked;
    start_accounts(running, task);
    return add_task(task, &running->accounts) ?: &running->accounts;
}

static __always_inline __u64 *listed_at(__u32 cpu, __u32 index)
{
    __u32 key = cpu * settings.listed + index;

    return index < settings.listed ? bpf_map_lookup_elem(&listed, &key) : NULL;
}

/* Has a CPU's review look at a task, unless some CPU's does already. */
static __noinline void list_task(struct hook_cpu *state, __u32 cpu, const struct task_struct *task,
                                 struct hook_task *booked)
{
    if (state->review.listed >= settings.listed || __sync_lock_test_and_set(&booked->is_listed, 1))
        return;
    __u64 *place = listed_at(cpu, __sync_fetch_and_add(&state->review.listed, 1));
    if (place)
        *place = (__u64)task;
}

/* No run queue shows a task that is throttled by itself, nor every real-time one. */
static __always_inline bool waits_unseen(const struct task_struct *task)
{
    return settings.listed && task->__state == TASK_RUNNING && task->pid &&
           (task->prio < FIRST_FAIR_PRIORITY || (HAS(TASK_THROTTLING) && task->throttled));
}
