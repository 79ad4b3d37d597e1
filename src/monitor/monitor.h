/* Counts what a plan asks for in every selected cgroup. Call it from one thread at a time; it
 * has a thread of its own, with all signals blocked, that follows the cgroups. */
#pragma once

#include "counters/engine.h"
#include "frames/frame.h"
#include "plan/plan.h"

struct monitor;

/* What a reader of frames needs beyond the options. All zeros asks for the series alone. */
struct monitor_request {
    /* Frames have all that the judge needs, of every cgroup, as far as the engine can give it. The
     * series stay as they are. */
    bool judges;
    bool judges_with_waits; /* the same, but only if wait-time is counted */
    bool lists_all;         /* frames also have the cgroups that did nothing */
    bool explains_gaps;     /* events that are left out are no cause for a warning */
    bool warns_of_unmatched;
    /* Patterns that select cgroups whatever Cgroup, IgnoreCgroup and MaxCgroups say. */
    struct strings insisted;
};

/* Loads the machine, makes the plan by trial runs, and starts counting. `options`, `log` and what
 * the request points at outlive the monitor. It is an error if nothing is left to count. */
int monitor_open(struct monitor **monitor, const struct options *options,
                 struct monitor_request request, const struct log *log, struct error *error);

/* The same for a machine of the caller's, which it takes over even if it fails. */
int monitor_start(struct monitor **started, struct machine *machine, const struct options *options,
                  struct monitor_request request, const struct log *log, struct error *error);

void monitor_free(struct monitor *monitor);
DEFINE_AUTO(struct monitor, monitor_free)

/* Each of these three frees the frame at `*frame`, if any, and puts a new one there. It covers the
 * time since the one before, and its report must not be read once the monitor is gone. They fail
 * only for lack of memory, and then no series loses a count. */

/* What to send at once after opening: every count at 0, stamped when counting began, and the
 * health. If this is not called, the first read's rows have a `start_time` instead. */
int monitor_begin(struct monitor *monitor, struct frame **frame, struct error *error);

/* Ends an interval, and so has a report. In that, sockets follow cgroups, which are in the order
 * they got their names; the health is last. */
int monitor_read(struct monitor *monitor, struct frame **frame, struct error *error);

/* Within an interval, and at a cost that follows only the cgroups that ran. It spares isolated
 * CPUs, whose work is in the frame that ends the interval. */
int monitor_sample(struct monitor *monitor, struct frame **frame, struct error *error);

struct monitor_status {
    const struct machine *machine;
    const struct plan *plan;
    const struct cgroup_tree *tree; /* only for what never changes, such as its mount */
    const char *engine;             /* "bpf" or "direct" */
    const char *fallback;           /* why "auto" did not take bpf, else NULL */
    bool judges;                    /* as the request asks, and the plan allows */
    size_t descriptors;             /* counters that are open */
    const double *running;          /* each group's percent counted in the last interval */
    struct engine_costs costs;      /* of the last interval; zeros on direct */
};

struct monitor_status monitor_status(struct monitor *monitor);
