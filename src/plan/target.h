/* The distinct things that can be counted. Names that encode alike share one target. */
#pragma once

#include "base/hash.h"
#include "events/event.h"

struct draft;

struct target {
    char *name; /* of the first event that needed it */
    bool snapshot;
    bool judged;
    int verdict;          /* on counting it alone: 0, -ENOENT or -ENOSPC */
    char *reason;         /* for a verdict that is not 0 */
    struct draft **homes; /* the groups that hold it, oldest first */
    size_t home_count;
    struct target *leader; /* `slots` for a top-down event, else NULL */
    UT_hash_handle hh;

    /* The rest is its identity. The attr is neither pinned nor exclusive, as only groups are. */
    struct event_target on;
    char probe[];
};

/* Finds or adds `event` on one PMU. NULL when out of memory. */
struct target *target_get(struct target **targets, const struct event *event,
                          const struct event_target *on);

/* Whether two targets may be members of one group of the planner's own making. */
bool target_same_site(const struct target *left, const struct target *right);

static inline bool target_is_hardware(const struct target *target)
{
    return target->on.kind != PMU_SOFTWARE;
}

void targets_free(struct target *targets);
