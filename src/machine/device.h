/* Block devices. */
#pragma once

#include <stddef.h>

/* The kernel's name for "MAJOR:MINOR" as plain text, or that number if sysfs has none. */
void device_name(char *name, size_t size, const char *root, const char *number);
