/* Who a value is about, as keys and values: collectd's meta data, and the "labels" of JSON. */
#pragma once

#include "frames/report.h"

#define LABELS_PER_SIDE 7

struct label {
    const char *key;
    const char *value; /* any bytes, so whoever shows it makes it plain text */
};

struct labels {
    struct label items[2 * LABELS_PER_SIDE];
    size_t count;
};

/* The labels that apply to a sample, which point into the report. */
struct labels labels_of(const struct report_row *row, const struct sample *sample);

/* Whether a row's sample has the same labels as the one before it. */
static inline bool labels_repeat(const struct sample *samples, size_t index)
{
    return index && samples[index].kind != SAMPLE_CULPRIT &&
           samples[index - 1].kind != SAMPLE_CULPRIT;
}
