/* Makes reports from a ledger: totals, metrics and time counted. */
#pragma once

#include "frames/report.h"
#include "monitor/ledger.h"

struct report_interval {
    uint64_t start, end;  /* monotonic */
    uint64_t wall_offset; /* what to add to those for the time since 1970 */
    const struct cpuset *cpus;
    bool has_all_sockets;
    const struct frame *frame; /* of all of it, for the culprits; can be NULL */
};

struct reporter;

/* The ledger outlives it. NULL when out of memory. */
struct reporter *reporter_new(const struct ledger *ledger);
void reporter_free(struct reporter *reporter);

/* The report's last row is for the health: it is empty, with room for `health_samples`. An interval
 * of no length gives no metrics. Returns 0 or -ENOMEM. */
int reporter_make(struct reporter *reporter, struct report_interval interval, size_t health_samples,
                  struct report *report);
