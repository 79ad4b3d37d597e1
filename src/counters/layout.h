/* Where a plan's numbers stand in a row of raw growth: first a slot for each counter, then the
 * time enabled and the time running of each group that can be multiplexed. */
#pragma once

#include "plan/plan.h"

struct layout_group {
    unsigned index;        /* in the plan */
    unsigned first, count; /* the slots of its counters */
    unsigned times;        /* the slot of its time enabled, with running next; 0 if it has none */
};

/* Either the core or the uncore part of a plan. */
struct layout {
    unsigned first_counter; /* the plan's index of the counter in slot 0 */
    unsigned counters, width;
    struct layout_group *groups;
    unsigned group_count;
};

/* Returns 0 or -ENOMEM. */
int layout_init(struct layout *layout, const struct plan *plan, bool uncore);
void layout_clear(struct layout *layout);

/* cpu-clock and task-clock, which also run while a CPU idles. */
static inline bool counter_is_clock(const struct plan_counter *counter)
{
    return counter->attr.type == PERF_TYPE_SOFTWARE &&
           (counter->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
            counter->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}
