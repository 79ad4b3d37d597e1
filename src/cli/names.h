/* What the commands that look up names start from. */
#pragma once

#include "cli/command.h"
#include "events/resolver.h"

struct names {
    struct machine *machine;
    struct document *document; /* for its custom events; NULL unless one was given */
    struct resolver *resolver;
};

/* Fills a zeroed struct, which needs closing even after a failure. */
int names_open(struct names *names, const struct invocation *call, struct error *error);
void names_close(struct names *names);
