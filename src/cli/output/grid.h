/* A report for people: a row for each cgroup or socket, a column for each metric and event. */
#pragma once

#include "frames/report.h"
#include "plan/plan.h"

enum grid_format {
    FORMAT_METRIC,
    FORMAT_RATE,    /* a count, per second */
    FORMAT_CLOCK,   /* a count of nanoseconds, as milliseconds per second */
    FORMAT_COUNTED, /* the least share of the time that any of the row was counted */
    FORMAT_LOST,    /* this and the next two are a verdict's */
    FORMAT_CAUSE,   /* the row's `cause`, and no value */
    FORMAT_CULPRIT, /* the row's `culprit`, and no value */
};

#define GRID_SPARE_COLUMNS 4

struct grid_column {
    const char *name; /* of its series */
    const char *title, *unit;
    enum grid_format format;
};

struct grid_row {
    const char *title, *instance;
    const char *part;    /* with PerCPU, the CPU or box; else "" */
    double *values;      /* one for each column; NaN where there is none */
    const char *culprit; /* the title of whom it waited behind most, or NULL */
    size_t source;       /* the index of its row in the report */
    int indent;          /* of its title */
    const char *cause;   /* of its verdict, or NULL */
    size_t rank;         /* of that among the host's: the worst has the highest, and none has 0 */
};

/* Points into the plan and the report. Starts as zeros. */
struct grid {
    const char *subject; /* "cgroup" or "socket" */
    struct grid_column *columns;
    size_t column_count;
    struct grid_row *rows;
    size_t row_count;
};

/* Replaces the grid's content with the sockets or the cgroups, in the order of their titles.
 * Returns 0 or -ENOMEM. */
int grid_fill(struct grid *grid, const struct plan *plan, const struct report *report,
              bool sockets);

/* Adds one of the spare columns, with no values. Returns 0 or -ENOMEM. */
int grid_insert_column(struct grid *grid, size_t at, struct grid_column column);
void grid_clear(struct grid *grid);

/* Orders rows by title, then part. */
int grid_compare_titles(const void *left, const void *right);

/* One line on the interval and the monitor's health. */
void grid_summarise(char *text, size_t size, const struct report *report);
