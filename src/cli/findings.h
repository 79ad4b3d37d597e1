/* A survey, printed as one screen. */
#pragma once

#include "cli/survey.h"

/* Long lists are cut short unless `all` is set. Returns 0 or -ENOMEM. */
int findings_print(const struct survey *survey, const struct options *options, bool all);
