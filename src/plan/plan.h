/* A configuration applied to a machine: the groups to open and the outputs to compute. */
#pragma once

#include "base/log.h"
#include "base/text.h"
#include "config/document.h"
#include "events/event.h"
#include "machine/machine.h"

#define PLAN_MAX_GROUP_SIZE 64

/* One member of one group. */
struct plan_counter {
    char *name;                  /* of its event, for messages */
    enum hook_number number;     /* of a scheduler event */
    struct perf_event_attr attr; /* as resolved, with precise_ip cleared */
    char *probe;                 /* what a probe's config1 points at, else NULL */
    unsigned group;
    bool snapshot; /* reads as a level, not as a count */
};

/* cpu-clock and task-clock, which also run while a CPU idles. */
static inline bool counter_is_clock(const struct plan_counter *counter)
{
    return counter->attr.type == PERF_TYPE_SOFTWARE &&
           (counter->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
            counter->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Whether it counts nanoseconds. */
static inline bool counter_is_time(const struct plan_counter *counter)
{
    return number_table[counter->number].is_time || counter_is_clock(counter);
}

/* Whether its value comes from a register of a PMU or an MSR, and not from the kernel's memory. */
static inline bool counter_reads_device(const struct plan_counter *counter)
{
    uint32_t type = counter->attr.type;

    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT && !counter->probe;
}

/* Counters that the kernel schedules together, on one core type or one uncore box. */
struct plan_group {
    enum input_source source;
    const struct pmu *pmu; /* NULL if the machine has none for the leader's type */
    struct cpuset cpus;    /* may hold offline CPUs; the CPUs option is not applied */
    bool uncore;
    bool can_multiplex;                  /* it holds a hardware counter */
    bool can_wait;                       /* for counters that another program holds */
    const struct plan_counter *counters; /* the leader first */
    unsigned count;

    /* The rest is set only in a finished plan. */
    char *name;     /* for messages: "cycles", "{cycles,instructions} on cpu_atom" */
    bool root_only; /* only metrics of SCOPE_ROOT use it: other cgroups need not count it */
    unsigned index; /* among the plan's groups */
    unsigned slot;  /* of its leader, in its row */
    unsigned times; /* the slot of its time enabled, with running next; 0 if it has none */
};

/* Whether it takes turns on a CPU's own PMU. */
static inline bool group_is_on_core(const struct plan_group *group)
{
    return group->can_multiplex && group->pmu && group->pmu->kind == PMU_CORE;
}

/* Whether it may be read in only a sample of the slices. */
static inline bool group_reads_device(const struct plan_group *group)
{
    return group->can_multiplex || counter_reads_device(group->counters);
}

/* What is counted for each cgroup, or for each socket, as a row of numbers: first a slot for each
 * counter, then two for the times of each group that can be multiplexed. */
struct plan_row {
    const struct plan_group *groups;
    const struct plan_counter *counters;
    unsigned group_count, counter_count, width;
    unsigned first_counter; /* the plan's index of the counter in slot 0 */
    /* The slot of the time on a CPU, with the part of it next in which devices were not read.
     * 0 unless cgroups read any. */
    unsigned read_times;
};

#define ROW_FOR_EACH_GROUP(group, row)                                                             \
    for (const struct plan_group *group = (row)->groups;                                           \
         (group) < (row)->groups + (row)->group_count; (group)++)

#define GROUP_FOR_EACH_SLOT(each, group)                                                           \
    for (unsigned each = (group)->slot; (each) < (group)->slot + (group)->count; (each)++)

/* Indexes of counters. */
struct plan_counters {
    unsigned *items;
    size_t count;
};

/* An event that is sent: the sum of its counters, one for each core type or box. With PerCPU, each
 * CPU's or box's share of it is a count too. */
struct plan_count {
    char name[SERIES_NAME_SIZE];
    char *title; /* as typed; NULL for a share */
    struct plan_counters counters;
    double scale;   /* of what is sent; formulas take the counters as they are */
    bool is_sparse; /* a cgroup sends it only once it has grown there */
    size_t part;    /* N + 1 for the share of CPU N, else 0 */
};

struct plan_counts {
    struct plan_count *items; /* ordered by part */
    size_t count;
};

struct plan_metric {
    char name[SERIES_NAME_SIZE];
    char *unit;                  /* NULL if it has none */
    struct plan_counters inputs; /* all that it depends on */
    int step;                    /* of its scope's program */
};

enum plan_scope {
    SCOPE_CGROUP, /* any cgroup but the root */
    SCOPE_ROOT,   /* the host: uncore counters are summed over the sockets */
    SCOPE_SOCKET, /* uncore alone; an event's rate in its unit and a snapshot's level are here */
    SCOPE_COUNT,
};

struct plan_metrics {
    struct plan_metric *items;
    size_t count;
    struct program *program;
};

struct plan {
    struct plan_counter *counters;
    size_t counter_count;
    struct plan_group *groups; /* core groups come first, and so do their counters */
    size_t group_count;
    struct plan_row core, uncore;
    struct plan_counts cgroup_counts, socket_counts;
    struct plan_metrics metrics[SCOPE_COUNT];
    unsigned groups_unsupported; /* dropped with a warning, as the machine lacks an event */
    unsigned groups_failed;      /* dropped with a warning, as they are too large or never run */
    unsigned metrics_dropped;
    int *probed_files; /* descriptors, by which the uprobes name their files */
    size_t probed_file_count;
};

#define PLAN_PMU_BUSY 1
#define PLAN_CROWDED_OUT 2

/* Says whether a group can count. Returns 0; PLAN_PMU_BUSY if it opens while another program holds
 * the PMU, so that there is no telling; PLAN_CROWDED_OUT if it `can_wait`, and opens but does not
 * run; or with a message that names the remedy:
 *   -ENOSPC  its events open, but are too many or never run;
 *   -ENOENT  this machine cannot count one of them;
 *   another code if nothing can be counted, such as -EACCES or -ENOMEM: planning fails. */
struct plan_judge {
    int (*fits)(void *context, const struct plan_group *candidate, struct error *error);
    void *context;
    /* The nanoseconds that a hardware counter takes to read, if that is slow; else 0. Can be NULL.
     */
    uint64_t (*slow_read)(void *context);
    bool explains_gaps; /* the caller says what is left out, so that is no cause for a warning */
};

/* Loads the document, resolves it, and frees all that this took. The plan points into the
 * machine alone. Without a judge, a model of the PMU's counters decides what fits.
 * A plan from which everything was dropped has no groups, and is no error. */
int plan_make(struct plan **plan, const struct machine *machine, const struct options *options,
              const struct plan_judge *judge, const struct log *log, struct error *error);
/* Lays out the rows, from the groups. */
void plan_assign_slots(struct plan *plan);
void plan_free(struct plan *plan);
DEFINE_AUTO(struct plan, plan_free)

/* Computes a scope's metrics for one interval, without allocating; not reentrant.
 * `counts` has each counter's scaled growth, or NaN where that is unknown. `values` gets one
 * number for each metric, after its ScaleUnit; one that is not finite is not to be sent. */
void plan_evaluate(const struct plan_metrics *metrics, const double *counts, double seconds,
                   double *values);
