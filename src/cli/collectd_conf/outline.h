/* All statements of a collectd.conf and the files that it includes, in the daemon's order. */
#pragma once

#include "cli/collectd_conf/scanner.h"

struct conf_line {
    struct statement statement;
    const char *path;
    size_t inner; /* how many of the lines that follow are inside its block */
};

/* All zeros is the empty one. */
struct outline {
    struct conf_line *lines;
    size_t count;
    struct strings paths; /* that the lines point to */
    bool partial;         /* an Include could not be followed */
};

void outline_clear(struct outline *outline);

/* The lines at the top level, and those directly inside a block. */
#define OUTLINE_FOR_EACH(line, outline)                                                            \
    for (const struct conf_line *line = (outline)->lines;                                          \
         line && line < (outline)->lines + (outline)->count; line += 1 + line->inner)
#define BLOCK_FOR_EACH(line, block)                                                                \
    for (const struct conf_line *line = (block) + 1; line <= (block) + (block)->inner;             \
         line += 1 + line->inner)

/* Its first value, or "". */
const char *line_value(const struct conf_line *line);

/* Whether it has that key and first value, in any case. A `value` of NULL stands for any. */
bool line_says(const struct conf_line *line, const char *key, const char *value);

/* The last line at the top level that says so, or NULL. */
const struct conf_line *outline_find(const struct outline *outline, const char *key,
                                     const char *value);

/* The value of a global option. */
const char *outline_option(const struct outline *outline, const char *key, const char *otherwise);

/* As error_set() with EINVAL, after the line's file and number. */
#define line_error(error, at, ...)                                                                 \
    (error_format(error, EINVAL, __VA_ARGS__),                                                     \
     error_wrap(error, "%s:%u", (at)->path, (at)->statement.line))
