/* The plugin's account of itself. */
#pragma once

#include "frames/report.h"
#include "monitor/ledger.h"

#define HEALTH_SAMPLES 16

/* The arrays have an item for each plan group. */
struct health {
    double *percents;          /* of the last interval that it was counted */
    uint64_t *starved_for;     /* nanoseconds in which it should have run, and has not */
    struct engine_costs costs; /* of the last interval */
    uint64_t cpu_time;         /* of our threads, as of the last report */
    bool has_pmu;
};

/* Returns 0 or -ENOMEM, and needs clearing either way. */
int health_init(struct health *health, const struct plan *plan, const struct machine *machine);
void health_clear(struct health *health);

/* Fills the report's last row, and warns once of a group that does not run. `cpu_time` is that of
 * the monitor's threads so far. */
void health_report(struct health *health, struct ledger *ledger, struct cgroup_census census,
                   double read_seconds, uint64_t cpu_time, struct report *report);
