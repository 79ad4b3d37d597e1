/* What the commands print with: colour, JSON lines and tables. */
#pragma once

#include <libsmartcols.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/json_put.h"

enum style {
    STYLE_PLAIN, /* ends any other */
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_ERROR,
};

/* Only a terminal does, and not with NO_COLOR set. */
bool output_has_colour(FILE *stream);

/* The columns of the terminal that stdout is; otherwise more than any line takes. */
int output_width(void);

/* The escape sequence, or "" where there is no colour. */
const char *output_style(FILE *stream, enum style style);

/* Flushes stdout. Returns 0, or the errno of the first write that failed. */
int output_flush(void);

/* Prints what json_put() has built as one line, and releases it. Returns 0 or -ENOMEM. */
int output_json(struct json_object *object);

/* The same for {"KEY": name, "error": message}. */
int output_json_error(const char *key, const char *name, const struct error *error);

struct table_column {
    const char *title;
    int flags; /* SCOLS_FL_RIGHT or SCOLS_FL_TRUNC; SCOLS_FL_WRAP can loop for ever on a name */
};

DEFINE_AUTO(struct libscols_table, scols_unref_table)

/* A table for stdout, to print with scols_print_table(). NULL when out of memory. */
struct libscols_table *table_new(const struct table_column *columns, size_t count);

/* Adds a row of one text for each column, made plain; NULL is an empty cell.
 * Returns 0 or -ENOMEM. */
int table_add(struct libscols_table *table, enum style style, const char *const *cells);
