/* Who a cgroup is, and whether the patterns select it: sets its `identity` and `sums`,
 * and then `decided`. What fails for lack of memory is tried again by the next call. */
#pragma once

#include "cgroups/tree_node.h"

/* Decides as far as the path does, and starts the search for a container's name. Once that has
 * taken too long, decides without the name. */
void select_decide(struct cgroup_tree *tree, struct tree_node *node, uint64_t now);

/* The next node that an answer has come for, or NULL. One that went by its id, and now has a name,
 * is no longer `decided`. */
struct tree_node *select_next_answered(struct cgroup_tree *tree);

/* Ends its search, and frees its identities. */
void select_forget(struct cgroup_tree *tree, struct tree_node *node);
