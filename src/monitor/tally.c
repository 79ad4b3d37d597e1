#include "monitor/tally.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

/* One turn on the PMU. Less counted time than this may be just the edge of one slice, where a task
 * is in the kernel, so it stands for only a few times its own length. */
#define FAIR_SAMPLE (4 * MILLISECOND)
#define THIN_SAMPLE_REACH 4
/* The same, where a series has no other sample on any CPU. */
#define SOLE_SAMPLE_REACH 16

/* Some sixty turns. A group that is not counted for more of a cgroup's time is not waiting for its
 * turn but shut out, and nothing is made up for it. */
#define LONGEST_WAIT (250 * MILLISECOND)

/* A cgroup that is shut out for an hour must not get the hour at the rate of its next few
 * milliseconds. */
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
        uint64_t covered = 0, running = 0;

        if (group->times) {
            uint64_t enabled = row[group->times];

            running = MIN(row[group->times + 1], enabled);
            covered = running < FAIR_SAMPLE ? MIN(enabled, running * THIN_SAMPLE_REACH) : enabled;
            tally.raw[group->times] += enabled;
            tally.raw[group->times + 1] += running;
            tally.missed[i] += enabled - covered;
        }
        for (unsigned slot = group->first; slot < group->first + group->count; slot++) {
            uint64_t scaled = row[slot];

            if (running < covered)
                scaled = tally_scale(scaled, covered, running);
            tally.raw[slot] += row[slot];
            tally.growth[slot] += scaled;
            tally.total[slot] += scaled;
        }
    }
}

/* The counted time of earlier intervals that makes a fair sample of this one's. */
static uint64_t borrowed_time(struct tally tally, const struct layout_group *group, unsigned i)
{
    uint64_t running = tally.raw[group->times + 1];

    return running < FAIR_SAMPLE ? MIN(FAIR_SAMPLE - running, tally.recent_time[i]) : 0;
}

/* The count in this interval's counted time and in the borrowed time. */
static uint64_t pooled_count(struct tally tally, unsigned i, unsigned slot, uint64_t borrowed)
{
    return tally.raw[slot] +
           (borrowed ? tally_scale(tally.recent[slot], borrowed, tally.recent_time[i]) : 0);
}

/* Whether a sample of this length can stand for the time since the last one. */
static bool can_fill(struct tally whole, const struct layout_group *group, unsigned i,
                     uint64_t sample)
{
    uint64_t since = whole.waited[i] + whole.raw[group->times];

    if (sample == 0 || (whole.raw[group->times + 1] == 0 && since > LONGEST_WAIT))
        return false;
    return sample >= FAIR_SAMPLE || since < sample * SOLE_SAMPLE_REACH;
}

static void fill_group(const struct layout_group *group, unsigned i, struct tally tally,
                       struct tally whole)
{
    uint64_t missed = tally.missed[i], carried = tally.carried[i];
    uint64_t running = whole.raw[group->times + 1], borrowed = borrowed_time(whole, group, i);
    bool fills = can_fill(whole, group, i, running + borrowed);

    for (unsigned slot = group->first; slot < group->first + group->count; slot++) {
        /* Metrics are of this interval alone, so what comes from others goes to the total only. */
        if (running > 0)
            tally.growth[slot] += tally_scale(whole.raw[slot], missed, running);
        if (fills)
            tally.total[slot] += tally_scale(pooled_count(whole, i, slot, borrowed),
                                             missed + carried, running + borrowed);
    }
    tally.missed[i] = 0;
    tally.carried[i] =
        fills ? 0 : MIN(carried + missed, MAX(MAX(carried, missed), LEAST_CARRY_LIMIT));
}

void tally_fill(const struct layout *layout, struct tally tally, struct tally whole)
{
    for (unsigned i = 0; i < layout->group_count; i++)
        if (tally.missed[i] > 0 || tally.carried[i] > 0)
            fill_group(&layout->groups[i], i, tally, whole);
}

static void remember_rate(const struct layout_group *group, unsigned i, struct tally tally)
{
    uint64_t running = tally.raw[group->times + 1], borrowed = borrowed_time(tally, group, i);

    if (running == 0) {
        tally.waited[i] += tally.raw[group->times];
        return;
    }
    for (unsigned slot = group->first; slot < group->first + group->count; slot++)
        tally.recent[slot] = pooled_count(tally, i, slot, borrowed);
    tally.recent_time[i] = running + borrowed;
    tally.waited[i] = 0;
}

void tally_reset(const struct layout *layout, struct tally tally)
{
    for (unsigned i = 0; i < layout->group_count; i++)
        if (layout->groups[i].times)
            remember_rate(&layout->groups[i], i, tally);
    memset(tally.growth, 0,
           (tally_size(layout) - (size_t)(tally.growth - tally.total)) * sizeof(uint64_t));
}
