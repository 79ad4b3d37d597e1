/* From terms to config words, on every PMU that knows them. */
#pragma once

#include "events/selection.h"
#include "events/sysfs.h"

/* What to look for, and where. */
struct query {
    struct selection pmus;
    const char *word; /* an event's name; NULL if the typed terms hold it, or need none */
    const struct index_entry *entry; /* where the definer has found the word already; else NULL */
};

/* What the typed name asks for. */
struct query encode_query(const struct lookup *lookup);

/* Says what the query's word means on a PMU, as sysfs_alias() does. Here the word is NULL only if
 * the typed terms are all there is. */
typedef int definer(struct lookup *lookup, const struct query *query, const struct pmu *pmu,
                    struct definition *definition);

/* Adds a target for each PMU that has the event and takes the typed terms. Returns as a source's
 * `find` does. */
int encode_find(struct lookup *lookup, struct query query, definer *define);
