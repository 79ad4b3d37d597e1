/* Finds the cgroup hierarchy that has the perf_event controller. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct hierarchy {
    char path[PATH_MAX];
    int version;
    uint64_t root_id;
    bool partial; /* the mount shows only a part of the host's tree */
};

int hierarchy_find(struct hierarchy *hierarchy, const char *root, struct error *error);
