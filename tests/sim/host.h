/* A simulated host, which knows the exact answer, under the real monitor.
 *
 * A scene says what happens and when: there is no policy of scheduling, as the hook must be right
 * under any. Cgroups, quotas and tasks are known by their numbers. The cpu controller has a
 * hierarchy of its own, as on cgroup v1, whose members are called groups here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "events/numbers.h"

#define SIM_CPUS 4
#define SIM_CGROUPS 1024
#define SIM_GROUPS 8
#define SIM_TASKS 24000
#define SIM_IDLE (-1) /* in place of a task */

/* What a kernel does, beyond what its traits say. */
struct sim_model {
    const char *name;
    uint64_t traits;
    unsigned pelt_scale; /* of the PELT clock while a CPU is busy, in 1024ths; 0 is 1024 */
    bool times_sleepers; /* starts the clock of a wait as it moves a task that is delayed */
    bool drops_switches; /* leaves one in 50 unreported */
    bool storage_fails;  /* every other task cannot be added to the table at first */
    bool hides_tasks;    /* from the survey, as a PID namespace does */
};

enum {
    LINUX_6_1,
    LINUX_6_1_SCALED,
    LINUX_6_12,
    LINUX_6_12_SCALED,
    LINUX_7_3,
    LINUX_7_3_STOCK,
    LINUX_DROPS_SWITCHES,
    LINUX_STORAGE_FAILS,
    SIM_MODELS
};

extern const struct sim_model sim_models[SIM_MODELS];

/* What has really happened to a cgroup's own tasks since the monitor started. */
struct sim_truth {
    uint64_t numbers[NUMBER_COUNT], faults, cycles;
    uint64_t behind[SIM_CGROUPS];
    /* Waiting that the kernel's accounts do not tell from a sleep, or have mixed with older waits.
     */
    uint64_t doubtful;
};

/* Starts anew, with only the root cgroup and the root group, both number 0. */
void sim_boot(const struct sim_model *model, int cpus, uint64_t seed, uint64_t root_id);
uint64_t sim_random(uint64_t below);
uint64_t sim_now(void);
uint64_t sim_helper_calls(void);

/* `id` is 0 unless the cgroup is a real folder. */
int sim_mkdir(int parent, const char *name, uint64_t id);
void sim_rmdir(int cgroup);
uint64_t sim_id(int cgroup);
const struct sim_truth *sim_truth(int cgroup);

/* `period` is 0 for a group without a quota. A quota that is used up on a CPU is refilled as a
 * period begins, after that many more. */
int sim_group(int parent, uint64_t period);
void sim_throttle(int group, int cpu, int periods);
void sim_unthrottle(int group, int cpu);

enum sim_state {
    SIM_ASLEEP,
    SIM_DELAYED,
    SIM_WAITING,
    SIM_THROTTLED,
    SIM_RUNNING,
    SIM_DEAD,
};

/* A new task is asleep. */
int sim_fork(int cgroup, int group, int cpu, const char *name);
void sim_set_policy(int task, int priority, int policy);
enum sim_state sim_state(int task);
int sim_cpu(int task);
int sim_current(int cpu);
void sim_wake(int number, int cpu);
/* Its CPU's task is left as `state` says, which is SIM_WAITING for a preemption. */
void sim_switch(int cpu, int task, enum sim_state state);
void sim_migrate(int task, int cpu);
void sim_regroup(int task, int group);
/* Of a task that is asleep, or that runs and moves itself. */
void sim_move(int number, int cgroup);
void sim_fault(int cpu, uint64_t count);
void sim_pass(uint64_t time);

enum sim_site {
    SITE_NONE,
    SITE_READ,
    SITE_JOURNAL,
    SITE_SWAP,
    SITE_LOCK,
    SITE_FUSE,
    SITE_COUNT,
    SITE_SHORTAGE, /* not chosen: where a task that reclaims sleeps if it has no other */
    SITE_SERVER,   /* not chosen: a wait for a FUSE server that can be interrupted */
};

/* The running task's next sleep is a stall there. If it is preempted first, the kernel does not
 * time that wait. */
void sim_stall(int task, enum sim_site site);
void sim_set_reclaiming(int task, bool reclaims);
void sim_freeze(int task);
void sim_reclaim(int cpu, bool begins);
/* `number` is that of interrupts or steal, which has taken some of the time that has just passed.
 */
void sim_take(int cpu, enum hook_number number, uint64_t time);

/* A read of the hardware counter takes this long. */
#define SIM_READ_TIME 1000
void sim_share_pmu(bool is_shared);
uint64_t sim_device_reads(void);

void sim_stop_ticks(int cpu);
void sim_enable_core_scheduling(int cpu);
void sim_block_on_mutex(int task, bool is_blocked);
void sim_report_all_switches(void);

/* For the loader and the watch. */
uint64_t sim_traits(void);
int64_t sim_statistics_offset(void);
void sim_attach(void);
void sim_survey(int pid);
void sim_seek_fuse(void);
void sim_interrupt(int cpu);
void sim_detach(void);
