/* All that differs between the kernels on which the hook runs. The BPF programs include this too.
 *
 * A kernel has a trait if its BTF has all that the trait's row lists: "STRUCT.FIELD", or the name
 * of a struct, typedef or function. The words before those name it for users. A field inside a
 * union does not count. */
#pragma once

/* clang-format off */
#define KERNEL_TRAITS(X)                                                                           \
    X(LOOPS, "Linux 5.17", "bpf_loop")                                                             \
    X(DELAYS, "CONFIG_SCHED_INFO",                                                                 \
      "sched_info.run_delay", "sched_info.pcount", "sched_info.last_arrival",                      \
      "sched_info.last_queued")                                                                    \
    X(QUEUES, "CONFIG_FAIR_GROUP_SCHED", "sched_entity.cfs_rq", "cfs_rq.rq", "rq.cfs_tasks")       \
    /* CPU quotas. Without QUOTA_CLOCK they cannot be seen, and so QUEUES is taken away. */        \
    X(QUOTAS, "CONFIG_CFS_BANDWIDTH", "cfs_rq.throttle_count")                                     \
    X(QUOTA_CLOCK, "Linux 5.19", "cfs_rq.throttled_clock_pelt_time")                               \
    /* A queue's time throttled is also kept in wall time. */                                      \
    X(WALL_QUOTA_CLOCK, "Linux 6.5", "cfs_rq.throttled_clock_self_time")                           \
    /* Each task is throttled by itself, as it returns to user space. */                           \
    X(TASK_THROTTLING, "Linux 6.18", "task_struct.throttled")                                      \
    /* A task can stay in the queue for a while after it has fallen asleep. */                     \
    X(DELAYED_DEQUEUE, "Linux 6.12", "sched_entity.sched_delayed")                                 \
    X(CORE_SCHEDULING, "CONFIG_SCHED_CORE", "rq.core_enabled")                                     \
    X(SCHED_EXT, "CONFIG_SCHED_CLASS_EXT", "task_struct.scx")                                      \
    X(PROXY_EXECUTION, "CONFIG_SCHED_PROXY_EXEC", "rq.donor", "task_struct.blocked_on")            \
    /* The scheduler leaves what the hypervisor steals out of run-time. */                         \
    X(STEAL_CLOCK, "CONFIG_PARAVIRT_TIME_ACCOUNTING", "rq.prev_steal_time_rq")                     \
    /* And what interrupts take, unless that was turned off at boot. */                            \
    X(IRQ_CLOCK, "CONFIG_IRQ_TIME_ACCOUNTING", "rq.prev_irq_time")                                 \
    X(PRESSURE, "CONFIG_PSI", "task_struct.in_memstall")                                           \
    X(RECLAIM_TRACEPOINTS, "the tracepoints of vmscan", "btf_trace_mm_vmscan_direct_reclaim_end")  \
    /* Its BTF also has to say where they are. */                                                  \
    X(CPU_STATISTICS, "BTF for its per-CPU variables", "kernel_cpustat.cpustat")                   \
    X(BLOCK, "the block layer's tracepoints",                                                      \
      "btf_trace_block_getrq", "btf_trace_block_bio_frontmerge", "btf_trace_block_rq_complete",    \
      "gendisk.diskseq")                                                                           \
    X(QUEUE_FEATURES, "Linux 6.11", "queue_limits.features")                                       \
    X(BIO_CGROUPS, "CONFIG_BLK_CGROUP", "bio.bi_blkg")                                             \
    X(PAGE_CGROUPS, "CONFIG_MEMCG", "page.memcg_data", "mem_cgroup.css")                           \
    /* A page names its memory cgroup by way of an obj_cgroup. */                                  \
    X(PAGE_OBJCG, "Linux 7.1", "obj_cgroup.is_root")                                               \
    /* A hash map can grow in any context, even under a run queue's lock on PREEMPT_RT. */         \
    X(SAFE_ALLOCATOR, "Linux 6.1", "bpf_mem_cache")                                                \
    /* It takes the build of the hook with HOOK_CASTS. */                                          \
    X(CASTS, "Linux 6.2", "bpf_rdonly_cast")                                                       \
    /* Helpers that a lockdown or a faulty backport can take away. They are tried, too. */         \
    X(READS_TIMES, "bpf_perf_event_read_value", "bpf_perf_event_value")                            \
    X(READS_MEMORY, "bpf_probe_read_kernel", "bpf_probe_read_kernel")
/* clang-format on */

enum kernel_trait {
#define KERNEL_TRAIT_NAME(name, ...) TRAIT_##name,
    KERNEL_TRAITS(KERNEL_TRAIT_NAME) TRAIT_COUNT,
};

/* How a message on a missing trait starts. */
#define KERNEL_LACKS "this kernel lacks "

/* A trait's bit in a set of them. */
#define TRAIT(name) (1ULL << TRAIT_##name)
