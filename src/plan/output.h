/* What is to be sent and the names of its series, and what is left out. */
#pragma once

#include "metrics/definition.h"
#include "plan/draft.h"

/* A count, or a metric in some scopes. */
struct output {
    char name[SERIES_NAME_SIZE];
    char *title;
    const char *where;
    bool uncore;
    unsigned scopes; /* a bit for each plan_scope; 0 for a count */
    struct terms terms;
    bool apart;     /* its hardware events must not be grouped */
    int step;       /* a metric's value in `formulas` */
    bool is_sparse; /* as in plan_count */
    double scale;   /* of a count */
    char *unit;
    struct definition *definition; /* NULL for a count, a rate or a level */
    const struct pmu *core;        /* the core type that a metric is for, or NULL */
    bool is_variant;               /* the root's formula for the output before it */
    struct output *prev, *next;
    UT_hash_handle hh;
};

struct outputs {
    struct output *list;
    struct output *by_name[2][2]; /* core or uncore, then counts or metrics */
    struct program *formulas;     /* of all metrics, over the inputs of their terms */
    const struct log *log;
    enum log_level drop_level; /* of the messages on what is left out */
    struct strings need_pmu;   /* what was dropped because there is no core PMU */
    unsigned groups_unsupported, groups_failed, metrics_dropped; /* as in the plan */
};

void outputs_clear(struct outputs *outputs);

/* A new output with the series name for `title`. Both get the name of `core`, if there is one. */
int output_new(struct output **output, const char *title, const struct pmu *core, const char *where,
               struct error *error);
void output_free(struct output *output);
DEFINE_AUTO(struct output, output_free)

/* Takes the output over, unless it repeats a listed event. It is a mistake if something else has
 * its identifier. */
int outputs_add(struct outputs *outputs, struct output **output, struct error *error);

/* Tells the user that a group or metric is left out for the reason in `error`, and adds to the
 * tally. Returns 0 or -ENOMEM. */
int outputs_drop(struct outputs *outputs, const char *where, const char *title, unsigned *tally,
                 struct error *error);

/* Gives one warning for all that lacks a core PMU, and one for all that waits for a CPU. */
int outputs_warn(const struct outputs *outputs, struct error *error);

/* EVENT__SUFFIX. An event's name that leaves no room is cut, and told apart by its hash. */
void output_name_share(char name[static SERIES_NAME_SIZE], const char *event, const char *suffix);

/* "a" or "{a,b}", as a new string. NULL when out of memory. */
char *output_group_title(char *const *names, size_t count);
