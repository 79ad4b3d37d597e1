/* What is known of each block device: whose requests it has served lately, and how long a request
 * takes there when it has the device to itself.
 *
 * All CPUs share this. They write it at most once in DISK_GRAIN, and with no lock: when two meet,
 * one sample is lost. */
#pragma once

#include "counters/hook/disk/loads.h"

#define DISK_GRAIN 32000ULL

/* A device that completes nothing for so long hangs, and that is nobody's fault. */
#define DISK_HANG 250000000
/* No disk takes longer for a small request. */
#define SLOWEST_ALONE 30000000
#define ALL_OFF_BEAT 65536ULL
#define FULL_SPREAD 32768ULL
/* The owner of a flush, until the request that asked for it completes. */
#define UNCLAIMED (~0ULL)

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(__u32));
} disks SEC(".maps");

static const struct disk new_disk;

#define TURN(disk, number) (&(disk)->turns[(number) & (DISK_TURNS - 1)])

static __always_inline struct disk *disk_find(__u32 device, __u64 medium)
{
    struct disk *disk = bpf_map_lookup_elem(&disks, &device);

    if (disk && disk->medium == medium)
        return disk;
    if (bpf_map_update_elem(&disks, &device, &new_disk, BPF_ANY) != 0)
        return NULL;
    disk = bpf_map_lookup_elem(&disks, &device);
    if (disk)
        disk->medium = medium;
    return disk;
}

static __always_inline bool was_seen_alone(const struct disk_pace *pace)
{
    return pace->alone_samples >= 8;
}

static __always_inline __u64 time_alone(const struct disk_pace *pace)
{
    return was_seen_alone(pace) ? MIN(pace->alone, 2 * pace->steady) : pace->bound;
}

/* Reads, writes and other operations, each up to 8 kB, 32 kB and so on; and flushes. A kind that is
 * new takes at most four times as long as the next smaller. */
static __always_inline struct disk_pace *disk_pace(struct disk *disk, __u32 operation, __u32 bytes)
{
    __u32 size = (bytes > 8 << 10) + (bytes > 32 << 10) + (bytes > 128 << 10) + (bytes > 512 << 10);
    __u64 kind = (bytes ? MIN(operation, 2) : 3) * DISK_SIZES + size;

    barrier_var(kind);
    if (kind >= DISK_KINDS)
        return NULL;
    struct disk_pace *pace = &disk->paces[kind];
    if (!pace->bound) {
        __u64 smaller = size && kind ? time_alone(pace - 1) : 0;

        pace->bound = MIN(4 * smaller ?: ALL, SLOWEST_ALONE * (bytes ? size + 1 : 4ULL));
    }
    return pace;
}

static __always_inline __u64 distance(__u64 a, __u64 b)
{
    return a > b ? a - b : b - a;
}

/* A request has been alone only if none has overlapped another for long. To ask that of its own
 * life alone would pick the quick ones of a busy device. */
static __always_inline void disk_learn(struct disk *disk, struct disk_pace *pace, __u64 start,
                                       __u64 now)
{
    __u64 time = now - start, gap = less(now, MAX(start, disk->completed));

    if (gap > DISK_HANG) {
        disk->completed = now;
        return;
    }
    pace->samples += pace->samples < 128;
    pace->recent = moved_toward(pace->recent, time, MIN(pace->samples, 16));
    pace->steady = moved_toward(pace->steady, time, pace->samples);
    if (start < disk->completed || !disk->completed) {
        disk->overlapped = now;
        /* One hiccup is not to hide a steady beat. */
        gap = MIN(gap, 3 * disk->gap + 16 * DISK_GRAIN);
        disk->gap = moved_toward(disk->gap, gap, 16);
        bool is_off = 5 * distance(gap, disk->gap) > disk->gap;
        disk->off_beat = moved_toward(disk->off_beat, is_off * ALL_OFF_BEAT, 64);
    } else if (start > disk->overlapped + 16 * pace->recent + 128 * DISK_GRAIN) {
        pace->alone_samples += pace->alone_samples < 64;
        pace->alone = moved_toward(pace->alone, time, pace->alone_samples);
        pace->alone_deviation =
            moved_toward(pace->alone_deviation, distance(time, pace->alone), pace->alone_samples);
    }
    if (pace->samples >= 128)
        pace->bound = MIN(pace->bound, 2 * pace->steady);
    disk->completed = now;
}

/* A device at its limit may complete requests at a steady beat, however many wait. One with room
 * completes them as they come. */
static __always_inline bool has_steady_beat(const struct disk *disk, const struct disk_pace *pace)
{
    return disk->gap > 4 * DISK_GRAIN && 2 * pace->recent > 5 * disk->gap &&
           disk->off_beat < ALL_OFF_BEAT * 2 / 5;
}

/* Some requests are slow by chance. They are delayed only if their kind takes longer than this on
 * average, which allows for the error in what is known of it. */
static __always_inline __u64 usual_time(const struct disk_pace *pace)
{
    return time_alone(pace) * 5 / 4 + pace->alone_deviation / 2 +
           16 * pace->alone_deviation / (pace->alone_samples + 1);
}

static __always_inline bool is_delayed(const struct disk_pace *pace, __u64 time)
{
    return moved_toward(pace->recent, time, 16) > usual_time(pace);
}

/* How much longer a request took than it would have alone. */
static __always_inline __u64 disk_delay(const struct disk *disk, const struct disk_pace *pace,
                                        __u64 time, bool is_slow)
{
    /* Only its beat shows the limit of a device that was never seen at rest. */
    if (!was_seen_alone(pace) && has_steady_beat(disk, pace))
        return less(time, MIN(disk->gap, pace->bound));
    return is_slow ? less(time, time_alone(pace)) : 0;
}

/* A queue adds much the same wait to each request, so their times become more alike. Storage that
 * has slowed keeps its quick and its slow ones. Times that were always alike show neither. */
static __always_inline bool shows_queue(const struct disk_pace *pace)
{
    return pace->calm_spread > FULL_SPREAD / 8 && 2 * pace->spread < pace->calm_spread;
}

static __always_inline void disk_learn_load(struct disk *disk, struct disk_pace *pace,
                                            const struct completion *done, bool is_slow)
{
    __u64 now = done->now, time = now - done->start;

    if (is_slow && pace->recent > 2 * time_alone(pace))
        disk->delayed_until = MAX(disk->delayed_until, now + 4 * time);
    bool is_calm = !is_slow && now > disk->delayed_until && pace->steady < usual_time(pace) &&
                   4 * pace->recent < 5 * pace->steady;
    __u64 key = hash_of(done->owner, 64) + (done->medium << 16) + ((__u64)pace - (__u64)disk);
    __u64 growth = load_growth(key, now, time, disk->skipped, is_calm, shows_queue(pace));
    __u64 spread =
        MIN(distance(time, pace->recent) * FULL_SPREAD / (pace->recent + 1), FULL_SPREAD);

    pace->spread = (__u16)moved_toward(pace->spread, spread, 16);
    if (is_calm)
        pace->calm_spread = (__u16)moved_toward(pace->calm_spread, spread, 64);
    disk->grown_until = MAX(disk->grown_until, now + growth);
}

/* Whether the owner of a request only suffers with the rest: the device once carried all of its
 * present loads without delay, and shows no limit. After a mild slowing only some requests are
 * slow, but their mean is half as long again as its least. */
static __always_inline bool disk_has_slowed(const struct disk *disk, const struct disk_pace *pace,
                                            __u64 now, bool is_slow)
{
    return (is_slow || 4 * pace->steady > 3 * pace->bound) && now >= disk->grown_until &&
           !has_steady_beat(disk, pace);
}

static __always_inline void disk_add_turn(struct disk *disk, __u64 owner, __u64 start, __u64 now)
{
    __u64 latest = disk->latest;
    struct disk_turn *last = TURN(disk, latest);
    __u64 begin = MAX(start, last->end);

    if (now - begin > DISK_HANG)
        owner = 0;
    if (owner == last->owner && begin == last->end) {
        last->end = now;
        return;
    }
    *TURN(disk, latest + 1) = (struct disk_turn){begin, now, owner};
    disk->latest = latest + 1;
}

/* Whom the device served at a moment; 0 if nobody. */
static __always_inline __u64 disk_served(const struct disk *disk, __u64 moment)
{
    __u64 number = disk->latest;

    for (__u64 step = DISK_TURNS / 2; step; step /= 2)
        number -= step & (__u64)((__s64)(moment - TURN(disk, number - step)->end) >> 63);
    const struct disk_turn *turn = TURN(disk, number);
    return moment >= turn->begin && turn->owner != UNCLAIMED ? turn->owner : 0;
}
