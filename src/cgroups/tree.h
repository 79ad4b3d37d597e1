/* The host's cgroups, known by id: which of them get series, and under what names.
 * Not thread-safe. Times are monotonic nanoseconds. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cgroups/identity.h"
#include "cgroups/mount.h"
#include "config/options.h"

struct cgroup_tree;

enum cgroup_state {
    CGROUP_FOUND,   /* by a walk that has not ended */
    CGROUP_PENDING, /* waits for its name */
    CGROUP_SKIPPED, /* waits for room */
    CGROUP_WAITING, /* has its place under MaxCgroups, and waits for its age */
    CGROUP_NAMED,   /* its own series is sent */
    CGROUP_PASSED,  /* has no series of its own */
    CGROUP_STATE_COUNT,
};

/* The public part of a cgroup. Its work is in its own series, its sums, those of its pod, and those
 * of its ancestors. */
struct cgroup {
    uint64_t id;           /* the kernel's, which is the folder's inode number */
    struct cgroup *parent; /* NULL for the root */
    struct cgroup *pod;    /* for a container that is outside its pod's cgroup, else NULL */
    const char *path;      /* from the mount: "/", "/a/b". Any bytes: never print it as it is. */
    struct identity *own;  /* who it is; NULL unless that is known and wanted */
    struct identity *identity;            /* the same if it is selected, and else NULL */
    struct identity *sums[IDENTITY_SUMS]; /* the same for the series that it shares */
    enum cgroup_state state;
    bool is_ignored;
    bool is_extra; /* it is counted only as every cgroup is, and for no series */
    void *user;    /* the listener's; starts as NULL */
};

/* Its nearest ancestor that the listener has given a `user`, or NULL. */
static inline const struct cgroup *cgroup_used_above(const struct cgroup *cgroup)
{
    do
        cgroup = cgroup->parent;
    while (cgroup && !cgroup->user);
    return cgroup;
}

bool cgroup_has_children(const struct cgroup *cgroup);

enum name_standing {
    NAME_NEW,
    NAME_REMEMBERED, /* a cgroup that got no series had it lately, so it need not wait for MinAge */
    NAME_SENT,       /* it has a series, so it waits for neither MinAge nor MaxCgroups */
    NAME_TAKEN,      /* by another identity */
};

/* A cgroup is `wanted`, `named` any number of times, `dropped` and `forgotten`. The root is wanted
 * first, always. Two living cgroups can have one name, as when a container restarts, but then
 * neither is inside the other. The last three calls may be NULL. */
struct cgroup_listener {
    /* Start counting: it is selected, is part of a sum, or may be either once its name is known.
     * A negative errno makes it a skipped cgroup, which is offered again when one is dropped. */
    int (*wanted)(void *context, struct cgroup *cgroup);
    /* Its identity, sums or state has changed. After a negative errno this is tried again at the
     * next update. */
    int (*named)(void *context, struct cgroup *cgroup);
    /* Stop counting: it was removed, after its children, or is not needed. Its ancestors are valid
     * during the call. A container that went before its name came is still named after this. */
    void (*dropped)(void *context, struct cgroup *cgroup);
    void (*forgotten)(void *context, struct cgroup *cgroup);
    /* Some of this pod's work in the current interval is not counted. */
    void (*missed)(void *context, const struct cgroup *pod);
    enum name_standing (*recall)(void *context, const struct identity *identity);
    void *context;
};

struct cgroup_census {
    unsigned named;   /* have series */
    unsigned waiting; /* for MinAge, or for their names */
    unsigned skipped; /* selected, but past MaxCgroups, refused, or with children out of reach */
    unsigned unnamed; /* pods, and containers that may be selected, whose names are overdue */
    uint64_t search_time; /* on a CPU so far, of the threads that look for names */
};

/* Finds the mount and checks the patterns; the tree is empty until the first scan.
 * `options` and `log` outlive it. */
int cgroup_tree_new(struct cgroup_tree **out, const struct options *options,
                    const struct cgroup_listener *listener, const struct log *log,
                    struct error *error);
/* Does not call the listener. */
void cgroup_tree_free(struct cgroup_tree *tree);
DEFINE_AUTO(struct cgroup_tree, cgroup_tree_free)

/* These two come before the first scan. The first has up to EXTRA_CGROUPS more cgroups counted and
 * named, whether they are selected or not. The second selects by more patterns, whatever the
 * options say; `patterns` outlive the tree. */
#define EXTRA_CGROUPS 4096
void cgroup_tree_count_all(struct cgroup_tree *tree);
int cgroup_tree_insist(struct cgroup_tree *tree, const struct strings *patterns,
                       struct error *error);

/* Of the patterns in the options that have matched nothing so far. */
void cgroup_tree_warn_of_unmatched(const struct cgroup_tree *tree);

const struct cgroup_mount *cgroup_tree_mount(const struct cgroup_tree *tree);
struct cgroup_census cgroup_tree_census(const struct cgroup_tree *tree);
/* Whether some Cgroup pattern has matched nothing so far. */
bool cgroup_tree_has_unmatched(const struct cgroup_tree *tree);

/* Walks the mount and brings the tree in line with it. Shallower cgroups are wanted first, and
 * all that can be are named before it returns. The first scan alone waits for containers' names,
 * and gives up on those that stall for half a second. */
int cgroup_tree_scan(struct cgroup_tree *tree, uint64_t now, struct error *error);

/* Call before the first scan to have the tree follow changes itself, through inotify. Where
 * that fails, it says so once and scans at each update. */
void cgroup_tree_watch(struct cgroup_tree *tree);
/* Readable when cgroup_tree_notice() has work; -1 if the tree does not watch. */
int cgroup_tree_fd(const struct cgroup_tree *tree);
void cgroup_tree_notice(struct cgroup_tree *tree, uint64_t now);

/* Changes that someone else saw; they walk no cgroup. The first gives the cgroup, also if it was
 * known; NULL if its parent is not, or memory ran out (the next update then scans). An empty
 * `component` is looked up in the parent's folder. */
struct cgroup *cgroup_tree_add(struct cgroup_tree *tree, uint64_t id, uint64_t parent_id,
                               const char *component, uint64_t now);
void cgroup_tree_remove(struct cgroup_tree *tree, uint64_t id, uint64_t now);

/* Once an interval, before the report: gives series to the cgroups that have become ready, and
 * offers skipped ones again. Only here and in a scan does a new name get a series, so a cgroup that
 * dies between two updates gets none unless its name is known to the listener. */
void cgroup_tree_update(struct cgroup_tree *tree, uint64_t now);

/* An O_CLOEXEC descriptor of its folder, or a negative errno: -ENOENT also if the path now leads
 * to another cgroup. */
int cgroup_tree_open(const struct cgroup_tree *tree, const struct cgroup *cgroup);
