/* Names those to whom a cgroup has lost time, and where its time went. */
#pragma once

#include "frames/frame.h"

/* A culprit that holds less than this share of a victim's loss counts in its parent or sum. */
#define LEAST_CULPRIT_SHARE 0.1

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
    CULPRITS_OF_OWN,   /* its own tasks, behind all others */
    /* The tasks for which it is the narrowest series, behind selected cgroups or else the root. */
    CULPRITS_OF_SERIES,
};

/* The heaviest first; there are at most eleven, and only the root can hold less than the least
 * share. Their times add up to the victim's loss. Returns 0 or -ENOMEM. */
int culprits_find(struct culprit_list *list, const struct frame_node *victim, enum blame_kind kind,
                  enum culprit_rule rule);

/* Puts the heaviest `most` details of all that a node holds in `details`, or with `own_only` those
 * of its own tasks. Gives their number, or -ENOMEM. */
int details_find(struct frame_detail *details, size_t most, const struct frame_node *node,
                 enum detail_kind kind, enum hook_number number, bool own_only);
