/* Tracepoint names, wherever their ids come from. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Whether `name` has the form SYSTEM:NAME, with or without wildcards. It may be NULL. */
bool tracepoint_is_name(const char *name);

static inline bool tracepoint_is_glob(const char *name)
{
    return strpbrk(name, "*?[");
}
