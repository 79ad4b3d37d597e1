/* The values of perf_incident: seconds a second that each series lost in incidents. */
#pragma once

#include "incidents/incident.h"

/* Starts as zeros. */
struct gauges {
    struct gauge *table;
    double seconds; /* that were judged since the last report */
};

/* Both return 0 or -ENOMEM. */
int gauges_add(struct gauges *gauges, const struct frame *frame, const struct verdicts *verdicts);

/* Gives a report that has its time a row for each value. If no frame was added since the last one,
 * as under an interval of less than a second, the values stand. */
int gauges_report(struct gauges *gauges, struct report *report);
void gauges_clear(struct gauges *gauges);
