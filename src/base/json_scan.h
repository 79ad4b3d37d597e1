/* Strict JSON that is checked and searched where it lies, for files too large to build trees of. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a line is one object. If so, it is made plain text, and values[i] points at the value of
 * its member keys[i], if it has one. NULL ends the keys. */
bool json_scan_object(char *line, const char *const *keys, const char **values);

/* The length of the string at `text` with its quotes, or 0 if it is invalid or holds a zero. */
size_t json_scan_string(const char *text);
