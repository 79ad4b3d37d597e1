/* A named formula, wherever it was defined. */
#pragma once

#include "base/nearest.h"
#include "machine/pmu.h"
#include "metrics/formula.h"

/* In the order of lookup. */
enum origin {
    ORIGIN_INLINE,
    ORIGIN_FILE,
    ORIGIN_BUILT_IN,
    ORIGIN_TABLE,
};

/* A formula for the machines that have an event. */
struct alternative {
    const char *event, *expr;
};

/* Owns `name`, `expr` and `where`, and borrows its other strings. */
struct definition {
    char *name;
    char *expr;  /* for people: without comments */
    char *where; /* starts a message about it */
    enum origin origin;
    const char *file; /* of ORIGIN_FILE, where `source` lies */
    struct formula_source source;
    const char *scale_unit, *groups, *constraint, *description; /* each may be NULL */
    const struct pmu *core;                 /* the core type that it is defined for, or NULL */
    const struct alternative *alternatives; /* NULL, or in place of `expr` and ended by zeros */
    struct formula formula;                 /* empty until it is parsed */
    bool requested;                         /* the planner has dealt with it */
    struct definition *namesake;
};

struct definitions {
    struct definition **items;
    size_t count;
};

/* Adds a copy of `definition`, with copies of the three strings that it owns. The source is the
 * `expr` unless it is set. Returns 0 or -ENOMEM. */
int definitions_add(struct definitions *list, const struct definition *definition);

/* Replaces the formula with a copy of `expr`, before it is parsed. Returns 0 or -ENOMEM. */
int definition_set_expr(struct definition *definition, const char *expr);

/* For a list that borrows its definitions. */
void definitions_clear(struct definitions *list);

/* For one that owns them. */
void definitions_free(struct definitions *list);

static inline bool definition_is_users(const struct definition *definition)
{
    return definition->origin <= ORIGIN_FILE;
}

/* "inline", "file", "built-in" or "table". */
const char *definition_origin(const struct definition *definition);

/* The factor of its ScaleUnit, and the unit, which is NULL if there is none. */
double definition_scale(const struct definition *definition, const char **unit);

/* Copies the next name out of `groups`, where `*next` starts. False after the last. */
bool definition_next_group(const char **next, char group[static NEAREST_NAME_SIZE]);

/* Puts a place in its formula before the error's message, and gives the negative errno. */
int definition_blame(const struct definition *definition, struct position position,
                     struct error *error);
