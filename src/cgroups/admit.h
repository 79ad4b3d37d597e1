/* A cgroup's way to its series: MaxCgroups, MinAge, and the calls to the listener. */
#pragma once

#include "cgroups/roster.h"
#include "cgroups/tree_node.h"

/* Offers the listener the new cgroups that are or may be selected, in the order they were found.
 * Without a roster no file is read. */
void admit_found(struct cgroup_tree *tree, struct roster *roster, uint64_t now);

/* The same with files; then names those that are ready, and fills any room. */
void admit_ready(struct cgroup_tree *tree, uint64_t now);

/* Ends its series, if it has one. */
void admit_remove(struct cgroup_tree *tree, struct tree_node *node);
