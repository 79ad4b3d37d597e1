/* Finds the known names that are closest to a misspelt one, without regard to case. */
#pragma once

#include <stddef.h>

#define NEAREST_KEPT 3
#define NEAREST_NAME_SIZE 128

/* A search over thousands of names takes milliseconds, so only so many unknown ones get a hint. */
#define NEAREST_MAX_SEARCHES 50

struct nearest {
    const char *wanted;
    size_t count;
    size_t distances[NEAREST_KEPT];
    char names[NEAREST_KEPT][NEAREST_NAME_SIZE]; /* the closest first */
    char hint[NEAREST_KEPT * (NEAREST_NAME_SIZE + 8) + 32];
};

/* Start with `struct nearest nearest = {.wanted = name};` and offer each known name. */
void nearest_offer(struct nearest *nearest, const char *name);

/* `; did you mean "a" or "b"?`, or "" when nothing was close. */
const char *nearest_hint(struct nearest *nearest);
