#include "cli/output/grid.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

static bool is_socket(const struct report_row *row)
{
    const char *number = text_after(row->instance, "socket");

    return number && *number && !number[strspn(number, "0123456789")];
}

/* Samples come in much the order of the columns, so the search goes on from the last hit. */
static struct grid_column *find_column(const struct grid *grid, const char *name, size_t length,
                                       bool metric, size_t *last)
{
    for (size_t step = 1; step <= grid->column_count; step++) {
        size_t i = (*last + step) % grid->column_count;
        struct grid_column *column = &grid->columns[i];

        if ((column->format == FORMAT_METRIC) == metric &&
            strncmp(column->name, name, length) == 0 && !column->name[length]) {
            *last = i;
            return column;
        }
    }
    return NULL;
}

static int add_column(struct grid *grid, struct grid_column column)
{
    struct grid_column *added = ARRAY_APPEND(grid->columns, grid->column_count);

    if (!added)
        return -ENOMEM;
    *added = column;
    return 0;
}

static int add_metrics(struct grid *grid, const struct plan_metrics *metrics)
{
    size_t last = 0;

    for (size_t i = 0; i < metrics->count; i++) {
        const struct plan_metric *metric = &metrics->items[i];
        struct grid_column column = {metric->name, metric->name, metric->unit ?: "", FORMAT_METRIC};

        if (!find_column(grid, metric->name, strlen(metric->name), true, &last) &&
            add_column(grid, column) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool is_sent(const struct report *report, const char *name)
{
    for (size_t i = 0; i < report->sample_count; i++)
        if (report->samples[i].name == name)
            return true;
    return false;
}

/* A count that is sent only once it has grown gets its column then. */
static int add_columns(struct grid *grid, const struct plan *plan, const struct report *report,
                       bool sockets)
{
    const struct plan_counts *counts = sockets ? &plan->socket_counts : &plan->cgroup_counts;

    if (add_metrics(grid, &plan->metrics[sockets ? SCOPE_SOCKET : SCOPE_CGROUP]) < 0 ||
        (!sockets && add_metrics(grid, &plan->metrics[SCOPE_ROOT]) < 0))
        return -ENOMEM;
    for (size_t i = 0; i < counts->count; i++) {
        const struct plan_count *count = &counts->items[i];
        bool clock = counter_is_time(&plan->counters[count->counters.items[0]]);
        struct grid_column column = {count->name, count->title, clock ? "ms/s" : "/s",
                                     clock ? FORMAT_CLOCK : FORMAT_RATE};

        if (count->title && (!count->is_sparse || is_sent(report, count->name)) &&
            add_column(grid, column) < 0)
            return -ENOMEM;
    }
    return add_column(grid, (struct grid_column){"", "counted", "% time", FORMAT_COUNTED});
}

/* The values of one part of the report's row, whose rows in the grid begin at `first`. */
static double *values_of(struct grid *grid, size_t first, const struct report *report,
                         const struct report_row *source, const char *part)
{
    for (size_t i = first; i < grid->row_count; i++)
        if (strcmp(grid->rows[i].part, part) == 0)
            return grid->rows[i].values;

    struct grid_row *row = ARRAY_APPEND(grid->rows, grid->row_count);
    if (!row)
        return NULL;
    *row = (struct grid_row){source->title, source->instance, part,
                             calloc(grid->column_count + GRID_SPARE_COLUMNS, sizeof(double)),
                             .source = (size_t)(source - report->rows)};
    for (size_t i = 0; row->values && i < grid->column_count; i++)
        row->values[i] = NAN;
    return row->values;
}

/* Where "EVENT__cpu3" divides; the end of any other name. */
static size_t event_length(const struct sample *sample)
{
    size_t length = strlen(sample->name);

    for (size_t i = length; sample->kind == SAMPLE_CPU_COUNT && i-- > 0;)
        if (text_after(sample->name + i, "__"))
            return i;
    return length;
}

static int add_row(struct grid *grid, const struct report *report, const struct report_row *source)
{
    size_t first = grid->row_count, last = 0;
    double *own = values_of(grid, first, report, source, "");

    for (size_t i = 0; own && i < source->count; i++) {
        const struct sample *sample = &report->samples[source->first + i];
        size_t length = event_length(sample);
        bool count = sample_is_count(sample->kind);

        if (sample->kind == SAMPLE_RUNNING) {
            own[grid->column_count - 1] = MIN(own[grid->column_count - 1], sample->gauge);
            continue;
        }
        const struct grid_column *column = find_column(grid, sample->name, length, !count, &last);
        if (!column || sample_is_culprit(sample->kind))
            continue;
        double *values = sample->name[length]
                             ? values_of(grid, first, report, source, sample->name + length + 2)
                             : own;
        if (!values)
            return -ENOMEM;
        values[last] = count ? (double)sample->growth / report->seconds : sample->gauge;
        values[last] /= column->format == FORMAT_CLOCK ? (double)MILLISECOND : 1;
    }
    return own ? 0 : -ENOMEM;
}

/* A cgroup without a share was counted all the time; if all were, the column goes. */
static void settle_counted(struct grid *grid)
{
    bool multiplexed = false;

    for (size_t i = 0; i < grid->row_count; i++) {
        double *counted = &grid->rows[i].values[grid->column_count - 1];

        multiplexed |= !isnan(*counted);
        if (!*grid->rows[i].part)
            *counted = MIN(*counted, 100);
    }
    grid->column_count -= !multiplexed;
}

int grid_compare_titles(const void *left, const void *right)
{
    const struct grid_row *a = left, *b = right;

    return strverscmp(a->title, b->title) ?: strverscmp(a->part, b->part);
}

/* The index of the column with that name, or -1. */
static int index_of(const struct grid *grid, const char *name)
{
    for (size_t i = 0; i < grid->column_count; i++)
        if (strcmp(grid->columns[i].name, name) == 0)
            return (int)i;
    return -1;
}

/* The title of the one that it waited behind most, or NULL. */
static const char *main_culprit(const struct report *report, const struct grid_row *row)
{
    const struct report_row *source = &report->rows[row->source];

    for (size_t i = source->first; !*row->part && i < source->first + source->count; i++)
        if (report->samples[i].kind == SAMPLE_CULPRIT)
            return report->samples[i].culprit->title;
    return NULL;
}

int grid_insert_column(struct grid *grid, size_t at, struct grid_column column)
{
    size_t moved = grid->column_count - at;

    if (add_column(grid, column) < 0)
        return -ENOMEM;
    memmove(&grid->columns[at + 1], &grid->columns[at], moved * sizeof *grid->columns);
    grid->columns[at] = column;
    for (size_t i = 0; i < grid->row_count; i++) {
        double *values = grid->rows[i].values;

        memmove(&values[at + 1], &values[at], moved * sizeof *values);
        values[at] = NAN;
    }
    return 0;
}

static int add_culprits(struct grid *grid, const struct report *report)
{
    int others = index_of(grid, "wait-others"), percent = index_of(grid, "wait_percent");

    if (others < 0)
        return 0;
    size_t at = (size_t)(percent < 0 ? others : percent) + 1;
    if (grid_insert_column(grid, at, (struct grid_column){"", "culprit", "", FORMAT_CULPRIT}) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < grid->row_count; i++)
        grid->rows[i].culprit = main_culprit(report, &grid->rows[i]);
    return 0;
}

int grid_fill(struct grid *grid, const struct plan *plan, const struct report *report, bool sockets)
{
    grid_clear(grid);
    grid->subject = sockets ? "socket" : "cgroup";
    if (add_columns(grid, plan, report, sockets) < 0)
        return -ENOMEM;
    for (size_t i = 0; grid->column_count > 1 && i < report->row_count; i++) {
        const struct report_row *row = &report->rows[i];

        if (*row->instance && is_socket(row) == sockets && add_row(grid, report, row) < 0)
            return -ENOMEM;
    }
    settle_counted(grid);
    if (grid->row_count)
        qsort(grid->rows, grid->row_count, sizeof *grid->rows, grid_compare_titles);
    for (size_t i = 0; i < report->sample_count; i++)
        if (report->samples[i].kind == SAMPLE_CULPRIT)
            return add_culprits(grid, report);
    return 0;
}

void grid_clear(struct grid *grid)
{
    for (size_t i = 0; i < grid->row_count; i++)
        free(grid->rows[i].values);
    free(grid->rows);
    free(grid->columns);
    *grid = (struct grid){0};
}

void grid_summarise(char *text, size_t size, const struct report *report)
{
    time_t seconds = (time_t)(report->time / SECOND);
    double cgroups = report_health(report, "cgroups"),
           skipped = report_health(report, "cgroups_skipped");
    double errors = report_health(report, "read_errors");
    char clock[16], skips[48] = "", failures[48] = "";
    struct tm local;

    strftime(clock, sizeof clock, "%H:%M:%S", localtime_r(&seconds, &local));
    if (skipped > 0)
        snprintf(skips, sizeof skips, " (%.0f more skipped)", skipped);
    if (errors > 0)
        snprintf(failures, sizeof failures, ", %.0f failed reads", errors);
    snprintf(text, size, "%s  over %.2f s  %.0f cgroup%s%s, %.0f series, %s engine%s", clock,
             report->seconds, cgroups, cgroups == 1 ? "" : "s", skips,
             report_health(report, "series"), report_health(report, "bpf") > 0 ? "bpf" : "direct",
             failures);
}
