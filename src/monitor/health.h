/* The plugin's account of itself. */
#pragma once

#include "frames/report.h"
#include "monitor/ledger.h"

#define HEALTH_SAMPLES 15

/* The arrays have an item for each plan group. */
struct health {
    double *percents;          /* of the last interval that it was counted */
    uint64_t *starved_for;     /* nanoseconds in which it should have run, and has not */
    struct engine_costs costs; /* of the last interval */
    bool has_pmu;
};

/* Returns 0 or -ENOMEM, and needs clearing either way. */
int health_init(struct health *health, const struct plan *plan, const struct machine *machine);
void health_clear(struct health *health);

/* Fills the report's last row, and warns once of a group that does not run. */
void health_report(struct health *health, struct ledger *ledger, struct cgroup_census census,
                   double read_seconds, struct report *report);
