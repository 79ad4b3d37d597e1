/* Finds the cgroup hierarchy that has the perf_event controller. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct cgroup_mount {
    char path[PATH_MAX]; /* with HostRoot */
    int version;         /* 1 or 2 */
    uint64_t root_id;
    bool partial; /* the mount shows only a part of the host's tree */
};

int cgroup_mount_find(struct cgroup_mount *found, const char *root, struct error *error);

/* The hierarchy of version 1 that has a controller, or else cgroup2, or else one of version 0. */
int cgroup_mount_of(struct cgroup_mount *found, const char *root, const char *controller,
                    struct error *error);

/* A task's path in the hierarchy of version 1 that has a controller, or with "" in cgroup2. It is
 * for free(), and NULL if there is none. */
char *cgroup_of_task(uint64_t pid, const char *controller);
