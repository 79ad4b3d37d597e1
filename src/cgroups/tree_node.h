/* The inside of the tree, for this folder alone. */
#pragma once

#include <uthash.h>

#include "cgroups/finder.h"
#include "cgroups/path_kind.h"
#include "cgroups/pattern.h"
#include "cgroups/tree.h"

/* Before any time that a caller gives, and far enough for any MinAge. */
#define LONG_AGO (INT64_MIN / 2)

struct tree_node {
    struct cgroup cgroup;
    UT_hash_handle hh; /* by id */
    struct tree_node *children, *prev_sibling, *next_sibling;
    struct tree_node *prev, *next;         /* in its state's queue */
    struct tree_node *prev_kin, *next_kin; /* among the pods, or the strays */
    int64_t born, found, name_deadline;
    struct path_kind form;
    struct name_search *search;
    struct container_answer answer; /* the search's latest */
    bool matched : 1;               /* the next two are set */
    bool by_path : 1;               /* a pattern over paths selects it */
    bool by_path_if_minor : 1;
    bool insisted : 1;
    bool answered : 1;
    bool decided : 1;     /* its identity and sums are set */
    bool awaits_sums : 1; /* a pod without a name, whose work is kept for the sums that it may join
                           */
    bool unnamed : 1;     /* as in the census */
    bool unlisted : 1;    /* it has children that cannot be listed, or whose paths are too long */
    bool counted : 1;     /* the listener has taken it */
    bool announced : 1;   /* and has been told who it is */
    bool removed : 1;     /* and is kept until its name comes */
    bool seen : 1;        /* while its parent's folder is compared with the tree */
    char path[];
};

struct cgroup_tree {
    const struct options *options;
    const struct log *log;
    struct cgroup_listener listener;
    struct cgroup_mount mount;
    struct patterns selected, ignored, insisted;
    struct finder *finder;

    struct tree_node *root, *nodes;
    struct tree_node *pods, *strays;
    struct tree_node *queues[CGROUP_STATE_COUNT];
    unsigned lengths[CGROUP_STATE_COUNT];
    unsigned counted, extras; /* the second is part of the first */
    bool counts_all;
    unsigned unnamed, unlisted; /* the nodes with those marks */
    bool has_room;              /* skipped cgroups are worth offering again */
    bool listener_full;         /* it has refused a cgroup for lack of descriptors */
    bool pods_changed;          /* a pod's counting has started or stopped */
    bool stale;                 /* a change was missed */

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
static inline int tree_node_child_path(const struct cgroup_tree *tree, char path[static PATH_MAX],
                                       const struct tree_node *parent, const char *component)
{
    const char *above = parent && tree_node_parent(parent) ? parent->path : "";

    if (strlen(tree->mount.path) + strlen(above) + 1 + strlen(component) >= PATH_MAX)
        return -ENAMETOOLONG;
    stpcpy(stpcpy(stpcpy(path, above), "/"), component);
    return 0;
}

/* Makes a node in CGROUP_FOUND; the root has no parent and the component "". */
int tree_node_add(struct cgroup_tree *tree, struct tree_node **out, uint64_t id,
                  struct tree_node *parent, const char *component, int64_t born);

static inline void tree_node_set_unlisted(struct cgroup_tree *tree, struct tree_node *node,
                                          bool unlisted)
{
    tree->unlisted += unlisted - node->unlisted;
    node->unlisted = unlisted;
}

/* Removes its descendants too, and tells the listener. */
void tree_node_remove(struct cgroup_tree *tree, struct tree_node *node, uint64_t now);

/* A path from the mount as one from our own root; it fits for every node. */
static inline void tree_locate(const struct cgroup_tree *tree, char full[static PATH_MAX],
                               const char *path)
{
    stpcpy(stpcpy(full, tree->mount.path), path[1] ? path : "");
}
