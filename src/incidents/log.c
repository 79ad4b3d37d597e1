#include "incidents/log.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/json_scan.h"
#include "base/text.h"

#define LATEST_TIME 1e11
#define LARGEST_ID 0x1p53
#define LEAST_GAP 1.0    /* seconds between two spans; less comes from setting the clock */
#define LONGEST_SPAN 128 /* bytes of its line */

/* clang-format off */
enum { VERSION, TYPE, START, END, WRITER, ID, OPEN, NAME, SERIES, PATH, WORKLOAD, CAUSE, SECONDS,
       CULPRITS, WORKLOAD_SERIES, KEYS };
/* clang-format on */
static const char *const keys[KEYS + 1] = {
    "version", "type", "start",    "end",   "writer",  "id",       "open",           "name",
    "series",  "path", "workload", "cause", "seconds", "culprits", "workload_series"};

/* -1 unless it is a number from 0 to `most`. */
static double number(const char *value, double most)
{
    double found = value && *value >= '0' && *value <= '9' ? text_to_double(value, NULL) : -1;

    return found <= most ? found : -1;
}

static const char *string(const char *value)
{
    return value && *value == '"' ? value : NULL;
}

static uint64_t hash(const char *text, uint64_t seed)
{
    return XXH64(text, json_scan_string(text), seed);
}

static int add_incident(struct incident_log *log, const char *line, const char **values,
                        struct logged_span span)
{
    struct logged_incident *added;
    double id = number(values[ID], LARGEST_ID), seconds = number(values[SECONDS], LARGEST_ID);

    if (id < 0 || seconds < 0 || !string(values[NAME]) || !string(values[SERIES]) ||
        !string(values[PATH]) || !string(values[CAUSE]) || !values[CULPRITS] ||
        *values[CULPRITS] != '[')
        return -EINVAL;
    if (!(added = ARRAY_APPEND(log->incidents, log->count)))
        return -ENOMEM;
    *added = (struct logged_incident){line,
                                      values[NAME],
                                      values[SERIES],
                                      values[PATH],
                                      values[CAUSE],
                                      string(values[WORKLOAD]),
                                      string(values[WORKLOAD_SERIES]),
                                      span.start,
                                      span.end,
                                      seconds,
                                      .id = (uint64_t)id};
    added->group = hash(added->workload ?: added->series, hash(added->cause, 0));
    added->is_open = values[OPEN] && *values[OPEN] == 't';
    return 0;
}

static int add_line(struct incident_log *log, char *line)
{
    const char *values[KEYS] = {0};

    if (!json_scan_object(line, keys, values))
        return -EINVAL;

    double version = number(values[VERSION], INFINITY);
    struct logged_span *added,
        span = {number(values[START], LATEST_TIME), number(values[END], LATEST_TIME),
                (uint64_t)MAX(0, number(values[WRITER], LARGEST_ID))};
    const char *type = string(values[TYPE]) ?: "";
    bool is_incident = text_after(type, "\"incident\""), is_watch = text_after(type, "\"watched\"");
    struct logged_spans *spans = is_watch ? &log->watched : &log->thinned;

    if (version < INCIDENT_LOG_VERSION)
        return -EINVAL;
    if (version > INCIDENT_LOG_VERSION ||
        !(is_incident || is_watch || text_after(type, "\"thinned\""))) {
        log->later++;
        return 0;
    }
    if (span.start < 0 || span.end < span.start)
        return -EINVAL;
    if (is_incident)
        return add_incident(log, line, values, span);
    if (!(added = ARRAY_APPEND(spans->items, spans->count)))
        return -ENOMEM;
    *added = span;
    return 0;
}

static int by_start(const void *left, const void *right)
{
    const struct logged_span *a = left, *b = right;

    return COMPARE(a->start, b->start);
}

static void join_spans(struct logged_spans *spans)
{
    struct logged_span *last = spans->items;

    if (!spans->count)
        return;
    qsort(spans->items, spans->count, sizeof *last, by_start);
    for (const struct logged_span *span = last + 1; span < spans->items + spans->count; span++)
        if (span->start >= last->end + LEAST_GAP)
            *++last = *span;
        else if (span->end > last->end)
            *last = (struct logged_span){last->start, span->end, span->writer};
    spans->count = (size_t)(last + 1 - spans->items);
}

static int by_id(const void *left, const void *right)
{
    const struct logged_incident *a = left, *b = right;

    return COMPARE(a->id, b->id) ?: COMPARE(a->line, b->line);
}

static int by_line(const void *left, const void *right)
{
    const struct logged_incident *a = left, *b = right;

    return COMPARE(a->line, b->line);
}

static int by_group(const void *left, const void *right)
{
    const struct logged_incident *a = left, *b = right;

    return COMPARE(a->group, b->group) ?: COMPARE(b->merit, a->merit) ?: by_line(a, b);
}

static int by_rank(const void *left, const void *right)
{
    const struct logged_incident *a = left, *b = right;

    return COMPARE(a->rank, b->rank) ?: COMPARE(b->merit, a->merit) ?: by_line(a, b);
}

static void sort(struct incident_log *log, int (*compare)(const void *, const void *))
{
    if (log->count)
        qsort(log->incidents, log->count, sizeof *log->incidents, compare);
}

int incident_log_parse(struct incident_log *log, char *text, size_t size)
{
    size_t line_number = 0, kept = 0;

    /* A crash of the host can leave zeros, which end a line too. */
    for (char *line = (char *)text_skip_mark(text), *end; line < text + size; line = end + 1) {
        end = line + strcspn(line, "\r\n");
        size_t this_number = line_number + 1;
        line_number += *end == '\n' || (*end == '\r' && end[1] != '\n');
        *end = '\0';
        if (!line[strspn(line, " \t")])
            continue;

        int result = add_line(log, line);
        if (result == -ENOMEM)
            return result;
        log->lines++;
        if (result < 0 && log->damaged++ == 0)
            log->first_damaged = this_number;
    }
    sort(log, by_id);
    for (size_t i = 0; i < log->count; i++)
        if (i + 1 == log->count || log->incidents[i].id != log->incidents[i + 1].id)
            log->incidents[kept++] = log->incidents[i];
    log->count = kept;
    join_spans(&log->watched);
    join_spans(&log->thinned);
    return 0;
}

void incident_log_clear(struct incident_log *log)
{
    free(log->incidents);
    free(log->watched.items);
    free(log->thinned.items);
}

char *incident_log_text(const char *string)
{
    size_t length = json_scan_string(string);
    struct json_node node = {0};
    struct error error;

    if (!memchr(string, '\\', length))
        return strndup(string + 1, length - 2);

    AUTO_FREE char *copy = strndup(string, length);
    if (copy && json_node_parse(&node, copy, length, "", &error) == 0)
        text_make_plain(node.text);
    return node.text;
}

void incident_log_rank(struct incident_log *log)
{
    struct logged_incident *all = log->incidents;

    sort(log, by_group);
    for (size_t i = 0; i < log->count; i++)
        all[i].rank = i && all[i].group == all[i - 1].group ? all[i - 1].rank + 1 : 0;
    sort(log, by_rank);
}

/* No "%f", whose decimal mark is that of the daemon's locale. */
void incident_log_put_span(FILE *stream, const char *type, struct logged_span span)
{
    lldiv_t start = lldiv((long long)(span.start * 1000 + 0.5), 1000);
    lldiv_t end = lldiv((long long)(span.end * 1000 + 0.5), 1000);

    fprintf(stream, "{\"version\":%d,\"type\":\"%s\",\"start\":%lld.%03lld,\"end\":%lld.%03lld",
            INCIDENT_LOG_VERSION, type, start.quot, start.rem, end.quot, end.rem);
    fprintf(stream, span.writer ? ",\"writer\":%" PRIu64 "}\n" : "}\n", span.writer);
}

static void widen(struct logged_span *span, double start, double end)
{
    *span = (struct logged_span){MIN(span->start, start), MAX(span->end, end), 0};
}

/* Half of the room is for the newest lines, and the groups share the rest. The order of the file
 * says which are newest, as the clock may have been set back. */
void incident_log_thin(struct incident_log *log, size_t size, FILE *stream)
{
    struct logged_span lost = {INFINITY, 0, 0};
    struct logged_incident *all = log->incidents;
    size_t spans = MIN(log->watched.count, size / 16 / LONGEST_SPAN), kept = 0;
    size_t used = (spans + 1) * LONGEST_SPAN, newest = log->count;

    sort(log, by_line);
    for (size_t bytes = 0; newest && (bytes += strlen(all[newest - 1].line) + 1) <= size / 2;)
        used += strlen(all[--newest].line) + 1;
    for (size_t i = 0; i < log->count; i++)
        all[i].merit = (double)i;
    incident_log_rank(log);
    for (size_t i = 0; i < log->count; i++)
        if (all[i].merit >= (double)newest || (used += strlen(all[i].line) + 1) <= size)
            all[kept++] = all[i];
        else
            widen(&lost, all[i].start, all[i].end);
    log->count = kept;
    sort(log, by_line);

    for (size_t i = 0; i < log->thinned.count; i++)
        widen(&lost, log->thinned.items[i].start, log->thinned.items[i].end);
    if (lost.start <= lost.end)
        incident_log_put_span(stream, "thinned", lost);
    for (size_t i = 0; i < log->count; i++)
        fprintf(stream, "%s\n", all[i].line);
    /* Last, so that a file that is cut short claims no watch whose incidents it has lost. */
    for (size_t i = log->watched.count - spans; i < log->watched.count; i++)
        incident_log_put_span(stream, "watched", log->watched.items[i]);
}
