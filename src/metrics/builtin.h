/* The metrics that need no table. Their formulas name events alone. */
#pragma once

#include "metrics/definition.h"

/* Returns 0 or -ENOMEM. */
int builtin_add(struct definitions *list);
