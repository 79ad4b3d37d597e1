/* Finds out what the running kernel has of all that the hook can use. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Gives the kernel_traits that it lacks, as bits. Fails if the hook cannot run there at all. */
int traits_probe(uint64_t *lacks, struct error *error);
