#include "cli/run/run.h"

#include <string.h>

#include "base/clock.h"
#include "cli/output/command_totals.h"
#include "cli/run/child.h"
#include "cli/run/own_cgroup.h"
#include "cli/why/words.h"

struct counted_run {
    struct invocation *call;
    const struct run_request *request;
    FILE *stream;
    struct child child;
    struct own_cgroup cgroup;
    struct why_watch watch;
    int write_failure; /* an errno */
};

/* The patterns of a collectd.conf are for the daemon. */
static int select_alone(struct options *options, const char *path, bool judges, struct error *error)
{
    strings_clear(&options->cgroups);
    strings_clear(&options->ignore_cgroups);
    options->min_age = 0;
    options->max_cgroups = 2; /* the root takes a place */
    options->culprits = 0;
    options->container_names &= judges;
    if (strings_add(&options->cgroups, path) < 0 || strings_add(&options->ignore_cgroups, "/") < 0)
        return error_oom(error);
    return 0;
}

static const struct frame_node *find_command(const struct counted_run *run)
{
    const struct frame *sum = run->watch.sum;

    for (size_t i = 0; i < sum->node_count; i++)
        if (sum->nodes[i]->who.path && strcmp(sum->nodes[i]->who.path, run->cgroup.path) == 0)
            return sum->nodes[i];
    return NULL;
}

/* After a sample, this only has the cgroup's files read. */
static int judge_command(struct counted_run *run)
{
    __attribute__((cleanup(verdict_clear))) struct verdict verdict = {0};
    const struct why_watch *watch = &run->watch;
    const struct frame_node *node = find_command(run);
    int result = node ? why_watch_judge(watch, &verdict, node, false) : 0;

    if (!node || result < 0 || !watch->report)
        return result;
    struct why_subject subject = why_subject_of(watch, node, false);
    why_write_answer(run->stream, "The command", &subject, &verdict);
    for (size_t i = 0; i < watch->gap_count; i++) {
        why_write_gap(run->stream, &watch->gaps[i]);
        fputc('\n', run->stream);
    }
    return 0;
}

/* The cgroup's name is another for each run, so its row gets one that scripts can rely on. */
static int print_report(struct counted_run *run, struct error *error)
{
    const struct report *report = run->watch.report;
    AUTO_FREE struct report_row *rows = calloc(report->row_count, sizeof *rows);
    struct series_lines *lines = run->request->lines;
    struct report renamed = *report;

    if (!rows)
        return error_oom(error);
    renamed.rows = memcpy(rows, report->rows, report->row_count * sizeof *rows);
    for (struct report_row *row = rows; row->identity; row++)
        if (row->identity->path &&
            text_ends_with(row->identity->path, strrchr(run->cgroup.path, '/')))
            row->instance = COMMAND_INSTANCE;
    if (!lines)
        command_totals_print(run->stream, run->call->command_line,
                             monitor_status(run->watch.monitor).plan, &renamed,
                             run->request->period ? NULL : &run->child.usage);
    if ((lines ? series_lines_write(lines, &renamed, run->stream) : judge_command(run)) < 0)
        return error_oom(error);
    if (fflush(run->stream) != 0 || ferror(run->stream))
        run->write_failure = errno;
    return 0;
}

/* Until the command or the interval ends. */
static int wait_for_report(struct counted_run *run, struct error *error)
{
    uint64_t period = run->request->period, now = clock_read(CLOCK_MONOTONIC);
    uint64_t end = period ? now + period : UINT64_MAX;

    for (; !run->request->lines && now + WHY_SAMPLE_PERIOD < end;
         now = clock_read(CLOCK_MONOTONIC)) {
        child_wait(&run->child, now + WHY_SAMPLE_PERIOD);
        if (run->child.ended)
            return 0;
        if (why_watch_sample(&run->watch, error) < 0)
            return error_result(error);
        if (judge_command(run) < 0)
            return error_oom(error);
    }
    child_wait(&run->child, period ? end : 0);
    return 0;
}

static int follow(struct counted_run *run, struct error *error)
{
    if (run->request->lines && !run->request->lines->json)
        fputs(ROWS_CSV_HEADER, run->stream);
    while (!run->child.ended && !run->write_failure)
        if (wait_for_report(run, error) < 0 || why_watch_read(&run->watch, error) < 0 ||
            print_report(run, error) < 0)
            return error_result(error);
    return 0;
}

static int count(struct counted_run *run, struct error *error)
{
    struct invocation *call = run->call;
    struct monitor_request request = {.judges = !run->request->lines, .warns_of_unmatched = true};

    /* The first read keeps our own start out of the elapsed time. */
    if (own_cgroup_adopt(&run->cgroup, run->child.pid, error) < 0 ||
        select_alone(&call->options, run->cgroup.path, request.judges, error) < 0 ||
        why_watch_open(&run->watch, &call->options, request, &call->log, error) < 0 ||
        why_watch_read(&run->watch, error) < 0)
        return error_result(error);

    /* Only now are a file's old counts given up. A pipe or terminal has none. */
    if (run->request->output && ftruncate(fileno(run->stream), 0) < 0 && errno != EINVAL)
        return error_set(error, errno, "cannot write %s: %m", run->request->output);

    int code = child_release(&run->child);
    if (code)
        log_error(&call->log, "cannot run \"%s\": %s", call->command_line[0], strerror(code));
    return code ? 0 : follow(run, error);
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
    why_watch_close(&run->watch);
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
