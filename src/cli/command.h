/* What a command is. Each has a file in commands/ and a row in main.c. */
#pragma once

#include <stdatomic.h>

#include "cli/collectd_conf/outline.h"
#include "config/options.h"

enum exit_status {
    STATUS_OK,
    STATUS_FAILED,
    STATUS_USAGE,
};

#define COMMAND_MAX_FLAGS 6

/* One of a command's own flags. Those of the option table are common to all. */
struct flag {
    const char *name;  /* without its dashes */
    const char *value; /* what the help calls its value; NULL if it takes none */
    const char *help;
    char letter; /* 0 if it has no short form */
};

struct invocation {
    const struct command *command;
    struct options options;
    /* By the index of the command's flag: NULL if it was not given, "" if it takes no value. */
    const char *flags[COMMAND_MAX_FLAGS];
    char **arguments;
    size_t argument_count;
    char **command_line;       /* the words after "--" of a command that runs one; else NULL */
    const char *collectd_conf; /* has been read into the options; NULL if none was given */
    struct outline outline;    /* of that file */
    unsigned flagged;          /* the bits of the options that were given as flags */
    bool short_interval;       /* --interval was written as perf's -I */
    bool verbose;
    struct log log;       /* to stderr; LOG_LEVEL_INFO only with --verbose */
    atomic_uint warnings; /* that the log has had, errors included */
};

struct command {
    const char *name;
    const char *arguments; /* for the help: "[GLOB]", "EVENT..."; NULL if it takes none */
    size_t min_arguments, max_arguments;
    const char *summary;  /* one line, in lower case */
    const char *examples; /* lines, each indented by two and ended by a newline */
    bool takes_lists;     /* -e and -M */
    bool runs_command;    /* what follows "--" is no argument */
    struct flag flags[COMMAND_MAX_FLAGS];
    /* Returns the exit status, or a negative errno with a message for main() to print.
     * stdout is flushed and checked afterwards. */
    int (*run)(struct invocation *call, struct error *error);
};

/* Logs the mistake and where to find help, and gives STATUS_USAGE. */
int command_misuse(const struct invocation *call, const char *format, ...) PRINTF_LIKE(2, 3);
