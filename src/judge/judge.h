/* Turns a frame into causes. A verdict depends on the frame and on the facts alone.
 *
 * To judge a host as time goes by, open its monitor with `judges`, and make one facts reader from
 * options_root() and the tree's mount. Then call judge_host() with each frame. */
#pragma once

#include "judge/facts.h"

/* Why one cgroup lost time. It points into its frame. */
struct verdict {
    const struct frame_node *node;
    const uint64_t *numbers; /* that were judged: the node's `total`, or else its `own` */

    /* Those that stand out come first, in the order in which to tell them. */
    struct cause *causes;
    size_t cause_count, standing_count;
};

void verdict_clear(struct verdict *verdict);

/* Fills a verdict on all that a node holds, or on its own tasks, with every cause to which they
 * lost any time. It needs clearing even after a failure. Returns 0 or -ENOMEM. */
int judge_node(struct verdict *verdict, const struct frame *frame, const struct frame_node *node,
               bool own_only, struct facts_source facts);

/* Starts as zeros, and can be filled again. */
struct verdicts {
    struct verdict *items;
    size_t count;
};

void verdicts_clear(struct verdicts *verdicts);

/* Finds the cgroups in which a cause stands out, the worst first, with those causes only. Each is a
 * container with all that it holds, or another cgroup's own tasks; none is ignored. A cgroup that
 * lost too little costs a few comparisons, and none of its files is read. But with `seeks_frozen`,
 * the freezer of each is. Returns 0 or -ENOMEM. */
int judge_host(struct verdicts *verdicts, const struct frame *frame, struct facts_source facts,
               bool seeks_frozen);
