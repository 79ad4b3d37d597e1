/* Resolved events in a file, for hosts where their source is out of reach. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "events/event.h"
#include "machine/facts.h"

#define SNAPSHOT_FORMAT "collectd-perf snapshot"
#define SNAPSHOT_VERSION 1

/* What the numbers in a snapshot depend on. Either is "" where the machine does not say. */
struct snapshot_origin {
    char boot_id[64];
    struct cpu_id cpu;
};

void snapshot_origin_read(struct snapshot_origin *origin, const struct machine *machine);

struct snapshot;

/* Fails with -EINVAL for a file that cannot be read or is no snapshot of a known version. */
int snapshot_load(struct snapshot **snapshot, const char *path, const struct machine *machine,
                  struct error *error);
void snapshot_free(struct snapshot *snapshot);

/* Start with the stream alone set. The caller checks it for errors, and closes it. */
struct snapshot_writer {
    FILE *stream;
    size_t count;
};

/* The first two return 0 or -ENOMEM. */
int snapshot_begin(struct snapshot_writer *writer, const struct machine *machine);
int snapshot_add(struct snapshot_writer *writer, const struct event *event,
                 const char *description);
void snapshot_end(struct snapshot_writer *writer);
