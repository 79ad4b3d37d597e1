/* Whether the patterns select a cgroup, and under which names. */
#pragma once

#include "cgroups/roster.h"
#include "cgroups/tree_node.h"

enum verdict {
    VERDICT_NO,
    VERDICT_YES,   /* and its names are set */
    VERDICT_LATER, /* its name is not known yet, or memory ran out */
};

/* Without a roster no file is read. After a yes or no the answer stays, and costs nothing. */
enum verdict select_decide(struct cgroup_tree *tree, struct tree_node *node, struct roster *roster,
                           uint64_t now);

/* Frees its names. */
void select_forget(struct tree_node *node);
