/* Tells a device that has more to do from one that has become slower.
 *
 * A load is one cgroup's requests of one kind on one device. Its pace is learnt while the device
 * delays nobody. If no load has outgrown that pace, none is the cause of a delay. */
#pragma once

#include "counters/hook/common.h"

/* A load that is new to the table is taken to have had one request in this time. */
#define SLOWEST_PERIOD 250000000
/* One request, in a load's `lead`. */
#define LEAD_UNIT 256
/* A load has grown when it is this many requests ahead of one and a half times its pace. */
#define MOST_LEAD 8
/* A load cannot get faster on a device that is full. With that many requests in flight there, it
 * has grown if it only keeps its pace. */
#define DEEP_LOAD 8
/* After so many samples the period has come down from SLOWEST_PERIOD, and is averaged longer. */
#define SETTLED_LOAD 160
/* One completion, in a device's `skipped`. */
#define SKIP_UNIT 256ULL

SHARED_ARRAY(loads);

static __always_inline __s64 allowed_in(__u64 time, __u64 period)
{
    return (__s64)(MIN(time, 16ULL * SLOWEST_PERIOD) * (LEAD_UNIT * 3 / 2) / (period + 1));
}

/* Takes one completion, of a request that took `time`, which also stands for those that were
 * `skipped`. Gives for how long the load counts as grown, or 0. Requests may complete in a bunch,
 * so a load may fall behind by as much as that time. */
static __always_inline __u64 load_growth(__u64 key, __u64 now, __u64 time, __u64 skipped,
                                         bool is_calm, bool is_full)
{
    __u32 index = (__u32)hash_of(key, LOAD_BITS);
    struct disk_load *load = bpf_map_lookup_elem(&loads, &index);

    if (!load)
        return 0;
    if (load->key != key) {
        load->key = key;
        load->period = SLOWEST_PERIOD;
        load->samples = 0;
    }
    __u64 period = load->period;
    __u64 elapsed = less(now, load->completed) * SKIP_UNIT / (SKIP_UNIT + skipped);
    __s64 lead = MAX(load->lead - allowed_in(elapsed, period), -allowed_in(time, period)) +
                 (is_full && time > DEEP_LOAD * period ? 2 * LEAD_UNIT : LEAD_UNIT);

    load->completed = now;
    load->lead = (__s32)MIN(lead, 2LL * MOST_LEAD * LEAD_UNIT);
    /* A pause says little of the pace at which a load works. */
    elapsed = MIN(elapsed, MIN(4 * period, SLOWEST_PERIOD));
    if (is_calm) {
        load->samples += load->samples < SETTLED_LOAD;
        load->period = moved_toward(period, elapsed, load->samples < SETTLED_LOAD ? 16 : 64);
    }
    return lead > 1LL * MOST_LEAD * LEAD_UNIT ? 2 * (time + elapsed) : 0;
}
