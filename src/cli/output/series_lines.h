/* A report as CSV or JSON, one line for each series. Made for thousands of lines an interval:
 * there is no printf per line, and nothing to escape, as series names are safe in both. */
#pragma once

#include <stdio.h>

#include "frames/report.h"

#define ROWS_CSV_HEADER "time,plugin,instance,name,value\n"
#define ROWS_NUMBER_SIZE 32

/* Starts as zeros apart from `json` and `labels`; free `text` at the end. */
struct series_lines {
    bool json;
    bool labels; /* in JSON */
    char *text;
    size_t length, room;
};

/* Replaces the text with some tens of kilobytes of the report, from its row `*next` on, and moves
 * that past them. Returns 0 or -ENOMEM. */
int series_lines_format(struct series_lines *rows, const struct report *report, size_t *next);

/* Writes all of the report in such pieces. Returns 0 or -ENOMEM; the stream keeps its errors. */
int series_lines_write(struct series_lines *rows, const struct report *report, FILE *stream);

/* Writes a finite number to 15 digits, in at most ROWS_NUMBER_SIZE bytes; gives its end. */
char *series_lines_put_gauge(char *at, double value);
