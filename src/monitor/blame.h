/* Books the time that one cgroup has lost to another to every series that it concerns, as
 * blame_table says. */
#pragma once

#include "monitor/ledger.h"

/* The sink's call. */
void blame_pair(void *context, void *victim, void *culprit, enum blame_kind kind, uint64_t time);
