/* The events and machine facts that formulas name: the compiler's host. */
#pragma once

#include "plan/planner.h"

/* An event as a formula names it, on one core type or on all. */
struct input {
    char *key;
    const char *name; /* within the key */
    const struct pmu *core;
    struct uses uses;
    bool elapsed; /* the time stamp counter, taken as the time that has passed */
    int failure;  /* a negative errno if it cannot be counted */
    char *reason;
    unsigned number;
    UT_hash_handle hh;
};

struct compiler_host inputs_host(struct planner *planner);

/* Lists the inputs of a step in the order of its formula, in a new array of borrowed items. */
int inputs_list(struct planner *planner, int step, struct inputs *list);

/* Frees the planner's own. */
void inputs_free(struct planner *planner);

/* The total that `explain` was given for a name, or NULL. */
const double *inputs_total(const struct planner *planner, const char *name, const struct pmu *core);
