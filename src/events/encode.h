/* From terms to config words, on every PMU that knows them. */
#pragma once

#include "events/selection.h"
#include "events/sysfs.h"

/* What to look for, and where. */
struct query {
    struct selection pmus;
    const char *word; /* an event's name; NULL if the typed terms hold it, or need none */
};

/* What the typed name asks for. */
struct query encode_query(const struct lookup *lookup);

/* Says what `word` means on a PMU, as sysfs_alias() does. It is NULL if there are only terms. */
typedef int definer(struct lookup *lookup, const struct pmu *pmu, const char *word,
                    struct definition *definition);

/* Adds a target for each PMU that has the event and takes the typed terms. Returns as a source's
 * `find` does. */
int encode_find(struct lookup *lookup, struct query query, definer *define);
