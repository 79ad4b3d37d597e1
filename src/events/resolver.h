/* One lookup over all sources of event names. Sources load when a name first needs them. */
#pragma once

#include "base/log.h"
#include "config/document.h"
#include "events/event.h"
#include "machine/machine.h"

struct resolver;

/* The section of the document that a name stands in. */
enum event_section {
    SECTION_ANY,
    SECTION_CORE,
    SECTION_UNCORE,
};

/* The arguments outlive the resolver. `document` gives the custom events, and may be NULL. */
int resolver_new(struct resolver **resolver, const struct machine *machine,
                 const struct options *options, const struct document *document,
                 const struct log *log, struct error *error);
void resolver_free(struct resolver *resolver);
DEFINE_AUTO(struct resolver, resolver_free)

/* Fills an empty list, which outlives the resolver but not the machine. Fails with
 *   -EINVAL  for a mistake on any machine, such as bad syntax;
 *   -ENOMEM;
 *   -ENODEV  for a table event of a CPU that has no PMU here;
 *   another code, mostly -ENOENT, if this machine lacks the event or cannot count it there. */
int resolver_find(struct resolver *resolver, const char *text, enum event_section section,
                  struct event_list *found, struct error *error);

/* 1 if the name resolves, 0 if not, or -ENOMEM. Cheap: it looks for no nearest names. */
int resolver_has(struct resolver *resolver, const char *text);

/* A metric of the machine's tables. Absent fields are NULL. */
struct table_metric {
    const char *name, *expr, *groups, *scale_unit, *constraint, *description;
    const char *unit; /* the table's Unit: "cpu_core" or "cpu_atom" on a hybrid CPU */
    const char *file;
};

/* The metrics stay valid as long as the resolver. None where there are no tables. */
int resolver_table_metrics(struct resolver *resolver, const struct table_metric **metrics,
                           size_t *count, struct error *error);

/* 1 if the machine's CPU matches an id as a mapfile row would, 0 if not, or -ENOMEM. */
int resolver_cpu_matches(struct resolver *resolver, const char *id);

/* A name that resolver_find() takes. */
struct event_name {
    const char *name;
    const char *alias; /* another spelling, or NULL */
    const char *source;
    const char *description;  /* NULL if it has none */
    const char *architecture; /* the only CPUs that have it, such as "x86/skylakex"; else NULL */
    bool deprecated;
};

struct event_visitor {
    /* The name lasts for the call, which may use the resolver. An error ends the listing. */
    int (*visit)(void *context, const struct event_name *name, struct error *error);
    void *context;
};

/* Visits, source by source, the names that match `glob` in any letter case; without one, all that
 * are not deprecated. */
int resolver_list(struct resolver *resolver, const char *glob, const struct event_visitor *visitor,
                  struct error *error);
