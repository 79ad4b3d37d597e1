/* Finds a group for every use that has none, in as few groups as the PMUs take. */
#pragma once

#include "plan/planner.h"

/* Each target must have been judged able to count alone. */
int pack_outputs(struct planner *planner, struct error *error);
