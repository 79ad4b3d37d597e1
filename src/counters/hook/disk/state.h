/* What the disk programs keep in maps, which user space only makes room for. */
#pragma once

#include <linux/types.h>

#define TICKET_SET_BITS 12
#define TICKET_WAYS 4
#define LOAD_BITS 10
#define SKIP_PLACES 64
#define MOST_DISKS 4096
#define DISK_TURNS 128
#define DISK_SIZES 5
#define DISK_KINDS (3ULL * DISK_SIZES + 1)

/* What the submitter of a request knows, and the request does not. */
struct ticket {
    __u64 key;
    __u64 owner;            /* 0 for a kernel thread */
    __u64 issued;           /* only if the kernel does not time the request */
    __u64 kept_until : 63;  /* the jiffy by which the first of a set gives way */
    __u64 is_passed_on : 1; /* by a loop device, on which it is counted */
};

struct ticket_set {
    struct ticket ways[TICKET_WAYS];
};

/* The request that a CPU is completing. The stack has no room for it. */
struct completion {
    __u64 owner;   /* 0 for a step of another request */
    __u64 culprit; /* for the time that it took of the device */
    __u64 start, now, medium;
    __u32 device, operation, bytes, is_counted;
    struct ticket ticket;
};

/* The time up to a completion, from the one before or from the request's start. */
struct disk_turn {
    __u64 begin, end, owner;
};

/* Moving averages of the time of one kind of request. */
struct disk_pace {
    __u64 recent, steady; /* over 16 and 128 requests */
    __u64 alone, alone_deviation;
    __u64 bound; /* on the time alone, for as long as that has too few samples */
    __u16 samples, alone_samples;
    __u16 spread, calm_spread; /* how far a time is from `recent`, as a share of that */
};

struct disk_load {
    __u64 key, completed;
    __u64 period; /* the mean time between its completions, while the device is calm */
    __s32 lead;
    __u32 samples;
};

struct disk {
    __u64 medium; /* which changes when the device's number is used again */
    __u64 completed, overlapped;
    __u64 gap;      /* between completions, while requests overlap */
    __u64 off_beat; /* the share of those gaps that are a fifth off their mean */
    __u64 skipped;  /* the mean number of completions between two that make a turn */
    __u64 delayed_until, grown_until;
    __u64 latest; /* the number of a turn */
    struct disk_pace paces[DISK_KINDS];
    struct disk_turn turns[DISK_TURNS];
};

_Static_assert(sizeof(struct disk) <= 4000, "with its place in the map, it is to fit in a page");
