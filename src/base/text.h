/* Small operations on strings. None depends on the locale, which the daemon may have set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Room for one field of a collectd identifier, with its terminator. */
#define SERIES_NAME_SIZE 128

/* A new string, or NULL when out of memory. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);

/* Turns control characters, direction overrides and invalid UTF-8 into '?'. */
void text_make_plain(char *text);

/* What follows `prefix`, or NULL if `text` does not start with it. */
const char *text_after(const char *text, const char *prefix);

bool text_ends_with(const char *text, const char *suffix);

/* Reads all of `text` as a decimal or 0x number. Returns 0, -EINVAL or -ERANGE. */
int text_to_u64(const char *text, uint64_t *value);

/* strtod() with a point as the decimal mark. */
double text_to_double(const char *text, char **end);
