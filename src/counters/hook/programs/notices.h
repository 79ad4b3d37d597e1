/* Tells user space of cgroups that are made, removed and renamed. */
#pragma once

#include "counters/hook/rows.h"

struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __uint(value_size, sizeof(__u64));
    __uint(max_entries, HOOK_SPARE_ROWS);
} spares SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 128 << 10);
} notices SEC(".maps");

/* The cgroup tracepoints fire for every hierarchy. */
static __always_inline bool is_ours(struct cgroup *cgroup)
{
    if (settings.cgroup_v1)
        return cgroup->root->subsys_mask >> perf_controller() & 1;
    return cgroup->root->hierarchy_id == 0;
}

static __always_inline void tell(enum notice_kind kind, __u64 id, __u32 cpu)
{
    struct {
        __u32 kind, cpu;
        __u64 id;
    } notice = {kind, cpu, id};

    if (bpf_ringbuf_output(&notices, &notice, sizeof notice, 0) < 0)
        globals.notices_lost++;
}

static __always_inline __u32 link_spare(__u64 id)
{
    __u64 handle;

    if (bpf_map_pop_elem(&spares, &handle) < 0)
        return ROW_NONE;
    if (bpf_map_update_elem(&links, &id, &handle, BPF_NOEXIST) == 0)
        return ROW_OF(handle);
    bpf_map_push_elem(&spares, &handle, BPF_ANY);
    return ROW_NONE;
}

/* This fires before any task can join, so with a spare row the cgroup is counted from birth. */
SEC("tp_btf/cgroup_mkdir")
int on_mkdir(void **arguments)
{
    struct cgroup *cgroup = arguments[0], *parent = cgroup->self.parent->cgroup;

    if (!is_ours(cgroup))
        return 0;
    __u32 parent_row = ROW_OF(find_handle(parent, true));
    struct hook_notice *notice = bpf_ringbuf_reserve(&notices, sizeof *notice, 0);
    if (!notice) {
        globals.notices_lost++;
        return 0;
    }
    notice->kind = NOTICE_MADE;
    notice->id = cgroup->kn->id;
    notice->row = link_spare(cgroup->kn->id);
    notice->parent_id = parent->kn->id;
    notice->parent_row = parent_row;
    notice->time = bpf_ktime_get_ns();
    if (!HAS(READS_MEMORY) ||
        bpf_probe_read_kernel_str(notice->name, HOOK_NAME_SIZE, cgroup->kn->name) == HOOK_NAME_SIZE)
        notice->name[0] = '\0';
    bpf_ringbuf_submit(notice, 0);
    return 0;
}

SEC("tp_btf/cgroup_rmdir")
int on_rmdir(void **arguments)
{
    struct cgroup *cgroup = arguments[0];

    if (is_ours(cgroup))
        tell(NOTICE_REMOVED, cgroup->kn->id, ROW_NONE);
    return 0;
}

SEC("tp_btf/cgroup_rename")
int on_rename(void **arguments)
{
    if (is_ours(arguments[0]))
        tell(NOTICE_RENAMED, 0, ROW_NONE);
    return 0;
}
