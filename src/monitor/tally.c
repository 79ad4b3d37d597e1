#include "monitor/tally.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

/* A light cgroup can miss the PMU for many intervals, and is owed all of that time. A busy one
 * that is shut out for an hour must not get the hour at the rate of its next few milliseconds. */
#define LEAST_CARRY_LIMIT SECOND

uint64_t tally_scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    unsigned __int128 scaled = (unsigned __int128)value * numerator / denominator;

    return (uint64_t)MIN(scaled, TALLY_TOTAL_MASK >> 1);
}

void tally_add(const struct layout *layout, struct tally tally, const uint64_t *row)
{
    for (unsigned i = 0; i < layout->group_count; i++) {
        const struct layout_group *group = &layout->groups[i];
        uint64_t enabled = 0, running = 0;

        if (group->times) {
            enabled = row[group->times];
            running = MIN(row[group->times + 1], enabled);
            tally.raw[group->times] += enabled;
            tally.raw[group->times + 1] += running;
            if (running == 0)
                tally.missed[i] += enabled;
        }
        for (unsigned slot = group->first; slot < group->first + group->count; slot++) {
            uint64_t scaled = row[slot];

            if (running > 0 && running < enabled)
                scaled = tally_scale(scaled, enabled, running);
            tally.raw[slot] += row[slot];
            tally.growth[slot] += scaled;
            tally.total[slot] += scaled;
        }
    }
}

void tally_fill(const struct layout *layout, struct tally tally, struct tally whole)
{
    for (unsigned i = 0; i < layout->group_count; i++) {
        const struct layout_group *group = &layout->groups[i];
        uint64_t missed = tally.missed[i], carried = tally.carried[i];

        if (missed == 0 && carried == 0)
            continue;
        uint64_t running = whole.raw[group->times + 1];
        if (running == 0) {
            tally.carried[i] = MIN(carried + missed, MAX(MAX(carried, missed), LEAST_CARRY_LIMIT));
            tally.missed[i] = 0;
            continue;
        }
        /* Metrics are of this interval alone, so what was carried goes to the total only. */
        for (unsigned slot = group->first; slot < group->first + group->count; slot++) {
            tally.growth[slot] += tally_scale(whole.raw[slot], missed, running);
            tally.total[slot] += tally_scale(whole.raw[slot], missed + carried, running);
        }
        tally.missed[i] = tally.carried[i] = 0;
    }
}

void tally_reset(const struct layout *layout, struct tally tally)
{
    memset(tally.growth, 0,
           (tally_size(layout) - (size_t)(tally.growth - tally.total)) * sizeof(uint64_t));
}
