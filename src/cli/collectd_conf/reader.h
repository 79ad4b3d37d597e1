/* The plugin's blocks in a collectd.conf and the files that it includes. */
#pragma once

#include "cli/collectd_conf/outline.h"
#include "config/options.h"

#define CONF_MAX_SIZE (16 << 20) /* of all files together */
#define CONF_MAX_FILES 10000
#define CONF_MAX_LINES 500000
#define CONF_MAX_NESTING 32

/* Options that are set already, as by flags, stay as they are. The outline starts empty, and needs
 * clearing even after a failure. */
int collectd_conf_read(struct options *options, struct outline *outline, const char *path,
                       const struct log *log, struct error *error);
