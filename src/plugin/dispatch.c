#include "plugin/dispatch.h"

#include <collectd/core/daemon/plugin.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "monitor/labels.h"

/* Half of what a default UDP receive buffer holds. Each burst wakes the write threads anew, so
 * smaller ones cost more CPU. */
#define BURST_BYTES (64 << 10)
/* What write_influxdb_udp, the wordiest writer, adds to a value's names. */
#define LINE_BYTES 100
/* The write threads would otherwise let a value overtake the start of its series. */
#define START_GAP (10 * MILLISECOND)
/* write_http and write_kafka drop a value if one of its labels, escaped for JSON, exceeds 509
 * bytes. */
#define LONGEST_LABEL 500

struct value_stream {
    value_list_t list;
    value_t value;
    enum sample_kind kind; /* whose plugin and type the list holds */
    bool labels;
    struct pacer *pacer;
    size_t left; /* values */
    size_t burst_values, burst_bytes;
};

static void set_field(char field[static DATA_MAX_NAME_LEN], const char *text)
{
    size_t length = strnlen(text, DATA_MAX_NAME_LEN - 1);

    memcpy(field, text, length);
    field[length] = '\0';
}

static void stream_init(struct value_stream *stream, bool labels, struct pacer *pacer, size_t total)
{
    *stream = (struct value_stream){
        .list = {.values = &stream->value, .values_len = 1, .interval = plugin_get_interval()},
        .kind = SAMPLE_KIND_COUNT,
        .labels = labels,
        .pacer = pacer,
        .left = total,
    };
}

static size_t escaped_length(const char *text)
{
    size_t length = 0;

    for (; *text; text++)
        length += *text == '"' || *text == '\\' ? 2 : 1;
    return length;
}

/* A label that is too long is left out, since a cut one would name something else. */
static meta_data_t *make_meta_data(const struct labels *labels)
{
    meta_data_t *meta = meta_data_create();
    char plain[LONGEST_LABEL + 1];

    for (size_t i = 0; meta && i < labels->count; i++) {
        if (escaped_length(labels->items[i].value) > LONGEST_LABEL)
            continue;
        snprintf(plain, sizeof plain, "%s", labels->items[i].value);
        text_make_plain(plain);
        if (meta_data_add_string(meta, labels->items[i].key, plain) != 0)
            meta_data_destroy(TAKE(meta));
    }
    return meta;
}

static void set_labels(struct value_stream *stream, const struct report_row *row,
                       const struct sample *sample)
{
    struct labels labels = labels_of(row, sample);

    meta_data_destroy(stream->list.meta);
    stream->list.meta = make_meta_data(&labels);
}

static void pace(struct value_stream *stream)
{
    stream->burst_values++;
    stream->burst_bytes +=
        LINE_BYTES + strlen(stream->list.plugin_instance) + strlen(stream->list.type_instance);
    if (--stream->left == 0 || stream->burst_bytes < BURST_BYTES)
        return;
    pacer_pause(stream->pacer, (stream->left + stream->burst_values - 1) / stream->burst_values);
    stream->burst_values = stream->burst_bytes = 0;
}

static void send_value(struct value_stream *stream, const struct sample *sample, value_t value)
{
    if (sample->kind != stream->kind) {
        stream->kind = sample->kind;
        set_field(stream->list.plugin, sample_types[sample->kind].plugin);
        set_field(stream->list.type, sample_types[sample->kind].type);
    }
    set_field(stream->list.type_instance, sample->name);
    stream->value = value;
    /* A chain would file a value that lacks its labels, for want of memory, under another name. */
    if (stream->list.meta || !stream->labels)
        plugin_dispatch_values(&stream->list);
    pace(stream);
}

static size_t count_starts(const struct report *report)
{
    size_t count = 0;

    for (const struct report_row *row = report->rows; row < report->rows + report->row_count; row++)
        for (size_t i = 0; row->start_time && i < row->count; i++)
            count += report->samples[row->first + i].starts;
    return count;
}

/* With `starts`, only the counts that start in this interval, at their totals of that time. */
static void send_rows(struct value_stream *stream, const struct report *report, bool starts)
{
    for (const struct report_row *row = report->rows; row < report->rows + report->row_count;
         row++) {
        if (starts && !row->start_time)
            continue;
        set_field(stream->list.plugin_instance, row->instance);
        stream->list.time = NS_TO_CDTIME_T(starts ? row->start_time : report->time);
        for (size_t i = 0; i < row->count; i++) {
            const struct sample *sample = &report->samples[row->first + i];
            derive_t total = (derive_t)(starts ? sample->start : sample->total);

            if (stream->labels && !labels_repeat(report->samples + row->first, i))
                set_labels(stream, row, sample);
            if (!starts || sample->starts)
                send_value(stream, sample,
                           sample_is_count(sample->kind) ? (value_t){.derive = total}
                                                         : (value_t){.gauge = sample->gauge});
        }
    }
}

void dispatch_report(const struct report *report, bool labels, struct pacer *pacer)
{
    size_t starts = count_starts(report);
    struct value_stream stream;

    stream_init(&stream, labels, pacer, starts + report->sample_count);
    if (starts) {
        struct timespec gap = clock_timespec(START_GAP);

        send_rows(&stream, report, true);
        TEMP_FAILURE_RETRY(nanosleep(&gap, &gap));
    }
    send_rows(&stream, report, false);
    meta_data_destroy(stream.list.meta);
}

bool dispatch_has_type(enum sample_kind kind)
{
    const data_set_t *types = plugin_get_ds(sample_types[kind].type);

    return types && types->ds_num == 1 &&
           types->ds->type == (sample_is_count(kind) ? DS_TYPE_DERIVE : DS_TYPE_GAUGE);
}

void dispatch_down(bool labels)
{
    struct report report = {
        .rows = &(struct report_row){.instance = "", .title = "health", .count = 1},
        .row_count = 1,
        .samples = &(struct sample){.name = "up", .kind = SAMPLE_HEALTH},
        .sample_count = 1,
    };

    dispatch_report(&report, labels, NULL);
}
