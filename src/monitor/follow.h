/* Passes changes of cgroups on: from the kernel's notices to the tree, which tells the ledger,
 * which tells the engine. */
#pragma once

#include "counters/counters.h"

struct follower {
    struct cgroup_tree *tree;
    struct counters *counters;
    struct engine *engine;
    const struct machine *machine;
    bool scan_due;
};

/* Once the counters are open, and before the tree's first scan. */
void follow_start(const struct follower *follower);

/* Readable when follow_cgroups() has work. */
int follow_fd(const struct follower *follower);

void follow_cgroups(struct follower *follower);

enum collection {
    COLLECT_EARLY,
    COLLECT_SAMPLE, /* spares isolated CPUs */
    COLLECT_INTERVAL,
};

/* Has all growth up to now charged to the cgroups that did it, and gives the time of that. At the
 * end of an interval, new cgroups get their series first. */
uint64_t follow_and_collect(struct follower *follower, enum collection kind);
