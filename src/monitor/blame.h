/* Books waiting between cgroups to every series that it concerns.
 * A wait behind another task is wait-self for each series that holds both. For the victim's other
 * series it is wait-others, and for the culprit's wait-caused. */
#pragma once

#include "monitor/ledger.h"

/* The sink's calls of these names. */
void blame_pair(void *context, void *victim, void *culprit, enum blame_kind kind, uint64_t time);
void blame_meet(void *context, void *owner, uint64_t within, const uint64_t *within_sum);

/* Tells the engine how the cgroups are related, for the pairs that it finds no room for. */
void blame_place_cgroups(struct ledger *ledger);
