/* Whether the daemon would store the plugin's counts, as far as its files show: that it starts,
 * knows the types, has a writer, and has no chain that keeps the counts from every writer. */
#pragma once

#include "base/log.h"
#include "cli/collectd_conf/outline.h"

/* `kinds` has a bit for each sample_kind that matters. Fails with the cause. `writers`
 * gets the plugins that may store them, and stays empty if the files are not the daemon's whole
 * configuration. */
int storage_check(const struct outline *outline, unsigned kinds, struct strings *writers,
                  const struct log *log, struct error *error);
