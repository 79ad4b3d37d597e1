/* One command's counts and metrics, laid out as perf stat does. */
#pragma once

#include <stdio.h>
#include <sys/resource.h>

#include "frames/report.h"
#include "plan/plan.h"

/* What the command's row is called; any other but the health is a socket's. */
#define COMMAND_INSTANCE "command"

/* Prints what grew in the report's interval. `usage` is NULL unless that is the whole run. */
void command_totals_print(FILE *stream, char *const *words, const struct plan *plan,
                          const struct report *report, const struct rusage *usage);
