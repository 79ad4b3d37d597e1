/* Names those to whom a cgroup has lost time, and where its time went. */
#pragma once

#include "frames/frame.h"

/* A culprit that holds less than this share of a victim's loss counts in its parent or sum. */
#define LEAST_CULPRIT_SHARE 0.1

/* What a cause must take to stand out. */
#define LEAST_SHARE 0.2     /* of the time that a cgroup ran, waited or stalled */
#define INTERRUPT_SHARE 0.5 /* of its time on a CPU */

/* Whose doing it was that a culprit held a CPU. The three add up to 1. */
struct culprit_shares {
    double stolen, interrupted, own;
};

/* Takes the numbers of both. What the hypervisor took from a culprit is not its doing, and nor are
 * interrupts that flood its victim too, where they are enough to stand out. */
struct culprit_shares culprit_shares_of(const uint64_t *victim, const uint64_t *culprit);

struct culprit {
    const struct frame_node *node;
    uint64_t time;
    uint64_t own; /* the part of that behind its own tasks; the rest is of small ones inside it */
};

/* Starts as zeros, and can be filled again. `items` is for free(). */
struct culprit_list {
    struct culprit *items;
    size_t count;
};

enum culprit_rule {
    CULPRITS_OF_TOTAL, /* all that the victim holds, behind all that it does not */
    CULPRITS_OF_OWN,   /* its own tasks, behind all others, with each pair's time as it is */
    /* The tasks for which it is the narrowest series, behind selected cgroups or else the root. */
    CULPRITS_OF_SERIES,
};

/* The heaviest first; there are at most eleven, and only the root can hold less than the least
 * share. Their times add up to the victim's loss: the root gets what was not a culprit's own doing.
 * Returns 0 or -ENOMEM. */
int culprits_find(struct culprit_list *list, const struct frame_node *victim, enum blame_kind kind,
                  enum culprit_rule rule);

/* Puts the heaviest `most` details of all that a node holds in `details`, or with `own_only` those
 * of its own tasks. Gives their number, or -ENOMEM. */
int details_find(struct frame_detail *details, size_t most, const struct frame_node *node,
                 enum detail_kind kind, enum hook_number number, bool own_only);
