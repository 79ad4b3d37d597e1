#include "plugin/incidents.h"

#include <collectd/core/daemon/plugin.h>
#include <sys/random.h>

#include "base/clock.h"
#include "incidents/announcer.h"
#include "incidents/gauges.h"
#include "incidents/writer.h"
#include "plugin/dispatch.h"

#define LEAST_JUDGED (SECOND * 3 / 4) /* shares of a shorter time are noise */

struct incidents {
    struct monitor *monitor;
    const struct options *options;
    struct facts_reader *facts;
    struct log_writer *writer;
    struct tracker tracker;
    struct gauges gauges;
    struct announcer announcer;
    struct frame *held; /* the frames since the last that was judged */
    uint64_t judged;    /* up to when */
};

static void notify(void *context, const struct announcement *announcement)
{
    notification_t note = {announcement->is_over ? NOTIF_OKAY : NOTIF_WARNING, cdtime(),
                           .plugin = "perf_incident", .type = "gauge"};

    (void)context;
    snprintf(note.message, sizeof note.message, "%s", announcement->message);
    snprintf(note.host, sizeof note.host, "%s", hostname_g);
    snprintf(note.plugin_instance, sizeof note.plugin_instance, "%s", announcement->series);
    snprintf(note.type_instance, sizeof note.type_instance, "%s", announcement->cause);
    plugin_dispatch_notification(&note);
}

/* Without a frame, it is the end. */
static void record(struct incidents *incidents, const struct frame *frame,
                   const struct verdicts *verdicts)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *lines = open_memstream(&text, &size);

    if (!lines)
        return;
    if (frame)
        tracker_take(&incidents->tracker, frame, verdicts, lines);
    else
        tracker_flush(&incidents->tracker, lines);

    bool failed = ferror(lines);
    if (fclose(lines) == 0 && text && !failed)
        log_writer_put(incidents->writer, text, size);
    if (incidents->options->notify_after >= 0)
        announcer_run(&incidents->announcer, &incidents->tracker, !frame);
}

/* A frame that is lost for lack of memory shows in the log as time that nobody watched. */
static void judge(struct incidents *incidents, const struct frame *frame)
{
    __attribute__((cleanup(verdicts_clear))) struct verdicts verdicts = {0};

    if (!frame->measured ||
        judge_host(&verdicts, frame, facts_reader_source(incidents->facts), false) < 0)
        return;
    gauges_add(&incidents->gauges, frame, &verdicts);
    record(incidents, frame, &verdicts);
}

static bool is_given(const struct options *options, const char *key)
{
    return options->given & option_bit(options_find(key));
}

struct monitor_request incidents_request(const struct options *options)
{
    return (struct monitor_request){.judges = options->incidents && is_given(options, "Incidents"),
                                    .judges_with_waits = options->incidents};
}

/* The daemon has moved to its BaseDir. */
static struct log_writer *open_log(const char *name, uint64_t id, const struct log *log)
{
    AUTO_FREE char *folder = *name == '/' ? NULL : getcwd(NULL, 0);
    AUTO_FREE char *path = folder ? text_format("%s/%s", folder, name) : NULL;

    return log_writer_new(path ?: name, id, log);
}

struct incidents *incidents_new(struct monitor *monitor, const struct options *options,
                                const struct log *log)
{
    struct monitor_status status = monitor_status(monitor);
    uint64_t id = clock_read(CLOCK_REALTIME);

    if (!status.judges || strcmp(status.engine, "bpf") != 0) {
        if (options->incidents &&
            (is_given(options, "Incidents") || options->incident_log || options->notify_after >= 0))
            log_warning(log, "incidents are not looked for: they need the bpf engine, and either "
                             "wait-time among the events or \"Incidents true\"");
        return NULL;
    }
    (void)!getrandom(&id, sizeof id, GRND_NONBLOCK);
    id = id % (1ULL << 49) + 1; /* which passes through a double, and prints in 15 digits */

    AUTO(facts_reader_free)
    struct facts_reader *facts =
        facts_reader_new(options_root(options), cgroup_tree_mount(status.tree));
    AUTO_FREE struct incidents *incidents = facts ? malloc(sizeof *incidents) : NULL;
    struct log_writer *writer =
        incidents ? open_log(options->incident_log ?: INCIDENT_LOG_NAME, id, log) : NULL;
    if (!writer) {
        log_warning(log, "incidents are not looked for: %s", strerror(errno));
        return NULL;
    }
    *incidents = (struct incidents){monitor,
                                    options,
                                    TAKE(facts),
                                    writer,
                                    .tracker = {.writer = id, .last_id = id},
                                    .announcer = {options->notify_after, .send = notify},
                                    .judged = clock_read(CLOCK_MONOTONIC)};
    return TAKE(incidents);
}

void incidents_free(struct incidents *incidents)
{
    if (!incidents)
        return;
    record(incidents, NULL, NULL);
    log_writer_free(incidents->writer);
    tracker_clear(&incidents->tracker);
    gauges_clear(&incidents->gauges);
    facts_reader_free(incidents->facts);
    frame_free(incidents->held);
    free(incidents);
}

void incidents_take(struct incidents *incidents, const struct frame *frame)
{
    if (!incidents)
        return;

    bool is_enough = frame->end >= incidents->judged + LEAST_JUDGED;
    if (is_enough && !incidents->held) {
        judge(incidents, frame);
    } else {
        AUTO(frame_free) struct frame *sum = TAKE(incidents->held) ?: frame_new();

        if (sum && frame_add(sum, frame) == 0 && !is_enough)
            incidents->held = TAKE(sum);
        else if (sum && sum->end == frame->end && frame_seal(sum) == 0)
            judge(incidents, sum);
    }
    if (is_enough)
        incidents->judged = frame->end;
}

static uint64_t next_tick(const struct incidents *incidents, uint64_t next_read)
{
    uint64_t due = incidents->judged + SECOND;

    return next_read > due - SECOND / 4 && next_read < due + SECOND / 4 ? due + SECOND / 2 : due;
}

uint64_t incidents_tick(struct incidents *incidents, uint64_t next_read)
{
    AUTO(frame_free) struct frame *frame = NULL;
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    struct error error;

    if (!incidents)
        return UINT64_MAX;
    if (now >= next_tick(incidents, next_read)) {
        if (monitor_sample(incidents->monitor, &frame, &error) == 0)
            incidents_take(incidents, frame);
        else
            incidents->judged = now;
    }
    return next_tick(incidents, next_read);
}

void incidents_send(struct incidents *incidents, uint64_t time, struct pacer *pacer)
{
    __attribute__((cleanup(report_clear))) struct report report = {.time = time};

    if (incidents && gauges_report(&incidents->gauges, &report) == 0)
        dispatch_report(&report, incidents->options->labels, pacer);
}
