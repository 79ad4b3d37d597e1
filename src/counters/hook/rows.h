/* From a cgroup to the handle that it is charged to, and from a row to its numbers. */
#pragma once

#include "counters/hook/common.h"

/* Two banks for each CPU. */
SHARED_ARRAY(entries);

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} chunks SEC(".maps");

/* Cgroup id to handle, for the cgroups that have a row. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(__u64));
} links SEC(".maps");

static __always_inline int perf_controller(void)
{
    return bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
}

static __always_inline struct cgroup *cgroup_of_set(const struct css_set *set, bool is_known)
{
    if (!settings.cgroup_v1)
        return FIELD(is_known, set, dfl_cgrp);
    struct cgroup_subsys_state *state = FIELD(is_known, set, subsys[perf_controller()]);
    return FIELD(is_known, state, cgroup);
}

static __always_inline struct cgroup *cgroup_of(const struct task_struct *task, bool is_known)
{
    return cgroup_of_set(FIELD(is_known, task, cgroups), is_known);
}

static __always_inline __u64 id_of(const struct cgroup *cgroup, bool is_known)
{
    const struct kernfs_node *node = FIELD(is_known, cgroup, kn);

    return FIELD(is_known, node, id);
}

struct climb {
    struct cgroup *cgroup;
    __u64 handle;
};

static __always_inline long climb_once(struct climb *climb, bool is_known)
{
    struct cgroup *cgroup = climb->cgroup;
    struct cgroup_subsys_state *parent = FIELD(is_known, cgroup, self.parent);
    __u64 id = id_of(cgroup, is_known);

    if (!parent)
        return 1;
    __u64 *handle = bpf_map_lookup_elem(&links, &id);
    if (handle) {
        climb->handle = *handle;
        return 1;
    }
    climb->cgroup = FIELD(is_known, parent, cgroup);
    return 0;
}

static long climb_known(__u32 round, struct climb *climb)
{
    (void)round;
    return climb_once(climb, true);
}

static long climb_peeking(__u32 round, struct climb *climb)
{
    (void)round;
    return climb_once(climb, false);
}

/* Going by ancestors keeps cgroups without a row out of the map, however many there are, and
 * places the last slice of a task that outlives its cgroup. */
static __always_inline __u64 find_handle(struct cgroup *cgroup, bool is_known)
{
    struct climb climb = {cgroup, HANDLE_ROOT};

    if (is_known)
        REPEAT(climb_known, &climb);
    else
        REPEAT(climb_peeking, &climb);
    return climb.handle;
}

static __always_inline __u64 cache_tag(const struct hook_cpu *state, __u64 id)
{
    return hash_of(id, 64) + state->orders.epoch;
}

/* Ids come at even steps, some of which one multiplication would map to few places. */
static __always_inline volatile struct cached_handle *cache_set(struct hook_cpu *state, __u64 id)
{
    return state->cache[hash_of(hash_of(id, 32), HOOK_CACHE_BITS)];
}

/* Gives 0 if it is not there. The tag in the cache is mixed with the handle, so that one which was
 * written only in part fits nothing. */
static __always_inline __u64 cached_handle(struct hook_cpu *state, __u64 id)
{
    volatile struct cached_handle *set = cache_set(state, id);

#pragma unroll
    for (int way = 0; way < HOOK_CACHE_WAYS; way++) {
        __u64 handle = set[way].handle;

        if ((set[way].tag ^ handle) == cache_tag(state, id))
            return handle;
    }
    return 0;
}

/* For any program. */
static __always_inline __u64 handle_with_id(struct hook_cpu *state, struct cgroup *cgroup, __u64 id,
                                            bool is_known)
{
    __u64 handle = cached_handle(state, id);

    if (handle && state->is_active)
        return handle;
    __u64 tag = cache_tag(state, id);
    volatile struct cached_handle *set = cache_set(state, id);

#pragma unroll
    for (int way = HOOK_CACHE_WAYS - 1; way; way--)
        set[way] = set[way - 1];
    set->handle = handle = find_handle(cgroup, is_known);
    set->tag = tag ^ handle;
    return handle;
}

static __always_inline __u64 handle_of(struct hook_cpu *state, struct cgroup *cgroup, bool is_known)
{
    return handle_with_id(state, cgroup, id_of(cgroup, is_known), is_known);
}

/* For a cgroup of which only the id is left. */
static __always_inline __u64 handle_by_id(struct hook_cpu *state, __u64 id)
{
    __u64 cached = cached_handle(state, id);

    if (cached)
        return cached;
    __u64 *handle = bpf_map_lookup_elem(&links, &id);
    return handle ? *handle : HANDLE_ROOT;
}

static __always_inline struct hook_bank *bank_of(struct hook_cpu *state)
{
    return &state->banks[state->orders.bank & 1];
}

static __always_inline __u64 *overflow_at(__u32 part, __u32 bank, __u32 row)
{
    __u32 key = row / HOOK_CHUNK_ROWS;
    void *chunk = bpf_map_lookup_elem(&chunks, &key);

    key = OVERFLOW_INDEX(part, bank, row);
    return chunk ? bpf_map_lookup_elem(chunk, &key) : NULL;
}

/* For adding to, which must be atomic. `cpu` is the one that the numbers are of. */
static __always_inline __u64 *open_overflow(struct hook_cpu *state, __u32 cpu, __u32 row)
{
    __u64 *overflow = overflow_at(settings.per_cpu ? cpu : 0, state->orders.bank, row);

    if (overflow && !overflow[0])
        overflow[0] = globals.has_overflowed[state->orders.bank & 1] = 1;
    return overflow;
}

static __always_inline __u32 entry_index(__u32 row)
{
    return row == ROW_IDLE ? settings.entries - 1 : row & (settings.entries - 2);
}

/* That of the row which is being charged. Only the programs that write `running` use entries. */
static __always_inline __u64 *entry_of(const struct hook_cpu *state, __u32 cpu)
{
    __u32 key = (2 * cpu + state->orders.bank) * settings.entries +
                entry_index(ROW_OF(state->running.handle));

    return bpf_map_lookup_elem(&entries, &key);
}

__noinline int claim_entry(__u32 cpu)
{
    struct hook_cpu *state = state_of(cpu);
    __u64 *entry = state ? entry_of(state, cpu) : NULL;

    if (!entry)
        return 0;
    __u32 row = ROW_OF(state->running.handle);
    __u64 key = entry[0];
    if (!key) {
        entry[0] = ENTRY_KEY(row, bank_of(state)->first_entry);
        bank_of(state)->first_entry = entry_index(row);
        return 0;
    }
    entry[0] = ENTRY_KEY(row, ENTRY_NEXT(key));
    __u64 *overflow = open_overflow(state, cpu, ENTRY_ROW(key));
    for (__u32 i = 1; overflow && i < 3 * HOOK_MAX_READERS && i < settings.width; i++) {
        if (entry[i])
            __sync_fetch_and_add(&overflow[i], entry[i]);
        entry[i] = 0;
    }
    return 0;
}

/* It is the row's until another is opened. */
static __always_inline __u64 *open_entry(struct hook_cpu *state, __u32 cpu)
{
    __u64 *entry = entry_of(state, cpu);

    if (entry && ENTRY_ROW(entry[0]) != ROW_OF(state->running.handle))
        claim_entry(cpu);
    return entry;
}

static __always_inline void add(__u64 *entry, int place, __u64 amount)
{
    __u64 index = INDEX_OF(place);

    if (index)
        entry[index] += amount;
}
