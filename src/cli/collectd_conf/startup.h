/* What keeps collectd from starting, and the plugins that it loads. */
#pragma once

#include "cli/collectd_conf/outline.h"

struct loaded_plugin {
    const char *name;
    bool can_write;  /* its file has the means */
    bool configured; /* it has what it needs in a block, after it was loaded */
};

struct loaded_plugins {
    struct loaded_plugin *items;
    size_t count;
};

/* Fails with the first line that would end the daemon. The caller frees `loaded->items`. */
int startup_check(const struct outline *outline, struct loaded_plugins *loaded,
                  struct error *error);

/* By the first `length` bytes of `name`, in any case. NULL if it is not loaded. */
struct loaded_plugin *loaded_find(const struct loaded_plugins *loaded, const char *name,
                                  size_t length);

/* The line that a writer needs in its block: NULL for no block, and "" for any. */
const char *writer_needs(const char *name);
