/* The inside of the tree, for this folder alone. */
#pragma once

#include <uthash.h>

#include "cgroups/mount.h"
#include "cgroups/pattern.h"
#include "cgroups/shape.h"
#include "cgroups/tree.h"

enum state {
    STATE_FOUND,   /* by a walk that has not ended */
    STATE_SKIPPED, /* waits for room */
    STATE_WAITING, /* wanted, and waits for its age or name */
    STATE_NAMED,
    STATE_PASSED, /* not selected */
};

/* Nodes in the first states are also in a queue for that state. */
#define QUEUE_COUNT STATE_NAMED

/* Before any time that a caller gives, and far enough for any MinAge. */
#define LONG_AGO (INT64_MIN / 2)

struct tree_node {
    struct cgroup cgroup;
    UT_hash_handle hh; /* by id */
    struct tree_node *children, *prev_sibling, *next_sibling;
    struct tree_node *prev, *next; /* in its queue */
    int64_t born;
    struct shape shape;
    uint8_t state;
    bool decided : 1; /* its names are final */
    bool by_id : 1;   /* a container whose name was not found */
    bool seen : 1;    /* while its parent's folder is compared with the tree */
    char path[];
};

struct cgroup_tree {
    const struct options *options;
    const struct log *log;
    struct cgroup_listener listener;
    struct hierarchy hierarchy;
    struct cgroup_mount mount;
    struct patterns selected, ignored;

    struct tree_node *root, *nodes;
    struct tree_node *queues[QUEUE_COUNT];
    struct cgroup_census census;
    unsigned waiting;
    bool has_room; /* skipped cgroups are worth offering again */
    bool stale;    /* a change was missed */

    int inotify;
    bool polling; /* inotify failed */
    struct watch *watches_by_number, *watches_by_path;

    struct {
        bool full, deep, walk, unnamed;
    } warned;
};

static inline struct tree_node *tree_node_parent(const struct tree_node *node)
{
    return (struct tree_node *)node->cgroup.parent;
}

static inline const char *tree_node_component(const struct tree_node *node)
{
    return strrchr(node->path, '/') + 1;
}

struct tree_node *tree_node_find(const struct cgroup_tree *tree, uint64_t id);

/* The path that a child would have. -ENAMETOOLONG if it could not be opened. */
int tree_node_child_path(const struct cgroup_tree *tree, char path[static PATH_MAX],
                         const struct tree_node *parent, const char *component);

/* Makes a node in STATE_FOUND; the root has no parent and the component "". */
int tree_node_add(struct cgroup_tree *tree, struct tree_node **out, uint64_t id,
                  struct tree_node *parent, const char *component, int64_t born);

/* Removes its descendants too, and tells the listener. */
void tree_node_remove(struct cgroup_tree *tree, struct tree_node *node);

/* A path from the mount as one from our own root; it fits for every node. */
void tree_locate(const struct cgroup_tree *tree, char full[static PATH_MAX], const char *path);
