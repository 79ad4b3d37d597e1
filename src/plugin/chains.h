/* Rules of the plugin's own in the daemon's filter chains. `option` is "PreCacheChain" or
 * "PostCacheChain", the global option that names the chain. */
#pragma once

#include <collectd/core/daemon/filter_chain.h>

typedef int chain_target(const data_set_t *types, value_list_t *list, notification_meta_t **meta,
                         void **data);

/* Makes the chain, empty, unless it exists. Call it while the configuration is read: the daemon
 * looks for its chains before any init callback. */
void chains_provide(const char *option);

/* These two are for the init callback, when the chains are complete and no write thread runs. */

bool chains_is_empty(const char *option);

/* Has each value meet `target` before any rule of the chain. False if there is no such chain. */
bool chains_put_first(const char *option, const char *name, chain_target *target);
