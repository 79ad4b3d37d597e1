/* Keeps how far each task's accounts are booked.
 *
 * The table is not task storage. So the review can reach a task of which it has only the address,
 * and nothing takes a lock that can sleep. A task's accounts are in an array, which takes no call
 * to search, or in a hash map if their set there was full. With SAFE_ALLOCATOR that map grows from
 * a pool on each CPU, and without it all is allocated at the start. */
#pragma once

#include "counters/hook/rows.h"

/* The keys are apart, so that a search reads nothing that another CPU keeps writing. */
SHARED_ARRAY(task_keys);
SHARED_ARRAY(task_array);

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

/* The verifier allows no arithmetic on a pointer, but takes the difference of two for a number. */
static __always_inline __u64 key_of(const struct task_struct *task, bool is_known)
{
    if (is_known)
        return (__u64)task - (__u64)&globals;
    globals.address = (__u64)&globals;
    return (__u64)task - *(volatile __u64 *)&globals.address;
}

static __always_inline __u32 set_of(__u64 key)
{
    return (__u32)(hash_of(key, 32) * settings.task_sets >> 32);
}

/* Gives the index in the array of a set's place that holds `key`, or one beyond the array. */
static __always_inline __u32 index_in(__u32 set, __u64 key)
{
    const __u64 *keys = bpf_map_lookup_elem(&task_keys, &(__u32){set});

#pragma unroll
    for (__u32 way = 0; way < TASK_WAYS; way++)
        if (keys && keys[way] == key)
            return set * TASK_WAYS + way;
    return ROW_NONE;
}

/* The first place of the set that holds `from` is given `to`. Returns its index likewise. */
__noinline __u32 change_key(__u32 set, __u64 from, __u64 to)
{
    __u64 *keys = bpf_map_lookup_elem(&task_keys, &(__u32){set});

#pragma unroll
    for (__u32 way = 0; way < TASK_WAYS; way++)
        if (keys && keys[way] == from && __sync_val_compare_and_swap(&keys[way], from, to) == from)
            return set * TASK_WAYS + way;
    return ROW_NONE;
}

static __always_inline struct hook_task *find_task(const struct task_struct *task, bool is_known)
{
    __u64 key = key_of(task, is_known);
    __u32 index = index_in(set_of(key), key);
    struct hook_task *booked =
        bpf_map_lookup_elem(&task_array, &index) ?: bpf_map_lookup_elem(&tasks, &key);

    return booked && booked->start_time == FIELD(is_known, task, start_time) ? booked : NULL;
}

static __always_inline struct hook_task *put_accounts(__u32 index, const struct hook_task *accounts)
{
    bpf_map_update_elem(&task_array, &(__u32){index}, accounts, BPF_ANY);
    return bpf_map_lookup_elem(&task_array, &(__u32){index});
}

/* NULL if there is no room. A task whose end was not reported leaves its place to the next one at
 * its address. */
static __always_inline struct hook_task *add_task(__u64 key, const struct hook_task *accounts)
{
    __u32 index = change_key(set_of(key), key, key);

    index = index == ROW_NONE ? change_key(set_of(key), 0, key) : index;
    if (index != ROW_NONE)
        return put_accounts(index, accounts);
    bpf_map_update_elem(&tasks, &key, accounts, BPF_ANY);
    return bpf_map_lookup_elem(&tasks, &key);
}

static __always_inline void forget_task(const struct task_struct *task)
{
    __u64 key = key_of(task, true);

    change_key(set_of(key), key, 0);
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

    if (booked || !(booked = add_task(key_of(task, is_known), &no_accounts)))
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

/* For the task that is running. Each CPU has a place after the sets, for a task that has none. */
static __always_inline struct hook_task *open_running(struct hook_running *running, __u32 cpu,
                                                      const struct task_struct *task)
{
    __u32 index = settings.task_sets * TASK_WAYS + cpu;

    if (!task->pid || (!KEEPS(RUNNING) && !settings.memory_readers && !INDEX_OF(NUMBER_CLOCK)))
        return bpf_map_lookup_elem(&task_array, &index);
    struct hook_task *booked = find_task(task, true);
    if (booked)
        return booked;
    start_accounts(running, task);
    return add_task(key_of(task, true), &running->accounts)
               ?: put_accounts(index, &running->accounts);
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
