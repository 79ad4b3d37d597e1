/* The globs of Cgroup or of IgnoreCgroup. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/log.h"
#include "cgroups/name.h"

struct identity;
struct tree_node;

struct pattern {
    const char *text;
    struct strings components; /* of a glob over paths */
    bool for_titles;           /* it has a character that no series name has */
    bool matched;              /* ever */
};

struct patterns {
    struct pattern *items;
    size_t count;
    bool has_names; /* some are globs over series names or titles */
    bool sparing;   /* "**" passes over minor cgroups */
};

/* `text` outlives the list; `option` is for messages. */
int patterns_add(struct patterns *patterns, const char *option, const char *text,
                 const struct log *log, struct error *error);
void patterns_clear(struct patterns *patterns);

bool patterns_match_path(struct patterns *patterns, const struct tree_node *node);
bool patterns_match_identity(struct patterns *patterns, const struct identity *identity);

/* Whether one over names could match some container of this kind. */
bool patterns_may_match_kind(const struct patterns *patterns, enum kind kind);

/* Of each that has matched nothing so far, unless patterns_add() has warned of it. */
void patterns_warn_of_unmatched(const struct patterns *patterns, const char *option,
                                const struct log *log);
