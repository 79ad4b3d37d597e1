/* What one interval shows of a cgroup, and which of that stands out. */
#pragma once

#include "frames/report.h"

/* The events that an answer rests on. */
enum why_count {
    WHY_RAN,
    WHY_WAITED,
    WHY_THROTTLED,
    WHY_SELF,
    WHY_OTHERS,
    WHY_IDLE,
    WHY_CAUSED,
    WHY_WAITS,
    WHY_OVER_1MS,
    WHY_OVER_10MS,
    WHY_OVER_100MS,
    WHY_FAULTS,
    WHY_MAJOR_FAULTS,
    WHY_CYCLES,
    WHY_INSTRUCTIONS,
    WHY_CACHE_MISSES,
    WHY_COUNTS,
};

extern const char *const why_events[WHY_COUNTS];

/* What can stand out, the weightiest first. A set of them has a bit for each. */
enum why_finding {
    FINDING_WAITING,
    FINDING_MAJOR_FAULTS,
    FINDING_FAULTS,
    FINDING_LOW_IPC,
    FINDING_CACHE_MISSES,
    FINDING_COUNT,
};

/* Points into a report. */
struct why_facts {
    const struct identity *identity;
    double seconds;
    double counts[WHY_COUNTS];     /* times are nanoseconds; NaN if it was not measured */
    const struct sample *culprits; /* the heaviest first */
    size_t culprit_count;
};

struct why_facts why_facts_of(const struct report *report, const struct report_row *row);

unsigned why_findings(const struct why_facts *facts);

/* These are not finite where they were not measured. */
double why_wait_percent(const struct why_facts *facts);
double why_ipc(const struct why_facts *facts);
double why_cache_mpki(const struct why_facts *facts);

/* The nanoseconds that it waited behind one of its culprits. */
double why_culprit_time(const struct why_facts *facts, size_t index);

/* Starts as zeros; `items` is for free(). */
struct why_list {
    struct why_facts *items;
    size_t count;
};

/* Adds the cgroups in which something stands out, the worst first. Returns 0 or -ENOMEM. */
int why_list_worst(struct why_list *list, const struct report *report);

/* Adds those that a title, a path or a series name stands for, or else a glob over these or their
 * last part. -ENOENT has a message. */
int why_list_named(struct why_list *list, const struct report *report, const char *name,
                   struct error *error);
