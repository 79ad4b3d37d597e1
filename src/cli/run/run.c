#include "cli/run/run.h"

#include <string.h>

#include "base/clock.h"
#include "cli/output/command_totals.h"
#include "cli/run/child.h"
#include "cli/run/own_cgroup.h"
#include "monitor/monitor.h"

struct counted_run {
    struct invocation *call;
    const struct run_request *request;
    FILE *stream;
    struct child child;
    struct own_cgroup cgroup;
    int write_failure; /* an errno */
};

/* The patterns of a collectd.conf are for the daemon. */
static int select_alone(struct options *options, const char *path, struct error *error)
{
    strings_clear(&options->cgroups);
    strings_clear(&options->ignore_cgroups);
    options->min_age = 0;
    options->max_cgroups = 2; /* the root takes a place */
    options->culprits = 0;
    options->container_names = false;
    if (strings_add(&options->cgroups, path) < 0 || strings_add(&options->ignore_cgroups, "/") < 0)
        return error_oom(error);
    return 0;
}

/* The cgroup's name is another for each run, so its row gets one that scripts can rely on. */
static int print_report(struct counted_run *run, const struct plan *plan,
                        const struct report *report, struct error *error)
{
    AUTO_FREE struct report_row *rows = calloc(report->row_count, sizeof *rows);
    struct report renamed = *report;

    if (!rows)
        return error_oom(error);
    renamed.rows = memcpy(rows, report->rows, report->row_count * sizeof *rows);
    for (struct report_row *row = rows; row->identity; row++)
        if (row->identity->path && strcmp(row->identity->path, run->cgroup.path) == 0)
            row->instance = COMMAND_INSTANCE;
    if (!run->request->lines)
        command_totals_print(run->stream, run->call->command_line, plan, &renamed,
                             run->request->period ? NULL : &run->child.usage);
    else if (series_lines_write(run->request->lines, &renamed, run->stream) < 0)
        return error_oom(error);
    if (fflush(run->stream) != 0 || ferror(run->stream))
        run->write_failure = errno;
    return 0;
}

static int follow(struct counted_run *run, struct monitor *monitor, struct error *error)
{
    uint64_t period = run->request->period;
    AUTO(frame_free) struct frame *frame = NULL;

    if (run->request->lines && !run->request->lines->json)
        fputs(ROWS_CSV_HEADER, run->stream);
    while (!run->child.ended && !run->write_failure) {
        child_wait(&run->child, period ? clock_read(CLOCK_MONOTONIC) + period : 0);
        if (monitor_read(monitor, &frame, error) < 0 ||
            print_report(run, monitor_status(monitor).plan, &frame->report, error) < 0)
            return error_result(error);
    }
    return 0;
}

static int count(struct counted_run *run, struct error *error)
{
    AUTO(monitor_free) struct monitor *monitor = NULL;
    struct invocation *call = run->call;
    AUTO(frame_free) struct frame *before = NULL;

    /* The first read keeps our own start out of the elapsed time. */
    if (own_cgroup_adopt(&run->cgroup, run->child.pid, error) < 0 ||
        select_alone(&call->options, run->cgroup.path, error) < 0 ||
        monitor_open(&monitor, &call->options, (struct monitor_request){.warns_of_unmatched = true},
                     &call->log, error) < 0 ||
        monitor_read(monitor, &before, error) < 0)
        return error_result(error);

    /* Only now are a file's old counts given up. A pipe or terminal has none. */
    if (run->request->output && ftruncate(fileno(run->stream), 0) < 0 && errno != EINVAL)
        return error_set(error, errno, "cannot write %s: %m", run->request->output);

    int code = child_release(&run->child);
    if (code)
        log_error(&call->log, "cannot run \"%s\": %s", call->command_line[0], strerror(code));
    return code ? 0 : follow(run, monitor, error);
}

/* Counts that nobody reads are no loss, and a command's own failure matters more than ours. */
static int exit_status(const struct counted_run *run)
{
    int code = run->write_failure;
    bool lost = code && code != EPIPE && code != EBADF;

    if (lost)
        log_error(&run->call->log, "cannot write the counts: %s", strerror(code));
    return child_exit_status(&run->child) ?: lost ? STATUS_FAILED : STATUS_OK;
}

static int run_in_cgroup(struct counted_run *run, struct error *error)
{
    struct error removal;

    if (child_fork(&run->child, run->call->command_line, error) < 0)
        return error_result(error);

    int made = own_cgroup_make(&run->cgroup, options_root(&run->call->options), error);
    int result = made ?: count(run, error);
    child_finish(&run->child);
    if (made == 0 && own_cgroup_remove(&run->cgroup, &removal) < 0)
        log_warning(&run->call->log, "%s", removal.message);
    return result ?: exit_status(run);
}

int run_counted(struct invocation *call, const struct run_request *request, struct error *error)
{
    struct counted_run run = {call, request,
                              .stream = request->output ? fopen(request->output, "ae") : stderr};

    if (!run.stream)
        return error_set(error, errno, "cannot write %s: %m", request->output);

    int result = run_in_cgroup(&run, error);
    if (request->output)
        fclose(run.stream);
    return result;
}
