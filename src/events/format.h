/* Where a PMU wants a term's bits: the files of its format folder. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct format {
    unsigned word; /* 0 for config, 1 for config1 and so on */
    uint64_t mask;
};

/* Reads "config:0-7,32-35", or "config1" for all of a word. */
bool format_parse(struct format *format, const char *text);

/* Spreads a value over the mask from its lowest bit up, in place of what was there unless `merge`.
 * False if it does not fit. */
bool format_place(const struct format *format, uint64_t value, bool merge,
                  struct perf_event_attr *attr);
