/* The letters after an event's name: cycles:uk. */
#pragma once

#include "base/error.h"
#include "events/event.h"

struct modifiers {
    bool user, kernel, hypervisor, guest, host, non_idle, pinned, exclusive, weak;
    unsigned precise;
};

/* Fails with -EINVAL, or -ENOTSUP for the letter that asks for sampling. */
int modifiers_parse(struct modifiers *modifiers, const char *letters, struct error *error);

/* Sets the target's bits. Fails if its PMU would refuse one of its bits, or silently ignore it. */
int modifiers_apply(const struct modifiers *modifiers, struct event_target *target,
                    struct error *error);
