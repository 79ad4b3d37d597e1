/* What the BPF programs and their loader share.
 *
 * Each counted cgroup has a row. A CPU adds to a row in an entry of its own, in one of two banks:
 * it writes one bank while user space empties the other. A bank has fewer entries than there can
 * be rows, so one that has to make way is added to its row's overflow, which all CPUs share. */
#pragma once

#include <linux/types.h>

#include "events/numbers.h"

#define HOOK_MAX_COUNTERS 512
#define HOOK_MAX_READERS (4 * HOOK_MAX_COUNTERS)
#define HOOK_CHUNK_ROWS 256 /* overflows come in chunks, added as cgroups need them */
#define HOOK_SPARE_ROWS 256 /* kept ready for cgroups that are about to be made */
#define HOOK_CACHE_BITS 10
#define HOOK_NAME_SIZE 260 /* NAME_MAX, and enough to see that a name is longer */
#define HOOK_PACES 256
#define HOOK_STARVING 128
#define HOOK_SUMS 3
#define HISTORY_LEVELS 6
#define HISTORY_RUNS 128

#define ROW_ROOT 0U
#define ROW_IDLE 1U
#define ROW_NONE 0xffffffffU

/* What sampling keeps of each kind of slice. */
enum {
    SLICES_UNREAD_TIME,
    SLICES_STOOD_FOR_TIME, /* that of the slices that were read, times the number each stands for */
    SLICES_SAMPLES,
    SLICES_NUMBERS,
};
#define SLICE_KINDS 2

/* In 16ths. A slice that was sure to be read stands for a trace of others, which decides only where
 * there is no true sample. */
#define STANDS_FOR(weight) (16 * ((weight)-1) + 1)

#define SCHEDULER_ALL_WAITS (NUMBER_BIT(NUMBER_WAIT_UNEXPLAINED) - NUMBER_BIT(NUMBER_WAIT_TIME))
#define SCHEDULER_WAIT_PARTS (SCHEDULER_ALL_WAITS & -NUMBER_BIT(NUMBER_WAIT_THROTTLED))
#define SCHEDULER_WAIT_SIDES (SCHEDULER_ALL_WAITS & -NUMBER_BIT(NUMBER_WAIT_SELF))

/* What sampling keeps in an entry, beside the numbers. */
enum {
    NUMBER_TIME = NUMBER_COUNT,
    NUMBER_UNREAD_TIME,
    NUMBER_SHORT_SLICES,
    NUMBER_LONG_SLICES = NUMBER_SHORT_SLICES + SLICES_NUMBERS,
    PLACE_COUNT = NUMBER_LONG_SLICES + SLICES_NUMBERS,
};

/* How the hook comes by the value of a perf counter. */
enum reader_kind {
    READER_MEMORY = PLACE_COUNT, /* the kernel counts it in memory */
    READER_FAULTS,               /* likewise, and each task counts its own too */
    READER_DEVICE,               /* from a register */
    READER_LEADER,               /* likewise, with its group's times in the next two */
    READER_TIME,
    READER_MEMBER, /* a device in the group of the leader before it */
};

/* An entry is an array of numbers: its key, the hook's own numbers that are wanted, one for each
 * reader, and with sampling one more for each kind of slice and reader of a device. Those hold what
 * the slices that were read stand for. The key is 0 if it is not in use, and else links the ones
 * that are. */
#define ENTRY_KEY(row, next) (((__u64)(row) + 1) << 32 | (next))
#define ENTRY_ROW(key) ((__u32)((key) >> 32) - 1)
#define ENTRY_NEXT(key) ((__u32)(key))

/* A row's overflow is laid out as an entry, with a key that is not 0 if anything was added. Where
 * the sides of waits are counted, this follows. */
struct row_kin {
    /* Time of pairs that found no room: */
    __u64 within;                /* both are below this row, and not below one child */
    __u64 within_sum[HOOK_SUMS]; /* this row waited behind another member of one of its sums */
    /* Only in the row's first overflow: */
    __u32 parent, depth;   /* its parent's depth is less */
    __u32 sums[HOOK_SUMS]; /* a number for each that it adds to, or 0 */
    __u32 unused;
};

/* Where an overflow is in its chunk. `part` is the CPU with PerCPU, and else 0. */
#define OVERFLOW_INDEX(part, bank, row)                                                            \
    (((part)*2 + (bank)) * HOOK_CHUNK_ROWS + (row) % HOOK_CHUNK_ROWS)

/* The budget is a share of a CPU's time, in units of 2 to the minus this. */
#define BUDGET_BITS 20

/* Fixed before loading, so that the verifier removes what does not apply. */
struct hook_settings {
    __u32 entries; /* in a bank: a power of two, and one more for idle */
    __u32 width;   /* of an entry */
    __u32 pairs;   /* in a bank: a power of two */
    __u32 wanted;  /* the scheduler's events, a bit for each */
    __u32 budget;  /* for reading devices; 0 if they are always read */
    __u32 first_reader, memory_readers, readers; /* those of devices come last */
    __u8 cgroup_v1, per_cpu;
    __u8 hybrid;                  /* some counters are not open on every CPU */
    __u8 skips_idle;              /* nothing wants what devices count while the CPU idles */
    __u8 reads_times;             /* the kernel has bpf_perf_event_read_value */
    __u8 reads_memory;            /* and bpf_probe_read_kernel */
    __u16 at[PLACE_COUNT];        /* each number's place in an entry; 0 if it is not wanted */
    __u8 kinds[HOOK_MAX_READERS]; /* enum reader_kind */
};

struct hook_cached {
    __u64 cgroup_id;
    __u32 row, epoch;
};

/* One row waited behind another. */
struct hook_pair {
    __u64 key; /* as ENTRY_KEY(victim, culprit) */
    __u64 time;
    __u64 score; /* its time, less that of the pairs that it has kept out */
};

/* Who has held a CPU: each run lasts from the end of the one before. Level 0 has the latest runs
 * as they were. Each further level reaches 16 times as far back, and gives each of its cells of
 * time to whoever ran at one random moment in it. */
struct hook_history {
    __u64 moment; /* the next of those */
    __u64 count;  /* of all runs so far */
    struct {
        __u64 end, row;
    } runs[HISTORY_RUNS];
};

/* Goes back through a CPU's history, from each level to the next where one ends. */
struct hook_walk {
    __u64 from, cursor;
    __u64 left; /* of the time to blame, which is spread evenly from `from` to `cursor` */
    __u32 cpu, history_cpu, victim;
    __u32 level, back; /* 0 back is what has happened since the level's latest run */
};

/* Waiting that is still to be booked. Of the time that was not throttled, some may lie before the
 * throttling and the rest after it. Each of the two is blamed on the runs of a window. */
struct hook_wait {
    __u64 time, throttled, time_before;
    struct {
        __u64 from, to;
    } before, after;
    __u32 cpu, row;
};

/* A task as it was when it was last booked. */
struct hook_task {
    __u64 cgroup_id; /* 0 until it is filled in */
    __u64 runtime, faults, migrations, delay, arrivals;
    __u64 waited;            /* so far in its present wait */
    __u64 seen_at, queue;    /* the time, and its cfs_rq if it may wait throttled from then on */
    __u64 throttled;         /* that queue's time throttled */
    __u64 moved_asleep_at;   /* see take_wait() */
    struct hook_wait behind; /* on the CPUs that it has left while it waited */
};

/* A perf counter. User space writes the last three fields. */
struct hook_reader {
    __u64 last;   /* as it was last read */
    __u64 empty;  /* how much it grows between two reads with nothing in between */
    __u64 sample; /* what its last read has added for slices that were not read */
    __u64 event;  /* the kernel's address of it, once that is known */
    __u32 absent, failed;
};

/* Written by its own CPU alone, apart from `active`, `starving` and the readers. */
struct hook_cpu {
    __u32 active;
    __u32 busy;      /* a program that can be interrupted is at work here */
    __u64 task;      /* running, as far as switches were reported */
    __u64 cgroup_id; /* the running task's; 0 for idle */
    __u32 process;   /* the running task's */
    __u32 row;       /* being charged */
    __u32 bank;      /* being written */
    __u32 epoch;     /* cached rows of another are stale */
    __u32 first[2];  /* each bank's list of entries */
    __u32 overflowed[2], has_pairs[2];
    __u32 idle_hides_work; /* a switch to idle was not reported */
    __u32 until_timed;     /* runs of the hook */
    __u64 charged_at, random, next_moment, timed_since, scratch;

    /* Sampling. */
    __u64 slice_began, earned_at;
    __u64 weight; /* how many slices this one stands for, with itself; 0 if it is not read */
    __s64 credit; /* for reading, in nanoseconds shifted by BUDGET_BITS */
    __u64 read_cost, empty_time, reads, samples;

    /* Totals since the start. */
    __u64 waited, unexplained, timed_runs, timed_cost;

    struct hook_task stand_in; /* for a running task that has no storage */
    struct hook_history history[HISTORY_LEVELS];
    struct hook_walk walk;
    struct hook_cached cache[1 << HOOK_CACHE_BITS];
    struct {
        __u64 seen_at, gap, length;
    } paces[HOOK_PACES]; /* how often the rows get this CPU, and for how long */
    __u64 starving_count;
    struct hook_wait starving[HOOK_STARVING];
    struct hook_reader readers[];
};

/* The hook times one of this many runs, on average. */
#define TIMED_RUNS 64

/* The arguments of the flush program. The CPU writes `bank` from then on. */
struct hook_flush {
    __u64 epoch, bank;
};

/* What the flush returns if it has interrupted another program, and so has done nothing. Otherwise
 * it returns the scheduler's events that this kernel cannot give. */
#define FLUSH_BUSY 0x80000000U

enum notice_kind {
    NOTICE_MADE,
    NOTICE_REMOVED,
    NOTICE_MOVED,   /* a task, while it or its threads may be running on other CPUs */
    NOTICE_RENAMED, /* or anything else that takes a scan to understand */
};

/* Only NOTICE_MADE has the fields from `row` on. */
struct hook_notice {
    __u32 kind;
    union {
        __u32 parent_row;
        __u32 cpu; /* where the task that was moved runs, or ROW_NONE */
    };
    __u64 id;  /* of the cgroup; for a move, of the process if its threads went too */
    __u32 row; /* the spare that it was given, or ROW_NONE */
    __u64 parent_id, time;
    char name[HOOK_NAME_SIZE]; /* empty if it cannot be copied whole */
};
