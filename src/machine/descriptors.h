/* Sharing the descriptor table with a daemon. Some of its plugins use select(), which breaks on
 * numbers from 1024 up, so those are the ones that we take. */
#pragma once

#include <stddef.h>

/* Moves a descriptor above 1023 and gives its new, close-on-exec number. The soft limit is raised
 * only as far as that takes, since the exec plugin closes every number below it at each spawn.
 * Where the hard limit leaves no room the descriptor stays; a negative one is passed through. */
int descriptor_lift(int fd);

/* How many descriptors counters may take, leaving the daemon a reserve under the hard limit. */
size_t descriptor_budget(void);
