/* Why the kernel refused us, and what would change that. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* For EACCES or EPERM from perf_event_open(). */
void privileges_explain_perf(const char *root, bool uprobe, char *text, size_t size);

/* For EPERM from bpf(). */
const char *privileges_explain_bpf(void);
