/* A grid as lines of text that fit a width. */
#pragma once

#include "cli/grid.h"

#define LAYOUT_GAP 2
#define LAYOUT_TEXT_SIZE 4096

enum heading_line {
    HEADING_UPPER, /* blank unless a title is broken in two */
    HEADING_LOWER,
    HEADING_UNIT,
    HEADING_LINES,
};

struct layout {
    const struct grid *grid;
    int width;
    int title_width;
    bool broken; /* long column titles take two lines */
};

struct layout layout_make(const struct grid *grid, int width);

/* Without the gap before it. */
int layout_column_width(const struct layout *layout, size_t column);

/* The end of the columns that fit from `first` on; at least one is taken. */
size_t layout_last(const struct layout *layout, size_t first);

/* These write a piece of a line, padded to its width, and return `text`. */
char *layout_heading(const struct layout *layout, size_t column, enum heading_line line,
                     char text[static LAYOUT_TEXT_SIZE]);
char *layout_title(const struct layout *layout, const struct grid_row *row,
                   char text[static LAYOUT_TEXT_SIZE]);
char *layout_cell(const struct layout *layout, const struct grid_row *row, size_t column,
                  char text[static LAYOUT_TEXT_SIZE]);

/* Whether the row's work in this interval is nil. */
bool layout_is_idle(const struct layout *layout, const struct grid_row *row);
