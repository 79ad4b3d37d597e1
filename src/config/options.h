/* Where and how to count: the options of the plugin's block, which are the command's flags too. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/log.h"
#include "machine/cpuset.h"

#define MAX_CGROUPS_LIMIT 1000000
#define CULPRITS_LIMIT 100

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
    bool labels;
    enum engine_choice engine;
    struct cpuset cpus; /* full unless CPUs was given */
    bool per_cpu;
    unsigned culprits; /* the most for one victim */
    bool incidents;
    char *incident_log;  /* may be relative, in the plugin to BaseDir */
    double notify_after; /* seconds; negative for never */
    double max_overhead; /* percent of each CPU */
    char *host_root;     /* NULL means "/" */

    /* The command's -e and -M, as typed, in place of a document. */
    struct strings event_lists;
    struct strings metric_lists;

    unsigned given; /* a bit for each row of the table that has been set */
};

/* Sets the defaults. */
void options_init(struct options *options);
void options_clear(struct options *options);

static inline const char *options_root(const struct options *options)
{
    return options->host_root ? options->host_root : "/";
}

enum option_kind {
    OPTION_PATH,
    OPTION_PATHS,
    OPTION_TEXT,
    OPTION_PATTERNS,
    OPTION_SECONDS,
    OPTION_CGROUP_COUNT,
    OPTION_CULPRIT_COUNT,
    OPTION_PERCENT,
    OPTION_BOOLEAN,
    OPTION_ENGINE,
    OPTION_CPUS,
};

struct option_spec {
    const char *key;   /* in collectd.conf */
    const char *flag;  /* of the command, without its dashes */
    const char *value; /* what the help calls its value; NULL for a boolean */
    enum option_kind kind;
    size_t offset; /* in struct options */
    const char *help;
};

#define OPTION_COUNT 20

extern const struct option_spec option_table[OPTION_COUNT];

/* By its key in any letter case; NULL if there is none. */
const struct option_spec *options_find(const char *key);

/* Its bit in `given`. */
static inline unsigned option_bit(const struct option_spec *spec)
{
    return 1U << (spec - option_table);
}

/* 1 or 0 for collectd's words for true and false, else -EINVAL. */
int options_boolean(const char *text);

/* Sets an option, or adds to a repeatable one. A relative path is taken from the current folder.
 * The message does not name the option. */
int options_set(struct options *options, const struct option_spec *spec, const char *text,
                struct error *error);

/* Takes one line of a <Plugin perf> block, its numbers and booleans as text. */
int options_set_line(struct options *options, const char *key, const struct strings *values,
                     const struct log *log, struct error *error);
