/* The inside of the simulated kernel, which the hook reads as it reads a real one. */
#pragma once

#include <stddef.h>

#include "counters/hook/kernel_types.h"
#include "host.h"

struct sim_cgroup {
    struct cgroup kernel;
    struct kernfs_node node;
    struct css_set set;
    char name[32];
    struct sim_truth truth;
};

struct sim_queue {
    struct cfs_rq kernel;
    struct sched_entity entity; /* its own, in its parent's queue */
    int periods_left;           /* until it is refilled; 0 unless its own quota is used up */
};

struct sim_group {
    struct task_group kernel;
    int parent;
    struct sim_queue queues[SIM_CPUS];
};

struct sim_task {
    struct task_struct kernel;
    enum sim_state state; /* never SIM_THROTTLED */
    int cgroup, group, cpu;
    uint64_t waited; /* in its present wait */
    uint64_t moved_asleep_at;
    bool is_doubtful;
    enum sim_site site, last_site;
    struct sim_task *prev, *next; /* among those that wait or stall */
};

struct sim_cpu {
    struct rq rq;
    struct kernel_cpustat statistics;
    struct sim_task idle, *current;
    uint64_t faults, cycles, time_enabled, time_running;
    bool is_tickless;
};

extern struct sim {
    const struct sim_model *model;
    uint64_t seed, now, helper_calls, device_reads;
    int cpu; /* on which a program runs */
    int cpu_count, cgroup_count, group_count, task_count;
    bool is_attached, reports_all, shares_pmu, is_reading;
    struct sim_task *waiting, *stalled;
    struct sim_cpu cpus[SIM_CPUS];
    struct sim_group groups[SIM_GROUPS];
    struct sim_cgroup cgroups[SIM_CGROUPS];
    struct sim_task tasks[SIM_TASKS];
} sim;

/* Brings a run queue's clocks, and its task's run-time, up to now. */
void sim_update_clock(int cpu);

/* quotas.c */
bool sim_is_throttled(const struct sim_task *task);
/* The task has come into its queue, or is leaving the CPU, and still wants to run. */
void sim_check_quota(struct sim_task *task, bool is_leaving);
uint64_t sim_next_refill(void);
void sim_refill(void);

/* scheduler.c */
void sim_list(struct sim_task *task, bool is_listed);

/* sleeps.c */
struct hook_stack;
void sim_stall_for(struct sim_task *task, uint64_t time);
long sim_copy_stack(const struct task_struct *task, struct hook_stack *stack);
void sim_name_address(char *name, size_t size, uint64_t address);

/* pmu.c */
struct bpf_perf_event_value;
void sim_count_cycles(struct sim_cpu *cpu, uint64_t time);
long sim_read_device(struct bpf_perf_event_value *value);
