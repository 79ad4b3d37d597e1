/* Listing a folder, as in sysfs and tracefs. */
#pragma once

#include "base/array.h"
#include "base/error.h"

/* Fills an empty list with the names in a folder under `root`, apart from those that start with a
 * dot, in natural order: "box_2" before "box_10". Returns 0 or a negative errno. */
int folder_list(struct strings *names, const char *root, const char *path);
