/* Follows a value through the filter chains of a collectd.conf. */
#pragma once

#include "cli/collectd_conf/startup.h"

/* False only if no value with this plugin and type can reach a writer, whatever the rest of its
 * identifier, and whatever the matches and targets that are not understood here may do. */
bool route_may_reach_writer(const struct outline *outline, const struct loaded_plugins *loaded,
                            const char *plugin, const char *type);
