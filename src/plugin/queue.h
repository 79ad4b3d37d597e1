/* How far the daemon's write threads have come. Its queue has no limit by default, and tells nobody
 * its length. But it is first in, first out, so the plugin puts markers in it, and takes them out
 * again before any filter chain, cache or writer sees them, if the daemon has a PreCache chain. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"

/* For module_register(). */
void queue_register(void);

/* For the init callback. `type` is one of a single value that the daemon knows. */
void queue_init(const char *type);

/* Call before each interval's values, and send them only if it gives true. At most two intervals
 * are then ever queued. It warns when it begins to refuse. */
bool queue_admit(const struct log *log);

/* Waits until all that was sent is off the queue. False if the monotonic `deadline` came first. */
bool queue_await(uint64_t deadline);
