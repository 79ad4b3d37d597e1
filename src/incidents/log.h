/* The incident log, whose format collectd-perf(5) defines: reading it, and making it smaller.
 * Times are seconds since 1970. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define INCIDENT_LOG_NAME "perf-incidents.jsonl"
#define INCIDENT_LOG_VERSION 1
#define INCIDENT_LOG_SIZE ((size_t)16000000)
#define INCIDENT_LOG_MOST_READ (4 * INCIDENT_LOG_SIZE)
/* A plugin that watches says so this often, and renews its open incidents. */
#define INCIDENT_LOG_PERIOD 60

/* The strings point into the line, at their opening quotes. Only a pod's has the last two. */
struct logged_incident {
    const char *line; /* one valid JSON object, as plain text */
    const char *name, *series, *path, *cause, *workload, *workload_series;
    double start, end, seconds;
    uint64_t id;
    uint64_t group; /* a hash of its cause, and of its workload or else its series */
    bool is_open;

    double merit; /* these two are for incident_log_rank() */
    size_t rank;
};

struct logged_spans {
    struct logged_span {
        double start, end;
        uint64_t writer; /* who wrote its end; 0 if that is not known */
    } * items;
    size_t count;
};

struct incident_log {
    struct logged_incident *incidents; /* the last line of each, in no order */
    size_t count;
    struct logged_spans watched, thinned; /* in order, and apart */
    size_t lines;                         /* that are not blank */
    size_t damaged, first_damaged, later; /* lines that were skipped, and the number of one */
};

/* Fills a zeroed log, which points into the text and changes it. `text[size]` is 0. Returns 0 or
 * -ENOMEM. */
int incident_log_parse(struct incident_log *log, char *text, size_t size);
void incident_log_clear(struct incident_log *log);
#define AUTO_INCIDENT_LOG __attribute__((cleanup(incident_log_clear)))

/* Decodes one of an incident's strings into a new one, as plain text. NULL when out of memory. */
char *incident_log_text(const char *string);

/* Sorts the incidents: the one of most merit in each group, then the second of each, and so on. */
void incident_log_rank(struct incident_log *log);

/* Writes the log again in at most `size` bytes. */
void incident_log_thin(struct incident_log *log, size_t size, FILE *stream);

/* Writes a line of that type: "watched" or "thinned". */
void incident_log_put_span(FILE *stream, const char *type, struct logged_span span);
