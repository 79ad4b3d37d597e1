/* A metrics file: `name = expression;` statements. */
#pragma once

#include "metrics/definition.h"

#define METRICS_FILE_MAX_SIZE (4 << 20)

/* Adds a definition for each statement, without parsing its expression. They borrow `path` and
 * `text`. */
int statements_read(struct definitions *list, const char *path, const char *text, size_t size,
                    struct error *error);
