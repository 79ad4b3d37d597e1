/* A <Plugin perf> block, as collectd has parsed it. */
#pragma once

#include <collectd/core/daemon/plugin.h>

#include "config/options.h"

int block_read(struct options *options, const oconfig_item_t *block, const struct log *log,
               struct error *error);
