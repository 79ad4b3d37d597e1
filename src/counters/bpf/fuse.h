/* When to search the sleeping tasks for those that a FUSE server keeps waiting. */
#pragma once

#include "counters/bpf/loader.h"

/* Searches if some server has requests, and `*next` has come, which it then moves on. */
void fuse_search(const struct hook *hook, const struct machine *machine, uint64_t *next);
