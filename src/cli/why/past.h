/* why --since: what the incident log says of a span of time. */
#pragma once

#include "cli/command.h"

/* `until` may be NULL. Returns as a command's run() does. */
int why_past(const struct invocation *call, const char *since, const char *until, bool as_json,
             struct error *error);
