/* Events as JSON, the same in a snapshot and in the command's output. */
#pragma once

#include <stdio.h>

#include "events/event.h"

/* The attr's one-bit fields that a name can set. */
#define RECORD_FLAGS(X)                                                                            \
    X(exclude_user)                                                                                \
    X(exclude_kernel)                                                                              \
    X(exclude_hv) X(exclude_host) X(exclude_guest) X(exclude_idle) X(pinned) X(exclusive)

/* Writes `"KEY": "TEXT"`, with the text made plain, or null for NULL. Returns 0 or -ENOMEM. */
int record_text(FILE *stream, const char *key, const char *text);

/* Write members of an object, without its braces, and return 0 or -ENOMEM.
 * The event's: source, scale, unit, level and probe. */
int record_event(FILE *stream, const struct event *event);
/* The target's: pmu, type and the config words, then the flags; if `brief`, those that are set. */
int record_target(FILE *stream, const struct event *event, const struct event_target *target,
                  bool brief);

/* A probe's config1 is an address in this process, which means nothing to anybody else. */
static inline unsigned long long record_config1(const struct event *event,
                                                const struct event_target *target)
{
    return event->probe ? 0 : target->attr.config1;
}
