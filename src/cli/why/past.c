#include "cli/why/past.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "cli/why/past_names.h"
#include "cli/why/past_words.h"
#include "cli/why/times.h"
#include "incidents/writer.h"
#include "judge/cause.h"

#define BASE_DIR "/var/lib/collectd"
#define MOST_INCIDENTS 20
#define MOST_GAPS 5
#define LATENESS (INCIDENT_LOG_PERIOD + 5) /* by which a running plugin's log may lag */

struct past_answer {
    struct incident_log log;
    struct logged_span span; /* that was asked for, up to now */
    struct logged_spans unwatched;
};

/* An open incident may have lasted until its line was next due. */
static void keep_overlapping(struct incident_log *log, struct logged_span span)
{
    size_t kept = 0;

    for (size_t i = 0; i < log->count; i++) {
        const struct logged_incident *each = &log->incidents[i];

        if (each->start <= span.end && each->end + (each->is_open ? LATENESS : 0) >= span.start)
            log->incidents[kept++] = *each;
    }
    log->count = kept;
}

static int find_unwatched(struct past_answer *answer, const char *path, double now)
{
    const struct logged_spans *watched = &answer->log.watched;
    double from = answer->span.start;

    for (size_t i = 0; i <= watched->count; i++) {
        struct logged_span *gap, next = i < watched->count
                                            ? watched->items[i]
                                            : (struct logged_span){INFINITY, INFINITY, 0};
        double to = MIN(next.start, answer->span.end);

        if (to - from >= 1) {
            if (!(gap = ARRAY_APPEND(answer->unwatched.items, answer->unwatched.count)))
                return -ENOMEM;
            *gap = (struct logged_span){from, to, 0};
        }
        bool goes_on = fabs(now - next.end) < LATENESS && log_writer_runs(path, next.writer);
        from = MAX(from, goes_on ? now : next.end);
    }
    return 0;
}

static int by_time(const void *left, const void *right)
{
    const struct logged_incident *a = left, *b = right;

    return COMPARE(a->start, b->start) ?: COMPARE(a->id, b->id);
}

static void print_json_spans(const char *key, const struct logged_spans *spans)
{
    printf("],\"%s\":[", key);
    for (size_t i = 0; i < spans->count; i++)
        printf("%s{\"start\":%.3f,\"end\":%.3f}", i ? "," : "", spans->items[i].start,
               spans->items[i].end);
}

static void print_json(struct past_answer *answer)
{
    struct incident_log *log = &answer->log;

    if (log->count)
        qsort(log->incidents, log->count, sizeof *log->incidents, by_time);
    printf("{\"start\":%.0f,\"end\":%.0f,\"incidents\":[", answer->span.start, answer->span.end);
    for (size_t i = 0; i < log->count; i++) {
        fputs(i ? "," : "", stdout);
        fputs(log->incidents[i].line, stdout);
    }
    print_json_spans("unwatched", &answer->unwatched);
    print_json_spans("thinned", &log->thinned);
    puts("]}");
}

static void print_spans(const char *words, const struct logged_spans *spans)
{
    for (size_t i = 0; i < MIN(spans->count, MOST_GAPS); i++) {
        printf("%s%s from ", i ? "" : "\n", words);
        past_write_span(stdout, spans->items[i]);
        puts(".");
    }
    if (spans->count > MOST_GAPS)
        printf("There are %zu more such times; --json has them all.\n", spans->count - MOST_GAPS);
}

static bool is_quiet(const struct logged_incident *incident)
{
    for (const struct cause_spec *spec = cause_table; spec < cause_table + CAUSE_KIND_COUNT; spec++)
        if (spec->is_quiet && text_after(incident->cause + 1, spec->name))
            return true;
    return false;
}

/* Of too many it shows the worst of each cgroup and cause, and quiet ones last of all. */
static int print_text(const struct invocation *call, struct past_answer *answer)
{
    struct incident_log *log = &answer->log;
    struct logged_incident shown[MOST_INCIDENTS];
    size_t count = 0;

    for (size_t i = 0; i < log->count; i++)
        log->incidents[i].merit = log->incidents[i].seconds;
    incident_log_rank(log);
    for (int quiet = 0; quiet <= 1; quiet++)
        for (size_t i = 0; i < log->count && count < MOST_INCIDENTS; i++)
            if (is_quiet(&log->incidents[i]) == quiet)
                shown[count++] = log->incidents[i];
    qsort(shown, count, sizeof *shown, by_time);

    printf(count ? "The log has %zu incident%s" : "The log has no incidents", log->count,
           log->count == 1 ? "" : "s");
    for (size_t i = 0; !count && i < call->argument_count; i++) {
        text_make_plain(call->arguments[i]);
        printf(" %s %s", i ? "or" : "of", call->arguments[i]);
    }
    fputs(" from ", stdout);
    past_write_span(stdout, answer->span);
    puts(count < log->count ? ".\nThese are the worst. For more, name a cgroup, ask for a shorter "
                              "span, or use --json."
                            : ".");
    for (size_t i = 0; i < count; i++) {
        putchar('\n');
        if (past_write_incident(stdout, &shown[i]) < 0)
            return -ENOMEM;
    }
    print_spans("Nobody was watching", &answer->unwatched);
    print_spans("The log was full, and has dropped some incidents", &log->thinned);
    return 0;
}

/* NULL when out of memory. */
static char *find_log(const struct invocation *call)
{
    const char *name = call->options.incident_log ?: INCIDENT_LOG_NAME;

    if (*name == '/' || (call->flagged & option_bit(options_find("IncidentLog"))))
        return strdup(name);
    return text_format("%s/%s", outline_option(&call->outline, "BaseDir", BASE_DIR), name);
}

static int read_log(const struct invocation *call, const char *path, char **text,
                    struct incident_log *log, struct error *error)
{
    size_t size;
    int result = file_read(path, INCIDENT_LOG_MOST_READ, text, &size);

    if (result == -EFBIG)
        return error_set(error, EFBIG, "%s is larger than %zu MB, which no incident log is", path,
                         INCIDENT_LOG_MOST_READ / 1000000);
    if (result < 0)
        return error_set(error, -result, "cannot read the incident log %s: %s%s", path,
                         strerror(-result),
                         result == -ENOENT   ? "; the plugin writes it to collectd's BaseDir, and "
                                               "--collectd-conf or --incident-log says where that is"
                         : result == -EACCES ? "; only the user that collectd runs as can"
                                             : "");
    if (incident_log_parse(log, *text, size) < 0)
        return error_oom(error);
    if (log->damaged > 1 && log->damaged == log->lines)
        return error_set(
            error, EINVAL,
            "%s is no incident log, which has the JSON lines of collectd-perf(5), in UTF-8", path);
    if (log->damaged)
        log_warning(&call->log, "damaged lines are skipped: %zu in %s, from line %zu on",
                    log->damaged, path, log->first_damaged);
    if (log->later)
        log_warning(&call->log,
                    "lines of a later version or an unknown type are skipped: %zu in %s",
                    log->later, path);
    return 0;
}

static void clip(struct logged_spans *spans, struct logged_span to)
{
    size_t kept = 0;

    for (size_t i = 0; i < spans->count; i++)
        if (spans->items[i].start <= to.end && spans->items[i].end >= to.start)
            spans->items[kept++] = (struct logged_span){MAX(spans->items[i].start, to.start),
                                                        MIN(spans->items[i].end, to.end), 0};
    spans->count = kept;
}

static void answer_clear(struct past_answer *answer)
{
    incident_log_clear(&answer->log);
    free(answer->unwatched.items);
}

int why_past(const struct invocation *call, const char *since, const char *until, bool as_json,
             struct error *error)
{
    __attribute__((cleanup(answer_clear))) struct past_answer answer = {0};
    AUTO_FREE char *text = NULL;
    AUTO_FREE char *path = find_log(call);
    time_t now = time(NULL), start, end = now;

    if (!path)
        return error_oom(error);
    if (!since)
        return command_misuse(call, "--until needs --since");

    bool has_start = time_read_since(since, now, &start);
    if (!has_start || (until && !time_read_until(until, now, start, &end)))
        return command_misuse(call, "--%s: \"%.100s\" is not a time such as " TIME_EXAMPLES,
                              has_start ? "until" : "since", has_start ? until : since);
    if (start > MIN(end, now))
        return command_misuse(call, "--since \"%s\" is %s", since,
                              start > now ? "in the future" : "later than --until");
    if (read_log(call, path, &text, &answer.log, error) < 0)
        return error_result(error);

    /* Incidents lie in the future if the clock was set back. */
    struct logged_span asked = {(double)start, until ? (double)end + 0.999 : INFINITY, 0};
    answer.span = (struct logged_span){(double)start, (double)MIN(end, now), 0};
    clip(&answer.log.thinned, answer.span);
    keep_overlapping(&answer.log, asked);
    if (past_keep_named(&answer.log, call->arguments, call->argument_count,
                        options_root(&call->options)) < 0 ||
        find_unwatched(&answer, path, (double)now) < 0)
        return error_oom(error);
    if (as_json)
        print_json(&answer);
    return !as_json && print_text(call, &answer) < 0 ? error_oom(error) : STATUS_OK;
}
