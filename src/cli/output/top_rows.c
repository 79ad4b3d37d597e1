#include "cli/output/top_rows.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "cli/output/hierarchy.h"

#define VERDICT_COLUMNS 3

struct row_order {
    const struct top_view *view;
    const struct hierarchy_node *nodes;
    const struct grid_row *wholes; /* for each node, its row for all CPUs together */
};

/* Rows without a value come last in either direction. */
static int compare_values(const struct top_view *view, const struct grid_row *left,
                          const struct grid_row *right)
{
    int direction = view->reversed ? -1 : 1;

    if (view->sort == VIEW_SORT_TITLE)
        return direction * grid_compare_titles(left, right);

    /* The verdict's columns go by the judge's order, and the calm rows by the next column. */
    int column = view->sort;
    if (view->grid.columns[column].format >= FORMAT_LOST) {
        if (left->rank != right->rank)
            return direction * (left->rank < right->rank ? 1 : -1);
        column = MIN(VERDICT_COLUMNS, (int)view->grid.column_count - 1);
    }
    double a = left->values[column], b = right->values[column];
    return (!!isnan(a) - !!isnan(b))
               ?: direction * COMPARE(b, a) ?: grid_compare_titles(left, right);
}

/* In the tree, a cgroup follows its parent, and only siblings are compared. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct row_order *order = context;
    const struct hierarchy_node *a = &order->nodes[((const struct grid_row *)left)->source];
    const struct hierarchy_node *b = &order->nodes[((const struct grid_row *)right)->source];
    int deeper = (int)a->depth - (int)b->depth;

    if (!order->view->tree || a == b)
        return compare_values(order->view, left, right);
    while (a->depth > b->depth)
        a = a->parent;
    while (b->depth > a->depth)
        b = b->parent;
    if (a == b)
        return deeper;
    while (a->parent != b->parent) {
        a = a->parent;
        b = b->parent;
    }
    return compare_values(order->view, &order->wholes[a - order->nodes],
                          &order->wholes[b - order->nodes])
               ?: COMPARE(a, b);
}

static int sort_rows(struct top_view *view, const struct hierarchy_node *nodes, size_t node_count)
{
    AUTO_FREE struct grid_row *wholes = calloc(node_count, sizeof *wholes);
    struct grid *grid = &view->grid;

    if (!wholes)
        return -ENOMEM;
    for (size_t i = 0; i < grid->row_count; i++) {
        struct grid_row *row = &grid->rows[i];

        row->title = view->series_names ? row->instance : row->title;
        if (!*row->part)
            wholes[row->source] = *row;
    }
    if (grid->row_count)
        qsort_r(grid->rows, grid->row_count, sizeof *grid->rows, compare_rows,
                &(struct row_order){view, nodes, wholes});
    return 0;
}

/* If the patterns select only sums, those take the place of the leaves. */
static bool has_leaves(const struct hierarchy_node *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (nodes[i].leaf && strcmp(nodes[i].row->title, "/") != 0)
            return true;
    return false;
}

static void filter_rows(struct top_view *view, const struct hierarchy_node *nodes, bool all)
{
    struct grid *grid = &view->grid;
    size_t kept = 0;

    for (size_t i = 0; i < grid->row_count; i++) {
        struct grid_row row = grid->rows[i];
        const struct hierarchy_node *node = &nodes[row.source];

        row.indent = view->tree ? (int)node->depth : 0;
        if ((all || node->leaf) &&
            (strcasestr(node->row->title, view->filter) || strcasestr(row.instance, view->filter)))
            grid->rows[kept++] = row;
        else
            free(row.values);
    }
    grid->row_count = kept;
}

/* An answer stays on its cgroup, even when that is gone. */
static void place_cursor(struct top_view *view)
{
    const struct grid *grid = &view->grid;
    int rows = (int)grid->row_count;
    bool in_place =
        view->cursor < rows && !strcmp(grid->rows[view->cursor].instance, view->selected);

    for (int i = 0; view->follows && !in_place && i < rows; i++)
        if (!*grid->rows[i].part && strcmp(grid->rows[i].instance, view->selected) == 0)
            view->cursor = i;
    view->cursor = MAX(MIN(view->cursor + view->moved, rows - 1), 0);
    if (!view->asking || !view->answer)
        snprintf(view->selected, sizeof view->selected, "%s",
                 rows ? grid->rows[view->cursor].instance : "");
    view->follows |= view->moved != 0;
    view->moved = 0;
    view->asking &= *view->selected != '\0';
}

/* A row has the worst verdict on it, or in it if it is a leaf or a sum. */
static int add_verdicts(struct grid *grid, const struct why_watch *watch,
                        const struct hierarchy_node *nodes)
{
    static const struct grid_column columns[VERDICT_COLUMNS] = {
        {"", "lost", "s/s", FORMAT_LOST},
        {"", "cause", "", FORMAT_CAUSE},
        {"", "culprit", "", FORMAT_CULPRIT}};
    const struct verdicts *host = &watch->host;
    AUTO_FREE size_t *ranks = calloc(watch->report->row_count, sizeof *ranks);

    for (size_t i = 0; i < VERDICT_COLUMNS; i++)
        if (!ranks || grid_insert_column(grid, i, columns[i]) < 0)
            return -ENOMEM;
    for (size_t rank = 1; rank <= host->count; rank++) {
        const struct frame_node *holder, *node = host->items[host->count - rank].node;

        FRAME_FOR_EACH_HOLDER (holder, node) {
            const struct report_row *row = watch->rows[holder->index];

            if (row &&
                (holder == node || !holder->who.path || nodes[row - watch->report->rows].leaf))
                ranks[row - watch->report->rows] = rank;
        }
    }
    for (size_t i = 0; i < grid->row_count; i++) {
        struct grid_row *row = &grid->rows[i];

        if (*row->part || !(row->rank = ranks[row->source]))
            continue;
        const struct cause *cause = host->items[host->count - row->rank].causes;
        row->values[0] = cause->seconds / watch->report->seconds;
        row->cause = cause_table[cause->kind].name;
        if (cause->culprit_count && cause->kind != CAUSE_MEMORY)
            row->culprit = cause->culprits->name;
        if (cause->kind == CAUSE_THREADS && cause->culprit_count)
            row->culprit = cause->culprits->process_count ? cause->culprits->processes->name : NULL;
    }
    return 0;
}

int view_arrange(struct top_view *view, const struct why_watch *watch)
{
    const struct report *report = watch->report;
    AUTO_FREE struct hierarchy_node *nodes = hierarchy_make(report);

    if (!nodes || (!view->sockets && add_verdicts(&view->grid, watch, nodes) < 0))
        return -ENOMEM;
    view->sort = MIN(view->sort, (int)view->grid.column_count - 1);
    if (sort_rows(view, nodes, report->row_count) < 0)
        return -ENOMEM;
    filter_rows(view, nodes, view->tree || view->sockets || !has_leaves(nodes, report->row_count));
    place_cursor(view);
    return 0;
}
