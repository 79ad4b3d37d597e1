/* What `check` finds out about a configuration: by running it, or on a mock machine by a model. */
#pragma once

#include "base/hash.h"
#include "monitor/monitor.h"

/* A cgroup, or a sum of them, that gets series. */
struct check_name {
    struct identity *identity;
    bool waiting;      /* for MinAge */
    UT_hash_handle hh; /* by the name in series */
};

/* Starts as zeros but for the first three, and needs clearing even after a failure. */
struct check_result {
    const struct options *options;
    bool all;               /* long lists are not cut short */
    bool has_conf;          /* the options are from a collectd.conf */
    struct strings writers; /* in that file; none if it is not the whole configuration */

    struct machine *machine;
    const struct plan *plan;
    const double *running; /* each group's percent of the time */
    bool has_topdown;      /* some group has members that the kernel derives from slots */
    unsigned implausible;  /* core types whose counts cannot be right */

    /* On the running kernel. */
    struct monitor *monitor;
    struct frame *frame;
    const struct report *report; /* the frame's */

    /* On a mock. */
    struct plan *modelled_plan;
    double *modelled_running;

    struct cgroup_tree *tree; /* NULL on a mock that has no cgroups */
    struct check_name *names; /* in the order of their titles */
    bool names_lost;
};

/* `log` outlives the result. */
int check_run(struct check_result *found, const struct log *log, struct error *error);
void check_result_clear(struct check_result *found);
