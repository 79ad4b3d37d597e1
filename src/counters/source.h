/* The kinds of input. Everything that differs between them is behind these calls. */
#pragma once

#include "counters/hook/shared.h"
#include "plan/plan.h"

/* Where to count: on a CPU, for a cgroup's folder or, with -1, for everything. */
struct group_place {
    int cgroup_fd, cpu;
    bool stopped; /* it is not started, and so is read without interrupting its CPU */
};

/* As read() gives it for a group of perf counters. */
struct group_reading {
    uint64_t count, enabled, running;
    uint64_t values[PLAN_MAX_GROUP_SIZE];
};

/* Finds out whether groups can count, by running each for a moment. */
struct trial {
    const struct machine *machine;
    const struct cpuset *allowed; /* the CPUs option */
    const struct log *log;        /* for what may spoil a count that runs; can be NULL */
    /* Removing a tracepoint takes the kernel tens of milliseconds, in which no other can be opened.
     * With these calls, which outlive the machine, those of the trials stay until trial_clear(). */
    const struct perf_calls *calls;
    int *kept;
    size_t kept_count;
    bool is_direct; /* the engine that will count */
};

/* A plan_judge's `fits`; the context is a struct trial. */
int trial_fits(void *context, const struct plan_group *group, struct error *error);
/* A plan_judge's `slow_read`. */
uint64_t trial_slow_read(void *context);
void trial_clear(struct trial *trial);
#define AUTO_TRIAL __attribute__((cleanup(trial_clear)))

struct source_ops {
    /* What it opens counts a cgroup on all CPUs, since the cgroup's birth. */
    bool is_per_cgroup;

    int (*try)(struct trial *trial, const struct plan_group *group, struct error *error);

    /* Opens all members or none: `fds` has one for each, and holds -1 after a failure. The message
     * names the event, the CPU and the remedy. */
    int (*open)(const struct machine *machine, const struct plan_group *group,
                struct group_place place, int *fds, struct error *error);
    /* `is_last` says that the CPU has been offline. Returns 0; -EBUSY for a pinned group that lost
     * the PMU; -ENODEV for one whose CPU went offline; or the errno of the read. */
    int (*read)(const struct machine *machine, const struct plan_group *group, const int *fds,
                bool is_last, struct group_reading *reading);
    /* Leaves -1 in `fds`, and skips those that hold it already. */
    void (*close)(const struct machine *machine, const struct plan_group *group, int *fds);

    /* How the hook comes by a counter's value: an enum hook_number if it keeps that itself, or else
     * an enum reader_kind. */
    int (*hook_reader)(const struct plan_group *group, const struct plan_counter *counter);
};

extern const struct source_ops perf_source, scheduler_source;

const struct source_ops *source_of(const struct plan_group *group);

/* Whether an open that failed with this errno is worth trying again later. */
static inline bool source_failure_passes(int code)
{
    return code == EBUSY || code == ENODEV || code == EAGAIN || code == EINTR;
}
