/* Reading small files. These return a negative errno and leave the message to the caller. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Writes `root` followed by the formatted absolute path. Returns 0 or -ENAMETOOLONG. */
int file_path(char path[static PATH_MAX], const char *root, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Reads a file or pipe that the user named into a new string; `size` may be NULL.
 * Past `limit` bytes the result is -EFBIG. */
int file_read(const char *path, size_t limit, char **text, size_t *size);

/* The same for a file that someone else may have planted: never waits, and gives -EINVAL
 * for anything but a regular file. */
int file_read_regular(const char *path, size_t limit, char **text, size_t *size);

/* Reads a one-value file under `root`, as in sysfs, without its trailing white space. */
int file_read_value(char *value, size_t size, const char *root, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* As access(2), which would ignore the capabilities of a process that is not root. */
int file_access(const char *path, int mode);
