/* collectd-perf stat: what the plugin would send, or one command's totals. */
#include "cli/output/print.h"
#include "cli/output/series_lines.h"
#include "cli/output/table_text.h"
#include "cli/run/run.h"
#include "cli/ticker.h"
#include "monitor/monitor.h"

enum {
    INTERVAL,
    COUNT,
    CSV,
    JSON,
    OUTPUT
};

static void print_block(const struct table_text *layout, size_t first, size_t last)
{
    const char *plain = output_style(stdout, STYLE_PLAIN), *dim = output_style(stdout, STYLE_DIM);
    char text[TABLE_TEXT_SIZE];

    for (int line = layout->broken ? HEADING_UPPER : HEADING_LOWER; line < HEADING_LINES; line++) {
        printf("%s%-*s", line == HEADING_UNIT ? dim : output_style(stdout, STYLE_BOLD),
               layout->title_width,
               line == HEADING_LOWER ? table_text_title(layout, NULL, text) : "");
        for (size_t i = first; i < last; i++)
            printf("%*s%s", TABLE_GAP, "", table_text_heading(layout, i, line, text));
        puts(plain);
    }
    for (size_t r = 0; r < layout->grid->row_count; r++) {
        const struct grid_row *row = &layout->grid->rows[r];

        printf("%s%s", table_text_is_idle(layout, row) ? dim : "",
               table_text_title(layout, row, text));
        for (size_t i = first; i < last; i++)
            printf("%*s%s", TABLE_GAP, "", table_text_cell(layout, row, i, text));
        puts(plain);
    }
    putchar('\n');
}

/* The columns that a terminal has no room for follow in another block. */
static void print_grid(const struct grid *grid)
{
    struct table_text layout = table_text_make(grid, output_width());

    for (size_t first = 0, last; grid->row_count && first < grid->column_count; first = last) {
        last = table_text_last(&layout, first);
        print_block(&layout, first, last);
    }
}

static int print_tables(const struct plan *plan, const struct report *report)
{
    __attribute__((cleanup(grid_clear))) struct grid grid = {0};
    char summary[256];

    grid_summarise(summary, sizeof summary, report);
    puts(summary);
    for (int sockets = 0; sockets <= 1; sockets++) {
        if (grid_fill(&grid, plan, report, sockets) < 0)
            return -ENOMEM;
        print_grid(&grid);
    }
    return 0;
}

/* Without `lines`, prints tables. A signal cuts the last interval short. A failed write is main()'s
 * to report. */
static int watch(struct monitor *monitor, struct ticker *ticker, uint64_t count,
                 struct series_lines *lines, struct error *error)
{
    for (enum tick tick = TICK_INTERVAL; count && tick != TICK_SIGNAL;) {
        AUTO(frame_free) struct frame *frame = NULL;

        tick = ticker_wait(ticker, -1);
        if (tick == TICK_CLOSED)
            break;
        if (tick == TICK_INPUT)
            continue;
        if (monitor_read(monitor, &frame, error) < 0)
            return error_result(error);
        if (lines ? series_lines_write(lines, &frame->report, stdout)
                  : print_tables(monitor_status(monitor).plan, &frame->report))
            return error_oom(error);
        if (output_flush() != 0)
            break;
        count--;
    }
    return 0;
}

static int run_command(struct invocation *call, struct series_lines *lines, struct error *error)
{
    struct ticker ticker = {0};

    if (call->flags[COUNT])
        return command_misuse(call, "--count does not go with a command, which runs to its end");
    if (!call->collectd_conf && (call->options.cgroups.count || call->options.ignore_cgroups.count))
        return command_misuse(call,
                              "a command is counted in a cgroup of its own, so give no pattern");
    if (call->flags[INTERVAL] &&
        ticker_set_period(&ticker, call, call->flags[INTERVAL]) != STATUS_OK)
        return STATUS_USAGE;
    return run_counted(call, &(struct run_request){lines, call->flags[OUTPUT], ticker.period},
                       error);
}

static int run_intervals(struct invocation *call, struct series_lines *lines, struct error *error)
{
    AUTO(monitor_free) struct monitor *monitor = NULL;
    uint64_t count = UINT64_MAX;
    struct ticker ticker;

    if (call->flags[OUTPUT])
        return command_misuse(call, "--output is for a command's counts; these go to stdout");
    if (call->flags[COUNT] && (text_to_u64(call->flags[COUNT], &count) < 0 || !count))
        return command_misuse(call, "--count: \"%s\" is not a whole number above 0",
                              call->flags[COUNT]);
    if (ticker_init(&ticker, call, call->flags[INTERVAL]) != STATUS_OK)
        return STATUS_USAGE;
    if (lines)
        setvbuf(stdout, NULL, _IONBF, 0); /* the rows come in large pieces already */
    if (monitor_open(&monitor, &call->options, (struct monitor_request){.warns_of_unmatched = true},
                     &call->log, error) < 0)
        return error_result(error);
    if (call->flags[CSV])
        fputs(ROWS_CSV_HEADER, stdout);
    output_flush(); /* notes the cause of a failure before errno changes */

    int result = watch(monitor, &ticker, count, lines, error);
    ticker_finish();
    return result;
}

static int run(struct invocation *call, struct error *error)
{
    struct series_lines lines = {.json = call->flags[JSON], .labels = call->options.labels};
    struct series_lines *wanted = call->flags[CSV] || call->flags[JSON] ? &lines : NULL;

    if (call->flags[CSV] && call->flags[JSON])
        return command_misuse(call, "give either --csv or --json");

    int result = (call->command_line ? run_command : run_intervals)(call, wanted, error);
    free(lines.text);
    return result;
}

const struct command command_stat = {
    .name = "stat",
    .arguments = "[-- COMMAND...]",
    .summary = "print what the plugin would send, or a command's totals",
    .examples = "  collectd-perf stat --count 1\n"
                "  collectd-perf stat -e page-faults,wait-time -- make -j4\n"
                "  collectd-perf stat -e page-faults -M cpus_used --cgroup '/system.slice/*'\n"
                "  collectd-perf stat --config-file /etc/collectd/perf.json --interval 10 --csv\n",
    .takes_lists = true,
    .runs_command = true,
    .flags =
        {
            [INTERVAL] = INTERVAL_FLAG,
            [COUNT] = {"count", "N", "stop after N intervals", 'n'},
            [CSV] = {"csv", NULL, "a row for each series, with counts as totals", 0},
            [JSON] = {"json", NULL, "the same, as one object a line", 0},
            [OUTPUT] = {"output", "FILE", "write a command's counts here, not to stderr", 'o'},
        },
    .run = run,
};
