/* Turns raw growth into totals that are corrected for multiplexing. Pure arithmetic.
 *
 * Each CPU's growth is scaled by itself. Time on a CPU where the group ran too little for that is
 * filled in at the recent rate on all CPUs, or carried to a later interval if there is none. */
#pragma once

#include "counters/layout.h"

/* collectd's DERIVE is signed. */
#define TALLY_TOTAL_MASK (UINT64_MAX >> 1)

/* A tally is an array of tally_size() numbers that start as zeros. These are its parts. */
struct tally {
    uint64_t *total;   /* for each counter */
    uint64_t *carried; /* for each group: earlier intervals' time that is still to be filled in */
    uint64_t *waited;  /* for each group: earlier intervals' time since it last ran */
    uint64_t *recent, *recent_time; /* for each counter and group: the latest fair sample */
    /* The rest is the current interval's. */
    uint64_t *growth; /* for each counter, scaled */
    uint64_t *raw;    /* a row of the layout */
    uint64_t *missed; /* for each group: time that its own CPU's count cannot stand for */
};

static inline size_t tally_size(const struct layout *layout)
{
    return 3 * (size_t)layout->counters + 4 * (size_t)layout->group_count + layout->width;
}

static inline struct tally tally_at(const struct layout *layout, uint64_t *numbers)
{
    struct tally tally = {.total = numbers};

    tally.carried = tally.total + layout->counters;
    tally.waited = tally.carried + layout->group_count;
    tally.recent = tally.waited + layout->group_count;
    tally.recent_time = tally.recent + layout->counters;
    tally.growth = tally.recent_time + layout->group_count;
    tally.raw = tally.growth + layout->counters;
    tally.missed = tally.raw + layout->width;
    return tally;
}

/* value * numerator / denominator, which stops short of wrapping a total around. */
uint64_t tally_scale(uint64_t value, uint64_t numerator, uint64_t denominator);

/* Adds one CPU's row. */
void tally_add(const struct layout *layout, struct tally tally, const uint64_t *row);

/* Fills in missed time at the rate of `whole`, the tally of all CPUs, which may be this one. */
void tally_fill(const struct layout *layout, struct tally tally, struct tally whole);

/* Starts the next interval. */
void tally_reset(const struct layout *layout, struct tally tally);
