/* One interval's values, as the plugin sends them and the command prints them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "cgroups/identity.h"

enum sample_kind {
    SAMPLE_COUNT,
    SAMPLE_CPU_COUNT,
    SAMPLE_UNCORE_COUNT,
    SAMPLE_METRIC,
    SAMPLE_UNCORE_METRIC,
    SAMPLE_RUNNING,
    SAMPLE_CULPRIT, /* one for each blame_kind, in their order */
    SAMPLE_DISK_CULPRIT,
    SAMPLE_INCIDENT,
    SAMPLE_HEALTH,
    SAMPLE_KIND_COUNT,
};

/* A kind's part of the collectd identifier. */
struct sample_type {
    const char *plugin, *type;
};

extern const struct sample_type sample_types[SAMPLE_KIND_COUNT];

/* The failure of a collectd that lacks the type of a kind. */
int sample_type_missing(enum sample_kind kind, struct error *error);

static inline bool sample_is_count(enum sample_kind kind)
{
    return kind <= SAMPLE_UNCORE_COUNT;
}

static inline bool sample_is_culprit(enum sample_kind kind)
{
    return kind == SAMPLE_CULPRIT || kind == SAMPLE_DISK_CULPRIT;
}

struct sample {
    const char *name;
    enum sample_kind kind;
    bool starts; /* a count that is sent for the first time since its row's `start_time` */
    union {
        uint64_t total; /* of a count; below 2^63 */
        double gauge;   /* of any other kind; finite */
    };
    uint64_t growth; /* of a count, in this interval */
    union {
        uint64_t start;                 /* a count's total at its row's `start_time` */
        const struct identity *culprit; /* whose name this has */
    };
};

/* Multiplies a count. Its total is scaled as a whole, so that fractions are not lost over time. */
void sample_scale(struct sample *sample, double scale);

/* The samples of one cgroup or socket, or the health. */
struct report_row {
    const char *instance; /* "" for health */
    const char *title;    /* for people; plain text */
    uint64_t start_time;  /* if any count starts, when its counting began or resumed; otherwise 0 */
    size_t first, count;  /* its samples */
    const struct identity *identity; /* NULL for health */
};

/* It holds the identities of its rows and culprits. Times are nanoseconds since 1970. */
struct report {
    uint64_t time;  /* of the read */
    double seconds; /* since the read before */
    struct report_row *rows;
    size_t row_count;
    struct sample *samples;
    size_t sample_count;
};

void report_clear(struct report *report);

/* One of the health gauges, such as "cgroups". */
double report_health(const struct report *report, const char *name);
