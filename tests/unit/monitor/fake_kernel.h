/* A kernel behind the system-call seam, on a mock machine, whose counters tests move by hand. */
#pragma once

#include "monitor/monitor.h"
#include "unit.h"

#define FAKE_EVENTS 4096
#define FAKE_RAW_TYPE 4    /* the core PMU */
#define FAKE_SMALL_TYPE 10 /* that of the small cores, where there are two kinds */
#define FAKE_IMC_TYPE 20   /* uncore_imc_0; uncore_imc_1 is the next */

struct fake_event {
    bool open, started, dead;
    struct perf_event_attr attr;
    int cpu, leader;
    ino_t cgroup; /* 0 for the whole host */
    uint64_t value, enabled, running;
    uint64_t enabled_when_read;
};

struct fake {
    struct fake_event events[FAKE_EVENTS];
    unsigned opens, reads, open_now;
    uint64_t now;
    int64_t slept;
    struct cpuset offline;

    unsigned fail_open;  /* the number of the open that fails, from 1 */
    int open_errno;      /* with this; every open does if `fail_open` is 0 */
    bool pmu_held;       /* by another program, so that hardware events do not open */
    uint64_t read_time;  /* that each read takes */
    uint64_t trap_time;  /* that a hardware counter adds to it */
    int spinning_on;     /* a CPU whose clocks all follow `now`, or -1 */
    int read_fails_on;   /* a CPU, or -1 */
    ssize_t read_result; /* what reading a counter there gives */
    unsigned counters;   /* a group with more hardware events opens, and never runs */

    struct perf_calls calls;
    struct options options;
    struct unit_log log;
    struct error error;
    struct monitor *monitor;
    struct frame *frame;
    const struct report *report; /* the frame's */
};

extern struct fake fake;

/* Makes a machine with two sockets, each with half of the CPUs, and an empty cgroup tree. */
void fake_setup(int cpus);
/* The same with four CPUs, of which the last two are small. The PMUs have these names. */
void fake_setup_hybrid(const char *big, const char *small);
void fake_write_pmu(const char *pmu, const char *file, const char *text);
void fake_mkdir(const char *cgroup);
void fake_rmdir(const char *cgroup);

/* Starts a monitor on the direct engine; without a document, for the built-in set. */
int fake_try_start(const char *document);
void fake_start(const char *document);

/* Frees the monitor, and checks that it closed everything. */
void fake_stop(void);

/* Advances the counters with this config word in a cgroup, or with "/" the host's. */
void fake_count(const char *cgroup, int cpu, uint64_t config, uint64_t value, uint64_t enabled,
                uint64_t running);

/* Kills a CPU's events as the kernel does, and leaves it offline or not. */
void fake_unplug(int cpu);
void fake_plug(int cpu);

/* Ends an interval of this length. */
void fake_read(double seconds);

/* From the last report; NULL if it was not sent. */
const struct sample *fake_sample(enum sample_kind kind, const char *instance, const char *name);
const struct report_row *fake_row(const char *instance);

/* These fail the test if the value was not sent. */
uint64_t fake_total(enum sample_kind kind, const char *instance, const char *name);
double fake_gauge(enum sample_kind kind, const char *instance, const char *name);

#define fake_health(name) fake_gauge(SAMPLE_HEALTH, "", name)

/* The test cases of this program. */
TCase *scaling_tests(void);
TCase *failure_tests(void);
TCase *series_tests(void);
TCase *slow_read_tests(void);
TCase *uncore_tests(void);
TCase *blame_tests(void);
TCase *configuration_tests(void);

#define CYCLES PERF_COUNT_HW_CPU_CYCLES
#define INSTRUCTIONS PERF_COUNT_HW_INSTRUCTIONS
#define CYCLES_ALONE "{\"core\": {\"events\": [\"cycles\"]}}"
#define CYCLES_AND_IPC                                                                             \
    "{\"core\": {\"events\": [[\"cycles\", \"instructions\"]]}, \"metrics\": [\"ipc\"]}"
