/* Times as people type them, in the local zone. All are seconds since 1970. */
#pragma once

#include <stdbool.h>
#include <time.h>

#define TIME_EXAMPLES "15m, 2h, 03:10, \"yesterday 22:00\" or \"2027-01-02 03:10\""

/* These give false for what they do not understand. Where a change of daylight saving makes a time
 * ambiguous, they choose the one that makes the span longer. */

/* A time of day with no date is the latest such time. */
bool time_read_since(const char *text, time_t now, time_t *since);

/* A time of day with no date is the first such time from `since` on. */
bool time_read_until(const char *text, time_t now, time_t since, time_t *until);
