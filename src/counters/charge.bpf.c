/* Charges each counter's growth to the cgroup that was running.
 *
 * Every program here runs with interrupts off or, the flush on its caller's CPU, with preemption
 * off. So none can interrupt another, and a CPU's state needs no lock. */
#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "counters/charge.h"
#include "counters/kernel_types.h"

/* How far above a cgroup its nearest counted ancestor is looked for. Past that it is the root. */
#define MAX_CLIMB 128

/* Up to this many counters are read without a loop, which would take the verifier longer than all
 * the rest. */
#define UNROLLED 8

/* Notices can wait for the next interval, until so many do that spare rows could run out. */
#define WAKE_BACKLOG (CHARGE_SPARE_ROWS / 8 * sizeof(struct charge_notice))

const volatile struct charge_settings settings = {};
__u64 notices_lost;

/* The loader sets the sizes that are missing here. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
} cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} chunks SEC(".maps");

/* Cgroup id to row, for the cgroups that have one. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(__u32));
} links SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __uint(value_size, sizeof(__u32));
    __uint(max_entries, CHARGE_SPARE_ROWS);
} spares SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 128 << 10);
} notices SEC(".maps");

static __always_inline int perf_controller(void)
{
    return bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
}

static __always_inline struct cgroup *cgroup_of(struct css_set *set)
{
    return settings.cgroup_v1 ? set->subsys[perf_controller()]->cgroup : set->dfl_cgrp;
}

/* The cgroup tracepoints fire for every hierarchy. */
static __always_inline bool is_ours(struct cgroup *cgroup)
{
    if (settings.cgroup_v1)
        return cgroup->root->subsys_mask >> perf_controller() & 1;
    return cgroup->root->hierarchy_id == 0;
}

/* Going by ancestors keeps cgroups without a row out of the map, however many there are, and
 * places the last slice of a task that outlives its cgroup. */
static __always_inline __u32 find_row(struct cgroup *cgroup)
{
#pragma nounroll
    for (int i = 0; i < MAX_CLIMB; i++) {
        struct cgroup_subsys_state *parent = cgroup->self.parent;
        __u64 id = cgroup->kn->id;

        if (!parent)
            break;
        __u32 *row = bpf_map_lookup_elem(&links, &id);
        if (row)
            return *row;
        cgroup = parent->cgroup;
    }
    return ROW_ROOT;
}

static __always_inline __u32 cached_row(struct charge_cpu *state, struct cgroup *cgroup)
{
    __u64 id = cgroup->kn->id;
    struct charge_cached *cached =
        &state->cache[id * 0x9e3779b97f4a7c15 >> (64 - CHARGE_CACHE_BITS)];

    if (cached->cgroup_id != id || cached->epoch != state->epoch)
        *cached = (struct charge_cached){id, find_row(cgroup), state->epoch};
    return cached->row;
}

/* An error reads as a negative number. Whatever follows one, or a reopened counter's fall, is a
 * new baseline and no growth. */
static __always_inline void advance(struct charge_cpu *state, __u64 *slots, __u32 slot, __u64 value)
{
    __u64 last = state->last[slot], growth = value - last;

    state->last[slot] = value;
    slots[slot] += growth & ~((__s64)(value | last | growth) >> 63);
}

static __always_inline void read_counter(struct charge_cpu *state, __u64 *slots, __u32 slot,
                                         __u32 index)
{
    __u32 times = settings.times[slot];
    __s64 value;

    if (settings.hybrid && state->absent[slot])
        return;
    if (times) {
        struct bpf_perf_event_value reading;

        value = bpf_perf_event_read_value(&counters, index, &reading, sizeof reading);
        if (value == 0) {
            value = (__s64)reading.counter;
            advance(state, slots, times, reading.enabled);
            advance(state, slots, times + 1, reading.running);
        }
    } else {
        value = (__s64)bpf_perf_event_read(&counters, index);
    }
    if (value < 0)
        state->failed[slot] = (__u8)-value;
    advance(state, slots, slot, (__u64)value);
}

static __always_inline void charge(struct charge_cpu *state, __u32 cpu)
{
    __u32 chunk_key = state->row / CHARGE_CHUNK_ROWS;
    __u32 row_key = ROW_INDEX(cpu, state->bank, state->row);
    void *chunk = bpf_map_lookup_elem(&chunks, &chunk_key);
    __u64 *row = chunk ? bpf_map_lookup_elem(chunk, &row_key) : NULL;

    if (!row)
        return;
    if (!row[0]) {
        row[0] = ROW_LISTED | state->changed;
        state->changed = state->row;
    }
    __u32 count = settings.counters;
#pragma unroll
    for (__u32 slot = 0; slot < UNROLLED; slot++) {
        if (slot >= count)
            return;
        read_counter(state, row + 1, slot, cpu * count + slot);
    }
    for (__u32 slot = UNROLLED; slot < CHARGE_MAX_COUNTERS && slot < count; slot++)
        read_counter(state, row + 1, slot, cpu * count + slot);
}

/* This CPU has worked for `from`, and works for `task` from now on. Unless `always` is set, that
 * costs nothing more if the row stays. Gives the CPU's state, or NULL if it is not counted. */
static __always_inline struct charge_cpu *
switch_to(struct task_struct *from, struct task_struct *task, const struct charge_flush *always)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct charge_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

    if (!state || !state->active)
        return NULL;

    /* Some kernels do not report every switch. The growth since the last one that was reported
     * then goes to the task that is known to have run, as it does in perf. */
    if (state->task != (__u64)from) {
        state->row = from->pid ? cached_row(state, cgroup_of(from->cgroups)) : ROW_IDLE;
        state->css_set = from->pid ? (__u64)from->cgroups : 0;
    }
    state->task = (__u64)task;

    bool idle = task->pid == 0;
    struct css_set *set = task->cgroups;
    __u64 key = idle ? 0 : (__u64)set;
    if (always)
        state->epoch = (__u32)always->epoch;
    else if (key == state->css_set)
        return state;
    state->css_set = key;

    __u32 row = idle ? ROW_IDLE : cached_row(state, cgroup_of(set));
    if (always || row != state->row)
        charge(state, cpu);
    state->row = row;
    return state;
}

SEC("tp_btf/sched_switch")
int on_switch(void **arguments)
{
    switch_to(arguments[1], arguments[2], NULL);
    return 0;
}

SEC("raw_tp")
int flush(const struct charge_flush *arguments)
{
    struct charge_flush request = {arguments->epoch, arguments->swap};
    struct task_struct *task = bpf_get_current_task_btf();
    struct charge_cpu *state = switch_to(task, task, &request);

    if (!state || !request.swap)
        return (int)ROW_NONE;
    __u32 changed = state->changed;
    state->changed = ROW_NONE;
    state->bank ^= 1;
    return (int)changed;
}

static __always_inline __u64 wake_flag(void)
{
    bool many = bpf_ringbuf_query(&notices, BPF_RB_AVAIL_DATA) >= WAKE_BACKLOG;

    return many ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline void tell(enum notice_kind kind, struct cgroup *cgroup, __u64 flag)
{
    __u64 notice[] = {0, cgroup->kn->id};

    *(__u32 *)notice = kind;
    if (bpf_ringbuf_output(&notices, notice, sizeof notice, flag) < 0)
        notices_lost++;
}

/* This fires before any task can join, so with a spare row the cgroup is counted from birth. */
SEC("tp_btf/cgroup_mkdir")
int on_mkdir(void **arguments)
{
    struct cgroup *cgroup = arguments[0], *parent = cgroup->self.parent->cgroup;
    __u64 id = cgroup->kn->id;
    __u32 row = ROW_NONE;

    if (!is_ours(cgroup))
        return 0;
    __u32 parent_row = find_row(parent);
    struct charge_notice *notice = bpf_ringbuf_reserve(&notices, sizeof *notice, 0);
    if (!notice) {
        notices_lost++;
        return 0;
    }
    if (bpf_map_pop_elem(&spares, &row) < 0) {
        row = ROW_NONE;
    } else if (bpf_map_update_elem(&links, &id, &row, BPF_NOEXIST) < 0) {
        bpf_map_push_elem(&spares, &row, BPF_ANY);
        row = ROW_NONE;
    }

    notice->kind = NOTICE_MADE;
    notice->id = id;
    notice->row = row;
    notice->parent_id = parent->kn->id;
    notice->parent_row = parent_row;
    notice->time = bpf_ktime_get_ns();
    bpf_probe_read_kernel_str(notice->name, sizeof notice->name, cgroup->kn->name);
    bpf_ringbuf_submit(notice, row == ROW_NONE ? BPF_RB_FORCE_WAKEUP : wake_flag());
    return 0;
}

SEC("tp_btf/cgroup_rmdir")
int on_rmdir(void **arguments)
{
    if (is_ours(arguments[0]))
        tell(NOTICE_REMOVED, arguments[0], wake_flag());
    return 0;
}

SEC("tp_btf/cgroup_rename")
int on_rename(void **arguments)
{
    if (is_ours(arguments[0]))
        tell(NOTICE_RENAMED, arguments[0], BPF_RB_NO_WAKEUP);
    return 0;
}

static __always_inline bool is_running(struct task_struct *task)
{
    return bpf_core_field_exists(task->on_cpu) && task->on_cpu;
}

/* A task that is moved while it runs causes no switch. This fires on the writer's CPU, which can
 * catch up by itself; the others need a flush. */
SEC("tp_btf/cgroup_attach_task")
int on_move(void **arguments)
{
    struct task_struct *moved = arguments[2], *writer = bpf_get_current_task_btf();
    bool with_threads = arguments[3] && moved->signal->nr_threads > 1;

    if (!is_ours(arguments[0]))
        return 0;
    switch_to(writer, writer, NULL);
    if (with_threads || (moved->pid != writer->pid && is_running(moved)))
        tell(NOTICE_MOVED, arguments[0], BPF_RB_FORCE_WAKEUP);
    return 0;
}

char program_license[] SEC("license") = "Dual MIT/GPL";
