/* An event's name, resolved for one machine. */
#pragma once

#include <linux/perf_event.h>

#include "base/cleanup.h"
#include "events/numbers.h"
#include "machine/pmu.h"

/* What kind of number an event is, and so who keeps it. counters/source.c has a row for each. */
enum input_source {
    SOURCE_PERF,
    SOURCE_SCHEDULER,
    SOURCE_COUNT,
};

/* The event on one PMU: a hybrid CPU has one for each core type, uncore one for each box. */
struct event_target {
    enum input_source source;
    enum hook_number number; /* for SOURCE_SCHEDULER, whose `attr` is perf's dummy event */
    const struct pmu *pmu;   /* the machine's; NULL if it has none for this attr.type */
    enum pmu_kind kind;
    struct cpuset cpus;
    /* Only what the name decides: type, config words, exclude bits, precise_ip, pinned and
     * exclusive. A probe's config1 points at the event's `probe`. */
    struct perf_event_attr attr;
};

struct event {
    char *name;         /* as typed, or its name= term, or one match of a glob */
    const char *source; /* "custom", "generic", "sysfs", "table" and so on */
    double scale;       /* 1 if it has none */
    double latency;     /* its mean retirement latency in cycles, if the tables state it; else 0 */
    char *unit;         /* NULL if it has none */
    bool snapshot;      /* reads as a level, not as a count */
    bool weak;          /* its group may be split if it does not fit */
    char *probe;        /* a probe's path or function, else NULL */
    struct event_target *targets;
    size_t target_count;
};

/* What one typed name stands for: a single event, unless it is a tracepoint glob. */
struct event_list {
    struct event *items;
    size_t count;
};

void event_list_clear(struct event_list *list);
