#include "monitor/series.h"

#define CACHE_LINE 64

static size_t count_numbers(const struct series_shape *shape)
{
    return shape->parts * scaling_size(shape->row);
}

struct series *series_new(const struct series_shape *shape, uint64_t since)
{
    const struct plan_row *row = shape->row;
    size_t starts = shape->parts * row->counter_count;
    size_t numbers = row->width + count_numbers(shape) + starts;
    struct series *series = calloc(1, sizeof *series + numbers * sizeof(uint64_t) +
                                          2 * (row->group_count + shape->outputs) * sizeof(bool));

    if (!series)
        return NULL;
    series->fresh = true;
    series->since = since;
    series->row = (uint64_t *)(series + 1);
    series->counts = series->row + row->width;
    series->start = series->counts + count_numbers(shape);
    series->lost = (bool *)(series->start + starts);
    series->present = series->lost + row->group_count;
    series->multiplexed = series->present + row->group_count;
    series->start_owed = series->multiplexed + shape->outputs;
    return series;
}

void series_free(struct series *series)
{
    if (!series)
        return;
    identity_let_go(series->identity);
    free(series);
}

void series_absorb(const struct series_shape *shape, struct series *series,
                   const struct series *other)
{
    for (size_t i = 0; i < count_numbers(shape); i++)
        series->counts[i] += other->counts[i];
    for (size_t i = 0; i < shape->row->group_count; i++)
        series->lost[i] |= other->lost[i];
}

void series_prefetch(const struct series_shape *shape, const struct series *series)
{
    for (const char *at = (const char *)series;
         at < (const char *)(series->start_owed + shape->outputs); at += CACHE_LINE)
        __builtin_prefetch(at);
    if (!series->identity)
        return;
    __builtin_prefetch(&series->identity->title);
    __builtin_prefetch(series->identity->name + CACHE_LINE / 2);
}

void series_fill(const struct series_shape *shape, struct series *series)
{
    if (shape->row->width == shape->row->counter_count)
        return;
    for (size_t part = 0; part < shape->parts; part++)
        scaling_fill(shape->row, series_counts(shape, series, part),
                     series_counts(shape, series, 0));
}

void series_reset(const struct series_shape *shape, struct series *series, bool sent, uint64_t now)
{
    size_t counters = shape->row->counter_count;

    for (size_t part = 0; part < shape->parts; part++) {
        struct scaled_counts counts = series_counts(shape, series, part);

        if (sent && series->members == 0)
            memcpy(&series->start[part * counters], counts.total, counters * sizeof *counts.total);
        scaling_reset(shape->row, counts);
    }
    memset(series->lost, 0, shape->row->group_count * sizeof *series->lost);
    series->partial = false;
    series->read_before = series->read_at;
    series->read_at = 0;
    if (series->counted_from > now)
        series->since = now;
    if (sent) {
        series->fresh = false;
        series->sent_at = now;
    }
}

void series_restart(const struct series_shape *shape, struct series *series, uint64_t now)
{
    memset(series->counts, 0, count_numbers(shape) * sizeof *series->counts);
    series_reset(shape, series, false, now);
    series->since = series->counted_from = now;
}
