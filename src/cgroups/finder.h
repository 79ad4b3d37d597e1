/* Looks containers' names up in threads of its own, since any file system can hang. Each user and
 * kind that has a search going has a thread, so that one that is stuck holds up no other. Only
 * finder_wait() and finder_free() wait for them, and not for long. */
#pragma once

#include "cgroups/container.h"

struct finder;

/* It is repeated, less and less often, until it has a final answer or is ended. */
struct name_search;

/* NULL when out of memory. */
struct finder *finder_new(const char *root);
/* After all searches were ended. A stuck thread stays, so this code must never be unloaded. */
void finder_free(struct finder *finder);

/* Copies the query. NULL if memory or threads have run out. */
struct name_search *finder_start(struct finder *finder, const struct container_query *query,
                                 void *owner);
void finder_end(struct finder *finder, struct name_search *search);

/* Repeats a search at once. `member` is the id of a pod's new container, or NULL. */
void finder_hurry(struct finder *finder, struct name_search *search, const char *member);

/* Repeats all searches at once, and waits for their answers for as long as those keep coming. */
void finder_wait(struct finder *finder);

/* Hands over the next new answer, and gives its search's owner; NULL if there is none. */
void *finder_take(struct finder *finder, struct container_answer *answer);

/* Of all its threads so far. */
uint64_t finder_cpu_time(struct finder *finder);
