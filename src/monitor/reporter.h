/* Makes reports from a ledger: totals, metrics, time counted and health. */
#pragma once

#include "monitor/ledger.h"
#include "monitor/report.h"

/* Monotonic times, and what to add to one for the time since 1970. */
struct interval {
    uint64_t start, end, wall_offset;
};

struct reporter;

/* The ledger outlives it. NULL when out of memory. */
struct reporter *reporter_new(const struct ledger *ledger);
void reporter_free(struct reporter *reporter);

/* The report is valid until the next call, and while its series live. An interval of no length
 * gives counts and health alone. NULL when out of memory. */
const struct report *reporter_make(struct reporter *reporter, struct interval interval);

/* Each plan group's percent counted, as of the last report. */
const double *reporter_running(const struct reporter *reporter);
