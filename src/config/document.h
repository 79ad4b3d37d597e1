/* What to count: the JSON document, or what stands in its place. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "config/options.h"

#define DOCUMENT_MAX_SIZE (4 << 20)
/* More than any CPU has. Each event is weighed against the others, so many more would take long. */
#define DOCUMENT_MAX_EVENTS 10000

/* Each `where` starts a message about its item: "FILE:LINE", "Config:LINE", "-e" or "-M". */

/* A lone event is a group of one. */
struct document_group {
    struct strings events;
    char *where;
};

struct document_custom {
    char *name;
    bool has_type;
    uint32_t type;
    uint64_t config[3];
    char *where;
};

struct document_section {
    struct document_group *groups;
    size_t group_count;
    struct document_custom *customs;
    size_t custom_count;
};

struct document_metric {
    char *name;       /* of a metric or a group of them */
    char *expr;       /* NULL unless it is defined here */
    char *scale_unit; /* NULL, or as a table's ScaleUnit */
    char *where;
};

struct document {
    struct document_section core, uncore;
    struct document_metric *metrics;
    size_t metric_count;
    bool has_metrics; /* if not, every metric of the metrics files is computed as well */
    bool any_section; /* from -e: `core` may hold uncore events, which count as such */
    bool built_in;    /* the default set: what the machine lacks is left out without a warning */
};

/* From ConfigFile, Config, -e and -M, or else the built-in set. */
int document_load(struct document **document, const struct options *options, const struct log *log,
                  struct error *error);
/* The direct engine's built-in set without its hardware events. Free it even if this fails. */
int document_load_software(struct document **document, const struct log *log, struct error *error);
void document_free(struct document *document);
DEFINE_AUTO(struct document, document_free)

/* Fails with -EINVAL if the options say in more than one way what to count. */
int document_check_source(const struct options *options, struct error *error);
