/* What stands out in a cgroup's counts, beside the causes of lost time. */
#pragma once

#include "cli/why/watch.h"

/* The counts that are no numbers of the hook's. */
enum why_count {
    WHY_FAULTS,
    WHY_MAJOR_FAULTS,
    WHY_CYCLES,
    WHY_INSTRUCTIONS,
    WHY_CACHE_MISSES,
    WHY_COUNTS,
};

extern const char *const why_events[WHY_COUNTS];

/* The weightiest first. A set of them has a bit for each. */
enum why_finding {
    FINDING_WAITING, /* for whatever cause */
    FINDING_UNEXPLAINED,
    FINDING_MAJOR_FAULTS,
    FINDING_FAULTS,
    FINDING_LOW_IPC,
    FINDING_CACHE_MISSES,
    FINDING_COUNT,
};

/* What is to be told of one cgroup. It points into a watch. */
struct why_subject {
    const struct frame *frame;
    const struct frame_node *node;
    bool own_only;             /* it is told of for its own tasks */
    double counts[WHY_COUNTS]; /* NaN if it was not measured */
};

/* After a read. */
struct why_subject why_subject_of(const struct why_watch *watch, const struct frame_node *node,
                                  bool own_only);

const uint64_t *why_numbers(const struct why_subject *subject);
double why_seconds(const struct frame *frame);
unsigned why_findings(const struct why_subject *subject);

/* The nanoseconds of waiting that have no known cause. */
double why_unexplained(const uint64_t *numbers);

/* These are not finite where they were not measured. */
double why_wait_percent(const struct why_subject *subject);
double why_ipc(const struct why_subject *subject);
double why_cache_mpki(const struct why_subject *subject);

/* Starts as zeros; `items` is for free(). */
struct why_list {
    struct why_subject *items;
    size_t count;
};

/* These return 0 or -ENOMEM. */
int why_list_add(struct why_list *list, struct why_subject subject);

/* Adds the cgroups in which a cause stands out, then those with only a finding, and last those that
 * are set to yield. With `selected_only`, each is selected, or is inside one that is. */
int why_list_worst(struct why_list *list, const struct why_watch *watch, bool selected_only);
