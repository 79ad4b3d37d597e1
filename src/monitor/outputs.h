/* The counts that a cgroup or a socket sends: each event, and with PerCPU each of its CPUs or
 * boxes. */
#pragma once

#include "counters/engine.h"
#include "monitor/report.h"

struct output {
    char name[SERIES_NAME_SIZE];
    enum sample_kind kind;
    struct plan_counters counters; /* borrowed from the plan */
    size_t part;                   /* of a series */
};

struct outputs {
    struct output *items; /* ordered by part */
    size_t count;
};

/* Returns 0 or -ENOMEM; `items` is the caller's to free either way. */
int outputs_list(struct outputs *outputs, const struct counting *counting, bool uncore);
