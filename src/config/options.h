/* Where and how to count: the options of the plugin's block, which are the command's flags too. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/error.h"
#include "machine/cpuset.h"

enum engine_choice {
    ENGINE_AUTO,
    ENGINE_BPF,
    ENGINE_DIRECT,
};

/* Owns its strings. Paths are absolute; those that were not given are NULL. */
struct options {
    char *config_file;
    char *config;
    struct strings metrics_files;
    char *event_tables; /* NULL means TABLES_DIR, which need not exist */
    char *event_snapshot;
    struct strings cgroups; /* none means every cgroup */
    struct strings ignore_cgroups;
    double min_age; /* seconds */
    unsigned max_cgroups;
    bool container_names;
    enum engine_choice engine;
    struct cpuset cpus; /* full unless CPUs was given */
    bool per_cpu;
    char *host_root; /* NULL means "/" */

    /* The command's -e and -M, as typed, in place of a document. */
    struct strings event_lists;
    struct strings metric_lists;
};

/* Sets the defaults. */
void options_init(struct options *options);
void options_clear(struct options *options);

static inline const char *options_root(const struct options *options)
{
    return options->host_root ? options->host_root : "/";
}
