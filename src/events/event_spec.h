/* The syntax of an event's name, the same on every machine. */
#pragma once

#include <limits.h>

#include "events/modifiers.h"

#define SPEC_MAX_LENGTH 4096
#define TERMS_MAX 64
#define TRACEPOINT_SIZE (2 * NAME_MAX + 2)
#define SPEC_NO_SDT                                                                                \
    "SDT markers are not supported; make one a tracepoint with `perf probe`, and count that"

/* "umask=0x1", or a word without a value: a one-bit field or the name of an event. */
struct event_term {
    const char *key, *value;
};

struct event_terms {
    struct event_term items[TERMS_MAX];
    size_t count;
};

/* Splits a list of terms in place. Fails with -EINVAL. */
int terms_split(struct event_terms *terms, char *text, struct error *error);

enum spec_form {
    SPEC_NAME,     /* NAME or NAME:MODIFIERS, where the name may hold colons itself */
    SPEC_TERMS,    /* NAME/TERMS/MODIFIERS, where the name is that of a PMU or of an event */
    SPEC_PREFIXED, /* PREFIX/NAME or PREFIX/NAME:MODIFIERS, as cAdvisor writes uncore events */
};

struct event_spec {
    enum spec_form form;
    const char *prefix;
    const char *name;
    const char *suffixed;     /* the name with what followed its last colon, modifiers or not */
    const char *plain;        /* the name if no prefix or term goes with it, else NULL */
    const char *label;        /* the name= term, or NULL */
    const char *cpus_of;      /* the PMU that a cpu= term names, or NULL */
    bool merges;              /* the terms are ORed into the event's own, and do not replace them */
    struct event_terms terms; /* those that go into the encoding; their values are numbers */
    char modifiers[MODIFIERS_SIZE];
    char *bare; /* the whole text without its modifiers */
    char *storage;
};

/* Removes what perf passes over: slashes at the start, a colon at the end, and blanks beside a
 * colon or around the terms. */
void spec_tidy(char *text);

/* Fills a zeroed spec, which borrows `text` and needs clearing even after a failure. */
int spec_parse(struct event_spec *spec, const char *text, struct error *error);
void spec_clear(struct event_spec *spec);

/* What follows "uprobe:", "uretprobe:", "kprobe:" or "kretprobe:", or NULL for another name. */
const char *spec_probe_place(const char *name);

/* Whether `name` has the form SYSTEM:NAME, with or without wildcards. It may be NULL. */
bool spec_is_tracepoint(const char *name);
