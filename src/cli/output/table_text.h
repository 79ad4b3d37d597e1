/* A grid as lines of text that fit a width. */
#pragma once

#include "cli/output/grid.h"

#define TABLE_GAP 2
#define TABLE_TEXT_SIZE 4096
#define TABLE_NUMBER_SIZE 48

enum heading_line {
    HEADING_UPPER, /* blank unless a title is broken in two */
    HEADING_LOWER,
    HEADING_UNIT,
    HEADING_LINES,
};

struct table_text {
    const struct grid *grid;
    int width;
    int title_width;
    bool broken; /* long column titles take two lines */
    int culprit_width;
};

struct table_text table_text_make(const struct grid *grid, int width);

/* The columns that a text takes on a terminal. */
int table_text_width(const char *text);

/* With commas between the thousands. */
void table_text_count(char text[static TABLE_NUMBER_SIZE], uint64_t count);

/* Without the gap before it. */
int table_text_column_width(const struct table_text *layout, size_t column);

/* The end of the columns that fit from `first` on; at least one is taken. */
size_t table_text_last(const struct table_text *layout, size_t first);

/* These write a piece of a line, padded to its width, and return `text`. */
char *table_text_heading(const struct table_text *layout, size_t column, enum heading_line line,
                         char text[static TABLE_TEXT_SIZE]);
char *table_text_title(const struct table_text *layout, const struct grid_row *row,
                       char text[static TABLE_TEXT_SIZE]);
char *table_text_cell(const struct table_text *layout, const struct grid_row *row, size_t column,
                      char text[static TABLE_TEXT_SIZE]);

/* Whether the row's work in this interval is nil. */
bool table_text_is_idle(const struct table_text *layout, const struct grid_row *row);
