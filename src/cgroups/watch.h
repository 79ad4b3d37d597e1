/* Follows the mount's folders through inotify. These do nothing in a tree that does not watch. */
#pragma once

#include "cgroups/node.h"

/* It may be watched already. */
int watch_add(struct cgroup_tree *tree, struct node *node);
void watch_remove(struct cgroup_tree *tree, const struct node *node);
void watch_close(struct cgroup_tree *tree);
