/* The host's cgroups, known by id: which of them get series, and under what names.
 * Not thread-safe. Times are monotonic nanoseconds. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "config/options.h"

struct cgroup_tree;

/* The public part of a cgroup. */
struct cgroup {
    uint64_t id;           /* the kernel's, which is the folder's inode number */
    struct cgroup *parent; /* NULL for the root */
    const char *path;      /* from the mount: "/", "/a/b". Any bytes: never print it as it is. */
    /* Set before `named`, and fixed until `dropped`. At least one of the first two is set. */
    const char *name;     /* its own series, or NULL */
    const char *sum_name; /* a series that it shares with others (a pod's namespace), or NULL */
    const char *title;    /* `name` for people, as plain text: "/a/b.service", "docker/web" */
    void *user;           /* the listener's; starts as NULL */
};

/* Its nearest ancestor that the listener has given a `user`, or NULL. */
static inline const struct cgroup *cgroup_used_above(const struct cgroup *cgroup)
{
    do
        cgroup = cgroup->parent;
    while (cgroup && !cgroup->user);
    return cgroup;
}

/* A cgroup is `wanted`, then perhaps `named`, then `dropped`; the root is wanted first, always,
 * and is named unless it is ignored. Two living cgroups can have one name, as when a container
 * restarts, but then neither is inside the other. */
struct cgroup_listener {
    /* Start counting: it is selected, or may be once it is old enough or its name is known.
     * A negative errno makes it a skipped cgroup, which is offered again when one is dropped. */
    int (*wanted)(void *context, struct cgroup *cgroup);
    /* It gets series. After a negative errno this is tried again at the next update. */
    int (*named)(void *context, struct cgroup *cgroup);
    /* It was removed, after its children, or turned out not to be selected. It and its
     * ancestors are valid during the call. */
    void (*dropped)(void *context, struct cgroup *cgroup);
    void *context;
};

/* The hierarchy that has the perf_event controller. */
struct cgroup_mount {
    const char *path; /* with HostRoot */
    int version;      /* 1 or 2 */
};

struct cgroup_census {
    unsigned named;   /* have series */
    unsigned skipped; /* selected, but past MaxCgroups or refused by the listener */
    unsigned unnamed; /* containers that go by their id */
};

/* Finds the mount and checks the patterns; the tree is empty until the first scan.
 * `options` and `log` outlive it. */
int cgroup_tree_new(struct cgroup_tree **out, const struct options *options,
                    const struct cgroup_listener *listener, const struct log *log,
                    struct error *error);
/* Does not call the listener. */
void cgroup_tree_free(struct cgroup_tree *tree);
DEFINE_AUTO(struct cgroup_tree, cgroup_tree_free)

const struct cgroup_mount *cgroup_tree_mount(const struct cgroup_tree *tree);
struct cgroup_census cgroup_tree_census(const struct cgroup_tree *tree);
/* The `index`th Cgroup pattern that has matched nothing so far, or NULL. */
const char *cgroup_tree_unmatched(const struct cgroup_tree *tree, size_t index);

/* Walks the mount and brings the tree in line with it. Shallower cgroups are wanted first, and
 * all that can be are named before it returns. */
int cgroup_tree_scan(struct cgroup_tree *tree, uint64_t now, struct error *error);

/* Call before the first scan to have the tree follow changes itself, through inotify. Where
 * that fails, it says so once and scans at each update. */
void cgroup_tree_watch(struct cgroup_tree *tree);
/* Readable when cgroup_tree_notice() has work; -1 if the tree does not watch. */
int cgroup_tree_fd(const struct cgroup_tree *tree);
void cgroup_tree_notice(struct cgroup_tree *tree, uint64_t now);

/* Changes that someone else saw; they walk no cgroup. The first gives the cgroup, also if it was
 * known; NULL if its parent is not, or memory ran out (the next update then scans). */
struct cgroup *cgroup_tree_add(struct cgroup_tree *tree, uint64_t id, uint64_t parent_id,
                               const char *component, uint64_t now);
void cgroup_tree_remove(struct cgroup_tree *tree, uint64_t id, uint64_t now);

/* Once an interval, before counts are read: names the cgroups that have become ready, and offers
 * skipped ones again. Only here and in a scan is `named` called, so a cgroup that dies between
 * two updates gets no series. The exception is a pod, which as it is removed is named with its
 * `sum_name` alone. Costs nothing for cgroups that are settled. */
void cgroup_tree_update(struct cgroup_tree *tree, uint64_t now);

/* An O_CLOEXEC descriptor of its folder, or a negative errno: -ENOENT also if the path now leads
 * to another cgroup. */
int cgroup_tree_open(const struct cgroup_tree *tree, const struct cgroup *cgroup);
