/* The few kernel fields that the BPF programs read. libbpf finds their real places at load time,
 * so the build does not depend on the kernel of the build host. A field that only some kernels have
 * is read only under its trait. */
#pragma once

#include <linux/types.h>

#ifdef __bpf__
#define RELOCATED __attribute__((preserve_access_index))
#else
#define RELOCATED
#endif

#define TASK_RUNNING 0
#define TASK_INTERRUPTIBLE 1
#define TASK_UNINTERRUPTIBLE 2
#define TASK_DEAD 0x80
#define TASK_FROZEN 0x8000
#define PF_MEMALLOC 0x800
#define PF_KTHREAD 0x200000
#define CPUTIME_SOFTIRQ 3
#define CPUTIME_IRQ 4
#define CPUTIME_STEAL 7
#define TASK_ON_RQ_MIGRATING 2
#define FIRST_FAIR_PRIORITY 100
#define POLICY_IDLE 5

enum cgroup_subsys_id {
    perf_event_cgrp_id,
};

struct list_head {
    struct list_head *next, *prev;
} RELOCATED;

struct kernfs_node {
    const char *name;
    __u64 id;
} RELOCATED;

struct cgroup_root {
    unsigned int subsys_mask;
    int hierarchy_id;
} RELOCATED;

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    struct cgroup_root *root;
    int level;
    struct list_head cset_links;
} RELOCATED;

struct css_set {
    struct cgroup_subsys_state *subsys[1];
    struct cgroup *dfl_cgrp;
} RELOCATED;

struct signal_struct {
    int nr_threads;
} RELOCATED;

struct rq {
    unsigned int nr_running, core_enabled;
    int cpu;
    __u64 clock, clock_task, clock_pelt, prev_irq_time;
    unsigned long lost_idle_time;
    struct list_head cfs_tasks;
    struct rt_rq {
        struct rt_prio_array {
            struct list_head queue[FIRST_FAIR_PRIORITY];
        } RELOCATED active;
        unsigned int rt_nr_running;
    } RELOCATED rt;
} RELOCATED;

struct kernel_cpustat {
    __u64 cpustat[10];
} RELOCATED;

struct task_group {
    struct cfs_bandwidth {
        __s64 period;
        struct hrtimer {
            __s64 _softexpires; /* NOLINT(*-reserved-identifier,cert-dcl*) */
        } RELOCATED period_timer;
    } RELOCATED cfs_bandwidth;
} RELOCATED;

struct cfs_rq {
    struct rq *rq;
    struct task_group *tg;
    int runtime_enabled, throttle_count;
    __u64 throttled_clock, throttled_clock_pelt, throttled_clock_pelt_time;
    __u64 throttled_clock_self, throttled_clock_self_time;
} RELOCATED;

struct sched_entity {
    struct list_head group_node;
    __u64 exec_start, sum_exec_runtime, nr_migrations;
    struct sched_entity *parent;
    struct cfs_rq *cfs_rq;
    unsigned char sched_delayed;
} RELOCATED;

struct sched_info {
    unsigned long pcount;
    unsigned long long run_delay, last_arrival, last_queued;
} RELOCATED;

struct task_struct {
    unsigned int __state; /* NOLINT(*-reserved-identifier,cert-dcl*) */
    /* Ints or bytes. libbpf narrows a load only if it is unsigned, and never one of PEEK(). */
    unsigned int on_cpu, on_rq;
    unsigned int flags, wake_cpu, policy;
    unsigned int sched_contributes_to_load : 1, in_iowait : 1, in_memstall : 1;
    int pid, tgid, prio;
    unsigned long min_flt, maj_flt, nvcsw, nivcsw;
    __u64 start_time;
    struct sched_entity se;
    struct sched_rt_entity {
        struct list_head run_list;
    } RELOCATED rt;
    struct sched_info sched_info;
    _Bool throttled;
    void *blocked_on;
    struct css_set *cgroups;
    struct signal_struct *signal;
    struct task_struct *group_leader;
    char comm[16];
} RELOCATED;

struct bpf_iter__task {
    struct task_struct *task;
} RELOCATED;

struct perf_event {
    struct {
        long value;
    } count;
} RELOCATED;

struct bpf_event_entry {
    struct perf_event *event;
} RELOCATED;

struct bpf_array {
    void *ptrs[1];
} RELOCATED;
