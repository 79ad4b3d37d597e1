#include "counters/bpf/estimate.h"

#include <sys/param.h>

#include "base/array.h"

/* A rate from fewer samples is topped up with earlier ones, which fade by at least a quarter. */
#define FAIR_SAMPLES 32
#define MOST_KEPT 0.75

static uint64_t number_of(const struct hook_settings *settings, const uint64_t *entry, int kind,
                          int number)
{
    return entry[settings->at[PLACE_SHORT_SLICES + kind * SLICES_NUMBERS + number]];
}

bool estimate_was_sampled(const struct hook_settings *settings, const uint64_t *entry)
{
    return settings->budget && (entry[settings->at[PLACE_UNREAD_TIME]] ||
                                number_of(settings, entry, 0, SLICES_SAMPLES) ||
                                number_of(settings, entry, 1, SLICES_SAMPLES));
}

static void add_samples(struct slice_rate *rate, struct slice_rate fresh)
{
    double wanted = MAX(0, FAIR_SAMPLES - fresh.samples) / MAX(rate->samples, 1);
    double kept = fresh.samples > 0 ? MIN(MOST_KEPT, wanted) : 1;

    rate->count = rate->count * kept + fresh.count;
    rate->time = rate->time * kept + fresh.time;
    rate->samples = rate->samples * kept + fresh.samples;
}

/* A row's other slices are a better guide than other rows. */
static double choose_rate(const struct device_rate *own, const struct device_rate *host, int kind)
{
    const struct slice_rate *choices[] = {&own->kinds[kind], &own->kinds[!kind], &host->kinds[kind],
                                          &host->kinds[!kind]};

    for (size_t i = 0; i < ARRAY_COUNT(choices); i++)
        if (choices[i]->time > 0)
            return MAX(choices[i]->count, 0) / choices[i]->time;
    return 0;
}

void estimate_unread(const struct hook_settings *settings, uint64_t *entry,
                     const struct hook_reader *readers, struct device_rate *own,
                     struct device_rate *host)
{
    unsigned devices = settings->readers - settings->memory_readers;
    uint64_t *counts = entry + settings->first_reader + settings->memory_readers;

    for (unsigned i = 0; i < devices; i++) {
        struct device_rate *rate = own ? &own[i] : &host[i];

        if (readers && readers[settings->memory_readers + i].absent)
            continue;
        for (int kind = 0; kind < SLICE_KINDS; kind++) {
            /* What the reads themselves add has been taken off, so a sum can be below 0. */
            struct slice_rate fresh = {
                (double)(int64_t)counts[(unsigned)(kind + 1) * devices + i],
                (double)(int64_t)number_of(settings, entry, kind, SLICES_STOOD_FOR_TIME),
                (double)number_of(settings, entry, kind, SLICES_SAMPLES),
            };

            add_samples(&host[i].kinds[kind], fresh);
            if (own)
                add_samples(&own[i].kinds[kind], fresh);
        }
        double estimate = rate->fraction;
        for (int kind = 0; kind < SLICE_KINDS; kind++)
            estimate += (double)number_of(settings, entry, kind, SLICES_UNREAD_TIME) *
                        choose_rate(rate, &host[i], kind);
        estimate = MIN(estimate, 0x1p62);
        counts[i] += (uint64_t)estimate;
        rate->fraction = estimate - (double)(uint64_t)estimate;
    }
}
