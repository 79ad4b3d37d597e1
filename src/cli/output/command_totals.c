#include "cli/output/command_totals.h"

#include <string.h>

#include "base/clock.h"
#include "cli/output/table_text.h"

/* A sample in the row, and after it the share of the time that it was counted, if it has one. */
struct reading {
    const struct sample *value, *running;
};

static struct reading find_reading(const struct report *report, const struct report_row *row,
                                   const char *name, bool is_count)
{
    struct reading found = {0};
    const struct sample *end = report->samples + row->first + row->count;

    for (const struct sample *each = end - row->count; each < end; each++) {
        if (strcmp(each->name, name) != 0)
            continue;
        if (each->kind == SAMPLE_RUNNING)
            found.running = each;
        else if (sample_is_count(each->kind) == is_count)
            found.value = each;
    }
    return found;
}

static void print_line(FILE *stream, const char *number, const char *unit, const char *title,
                       const struct sample *running)
{
    char line[1024];

    snprintf(line, sizeof line, "%18s %-4s %s", number, unit, title);
    if (running && running->gauge < 100)
        text_append(line, sizeof line, "  (%.2f%%)", running->gauge);
    text_make_plain(line);
    fprintf(stream, "%s\n", line);
}

static void print_counts(FILE *stream, const struct plan *plan, const struct plan_counts *counts,
                         const struct report *report, const struct report_row *row)
{
    for (size_t i = 0; i < counts->count; i++) {
        const struct plan_count *count = &counts->items[i];
        struct reading found = find_reading(report, row, count->name, true);
        bool is_time = counter_is_time(&plan->counters[count->counters.items[0]]);
        bool counted = found.value && !(found.running && found.running->gauge == 0);
        char number[TABLE_NUMBER_SIZE] = "<not counted>";

        if (counted && is_time)
            snprintf(number, sizeof number, "%.2f", (double)found.value->growth / MILLISECOND);
        else if (counted)
            table_text_count(number, found.value->growth);
        /* A sparse count has no value until it has grown. */
        if (found.value || (count->title && !count->is_sparse))
            print_line(stream, number, is_time ? "msec" : "", count->title ?: count->name,
                       found.running);
    }
}

static void print_metrics(FILE *stream, const struct plan_metrics *metrics,
                          const struct report *report, const struct report_row *row)
{
    for (size_t i = 0; i < metrics->count; i++) {
        const struct plan_metric *metric = &metrics->items[i];
        struct reading found = find_reading(report, row, metric->name, false);
        char number[TABLE_NUMBER_SIZE] = "<no value>";

        if (found.value)
            snprintf(number, sizeof number, "%.3f", found.value->gauge);
        print_line(stream, number, metric->unit ?: "", metric->name, found.running);
    }
}

static void print_heading(FILE *stream, char *const *words)
{
    char line[1024] = "";

    for (char *const *word = words; *word; word++)
        text_append(line, sizeof line, "%s%s", word == words ? "" : " ", *word);
    text_make_plain(line);
    fprintf(stream, "\n Performance counter stats for '%s':\n\n", line);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

void command_totals_print(FILE *stream, char *const *words, const struct plan *plan,
                          const struct report *report, const struct rusage *usage)
{
    print_heading(stream, words);
    for (const struct report_row *row = report->rows; row->identity; row++) {
        bool is_socket = strcmp(row->instance, COMMAND_INSTANCE) != 0;

        if (is_socket)
            fprintf(stream, "\n For all that ran on %s:\n\n", row->instance);
        print_counts(stream, plan, is_socket ? &plan->socket_counts : &plan->cgroup_counts, report,
                     row);
        print_metrics(stream, &plan->metrics[is_socket ? SCOPE_SOCKET : SCOPE_CGROUP], report, row);
    }
    fprintf(stream, "\n%18.9f seconds time elapsed\n\n", report->seconds);
    if (usage)
        fprintf(stream, "%18.9f seconds user\n%18.9f seconds sys\n\n", seconds_of(usage->ru_utime),
                seconds_of(usage->ru_stime));
}
