/* Finds out whether a group can count by running it for a moment. */
#pragma once

#include "plan/plan.h"

struct trial {
    const struct machine *machine;
    const struct cpuset *allowed; /* the CPUs option */
    const struct log *log;        /* for what may spoil a count that runs; can be NULL */
};

/* A plan_judge's `fits`; the context is a struct trial. */
int trial_fits(void *context, const struct plan_candidate *candidate, struct error *error);
