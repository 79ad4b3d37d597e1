/* Follows the mount's folders through inotify. These do nothing in a tree that does not watch. */
#pragma once

#include "cgroups/tree_node.h"

static inline bool watch_is_on(const struct cgroup_tree *tree)
{
    return tree->inotify >= 0 && !tree->polling;
}

/* It may be watched already. */
int watch_add(struct cgroup_tree *tree, struct tree_node *node);
void watch_remove(struct cgroup_tree *tree, const struct tree_node *node);
void watch_close(struct cgroup_tree *tree);
