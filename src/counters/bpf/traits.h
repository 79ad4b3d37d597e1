/* Finds out what the running kernel has of all that the hook can use. */
#pragma once

#include "machine/machine.h"

/* Fills in the machine's fields on its kernel. Fails if the hook cannot run there at all. */
int traits_probe(struct machine *machine, struct error *error);
