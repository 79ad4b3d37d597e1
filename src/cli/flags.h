/* A command's flags: its own, the option table's and the general ones. */
#pragma once

#include "cli/command.h"

#define FLAGS_PARSED (-1)

/* Fills in `call`, whose command is argv[0]. Gives FLAGS_PARSED, or the status to exit with. */
int flags_parse(struct invocation *call, int argc, char **argv);
