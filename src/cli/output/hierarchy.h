/* Where a report's rows stand in the cgroup tree. */
#pragma once

#include "frames/report.h"

struct hierarchy_node {
    const struct report_row *row;
    const struct hierarchy_node *parent; /* the nearest row above it, or NULL */
    unsigned depth;                      /* how many rows are above it */
    /* A container or service with no other inside it, or else a cgroup with no row below it.
     * No work is in two leaves. */
    bool leaf;
};

/* A node for each row, in their order, as one block for free(). NULL when out of memory. */
struct hierarchy_node *hierarchy_make(const struct report *report);
