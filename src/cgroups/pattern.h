/* The globs of Cgroup or of IgnoreCgroup. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/log.h"

struct tree_node;

struct pattern {
    const char *text;
    struct strings components; /* of a glob over paths */
    bool matched;              /* ever */
};

struct patterns {
    struct pattern *items;
    size_t count;
    bool has_names; /* some are globs over series names */
    bool sparing;   /* "**" passes over minor cgroups */
};

/* NULL, or the rest of the warning that patterns_add() gives after the pattern itself. */
const char *pattern_flaw(const char *text);

/* `text` outlives the list; `option` is for messages. */
int patterns_add(struct patterns *patterns, const char *option, const char *text,
                 const struct log *log, struct error *error);
void patterns_clear(struct patterns *patterns);

bool patterns_match_path(struct patterns *patterns, const struct tree_node *node);
bool patterns_match_name(struct patterns *patterns, const char *name);
