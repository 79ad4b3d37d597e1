/* What the BPF programs and user space share.
 *
 * Each counted cgroup has a row. A CPU adds to a row in an entry of its own, in one of two banks:
 * it writes one bank while user space empties the other. A bank has fewer entries than there can
 * be rows, so one that has to make way is added to its row's overflow, which all CPUs share. */
#pragma once

#include <linux/types.h>

#include "counters/hook/disk/state.h"
#include "events/numbers.h"

#define HOOK_MAX_COUNTERS 512
#define HOOK_MAX_READERS (4 * HOOK_MAX_COUNTERS)
#define HOOK_CHUNK_ROWS 256 /* overflows come in chunks, added as cgroups need them */
#define HOOK_SPARE_ROWS 256 /* kept ready for cgroups that are about to be made */
#define HOOK_CACHE_BITS 9
#define HOOK_CACHE_WAYS 2
#define HOOK_NAME_SIZE 260 /* NAME_MAX, and enough to see that a name is longer */
#define HOOK_PACES 256
#define HOOK_SPILLS 8192
#define HOOK_STACKS 4096
#define HOOK_ASKED 64
#define HOOK_SYMBOL_SIZE 64
#define STACK_DEPTH 24
#define HOOK_THROTTLINGS 128
#define HOOK_VICTIMS 512
#define TASK_WAYS 4
#define HISTORY_LEVELS 10
#define HISTORY_RUNS 128

#define ROW_ROOT 0U
#define ROW_IDLE 1U
#define ROW_NONE 0xffffffffU

/* A handle is a row, with the serial number of its present use. It is never used again, so what
 * was said of one cgroup cannot pass to the next that gets the row. 0 is nobody. */
#define ROW_BITS 24
#define HANDLE(serial, row) ((__u64)(serial) << ROW_BITS | (row))
#define ROW_OF(handle) ((__u32)(handle) & ((1U << ROW_BITS) - 1))
#define HANDLE_ROOT HANDLE(1, ROW_ROOT)
#define HANDLE_IDLE HANDLE(1, ROW_IDLE)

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

/* What has a place in an entry: the numbers, one for blame, and the rest for sampling. */
enum {
    PLACE_HELD = NUMBER_COUNT, /* see known_holder() */
    PLACE_TIME,
    PLACE_UNREAD_TIME,
    PLACE_SHORT_SLICES,
    PLACE_LONG_SLICES = PLACE_SHORT_SLICES + SLICES_NUMBERS,
    PLACE_COUNT = PLACE_LONG_SLICES + SLICES_NUMBERS,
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

/* An entry is an array: its key, the places that are wanted, one number for each reader, and with
 * sampling one more for each kind of slice and reader of a device. Those hold what the slices that
 * were read stand for. The key is 0 if it is not in use, and else links the ones that are. */
#define ENTRY_KEY(row, next) (((__u64)(row) + 1) << 32 | (next))
#define ENTRY_ROW(key) ((__u32)((key) >> 32) - 1)
#define ENTRY_NEXT(key) ((__u32)(key))

/* A row's overflow is laid out as an entry, with a key that is not 0 if anything was added. Where
 * there are pairs, this follows. */
struct overflow_tail {
    __u64 handle; /* user space keeps it, in the row's first overflow */
    /* Of the pairs whose two sides went to overflows: a bit for each CPU or device, modulo 64. */
    __u64 met_on[BLAME_KIND_COUNT];
};

#define OVERFLOW_TAIL(overflow, settings)                                                          \
    ((struct overflow_tail *)((overflow) + (settings).overflow_width))

/* Where an overflow is in its chunk. `part` is the CPU with PerCPU, and else 0. */
#define OVERFLOW_INDEX(part, bank, row)                                                            \
    (((part)*2 + (bank)) * HOOK_CHUNK_ROWS + (row) % HOOK_CHUNK_ROWS)

/* The budget is a share of a CPU's time, in units of 2 to the minus this. */
#define BUDGET_BITS 20

/* Fixed before loading, so that the verifier removes what does not apply. */
struct hook_settings {
    __u64 traits; /* of the kernel */
    __s64 statistics_offset;
    __u32 classes;        /* of the numbers that are wanted, a bit for each */
    __u32 entries;        /* in a bank: a power of two, and one more for idle */
    __u32 width;          /* of an entry */
    __u32 overflow_width; /* that, and the numbers that only pairs carry */
    __u32 pairs;          /* in a bank: a power of two, or 0 */
    __u32 listed;         /* tasks in a CPU's list */
    __u32 task_sets;
    __u32 budget; /* for reading devices; 0 if they are always read */
    __u32 first_reader, memory_readers, readers; /* those of devices come last */
    __u8 cgroup_v1, per_cpu;
    __u8 hybrid;     /* some counters are not open on every CPU */
    __u8 skips_idle; /* nothing wants what devices count while the CPU idles */
    __u8 names_processes;
    __u16 at[PLACE_COUNT];        /* each one's index in an entry; 0 if it is not wanted */
    __u8 kinds[HOOK_MAX_READERS]; /* enum reader_kind */
};

#define CLASS_BIT(class) (1U << CLASS_##class)

/* The verifier removes a branch on a setting, but leaves the load and the test before it, and a
 * switch has sixty of those. So for these, the loader writes the value into the instruction that
 * has CONSTANT_MARK plus the constant's number. */
enum {
    CONSTANT_TRAIT = 0,
    CONSTANT_CLASS = 64,
    CONSTANT_PLACE = 96,
    CONSTANT_COUNT = CONSTANT_PLACE + PLACE_COUNT,
    CONSTANT_MARK = 0x5e771a00,
};

static inline __u64 constant_value(const struct hook_settings *settings, __u32 number)
{
    return number >= CONSTANT_PLACE   ? settings->at[number - CONSTANT_PLACE]
           : number >= CONSTANT_CLASS ? settings->classes >> (number - CONSTANT_CLASS) & 1
                                      : settings->traits >> number & 1;
}

/* What else a pair says of its time. */
enum pair_detail {
    PAIR_PLAIN,
    PAIR_PROCESS, /* a sample that only names a process: the time is counted elsewhere */
    PAIR_DEVICE,
    PAIR_STACK, /* a stall, whose culprit is the number of a stack, or 0 */
};

/* Time for one of a cgroup's numbers, together with whom it was lost to. Any program can add one.
 */
struct hook_pair {
    __u64 victim; /* a handle; 0 in a place that is free */
    union {
        struct {
            __u64 culprit; /* a handle, if the number is the "others" of a blame_kind */
            __u64 count;   /* of disk requests */
        };
        char process[16];
    };
    __u64 time;
    __u32 where; /* the CPU of a wait, the PID of a process, or MAJOR << 20 | MINOR */
    __u8 number, detail;
    __u16 next; /* in a bank, the next place in use plus 1; in the spill, the CPU */
};

/* Pairs that have no room in a bank, from all CPUs. One is complete once it has a victim. */
struct hook_spill {
    __u64 head; /* the programs' */
    __u64 tail; /* user space's */
    struct hook_pair pairs[HOOK_SPILLS];
};

/* A task's accounts, as far as they are booked. The task's CPU writes them while the task runs.
 * Otherwise whoever advances `delay` atomically has that time to book. */
struct hook_task {
    __u64 start_time; /* tells it from an earlier task at the same address */
    __u64 cgroup_id;
    __u64 runtime, faults, migrations, delay, arrivals;
    __u64 waited;    /* so far in its present wait */
    __u64 asleep_at; /* see is_sleep() */
    __u64 is_listed;
    struct task_mark {
        __u64 time, queue; /* when it was last booked, and in which cfs_rq */
        __u64 throttled;   /* that queue's clock of throttling by then */
        __u32 is_throttled, is_donor;
    } mark;
    struct task_stall {
        __u64 since;
        __u64 booked;      /* up to when; 0 if the task is not stalled */
        __u64 delay;       /* its run_delay as it began, with any of it that was taken for a wait */
        __u64 last_sought; /* the number of the last sleep that seek_fuse() has looked at */
        __u32 stacks[3];   /* the latest seen, for each of the numbers that flags can tell */
        __u8 number;
        __u8 has_stack;   /* the one for that number is of this very stall */
        __u8 is_asked;    /* user space has been asked to have it copied */
        __u8 is_for_fuse; /* it is that sleep */
    } stall;
    __u64 unused[4]; /* so that no two share a cache line */
};

_Static_assert(sizeof(struct hook_task) % 64 == 0, "whole cache lines");

struct hook_stack {
    __u64 addresses[STACK_DEPTH];
};

/* The task that a CPU is running. The switch, the flush and a move write this. */
struct hook_running {
    __u64 task;       /* as far as switches were reported */
    __u64 cgroup_id;  /* 0 for idle */
    __u64 handle;     /* being charged */
    __u64 charged_at; /* by the monotonic clock */
    __u32 process;
    __u32 busy;            /* a move, which can be interrupted, is at work here */
    __u32 idle_hides_work; /* a switch to idle was not reported */
    __s32 until_named;     /* the run-time until the next sample of a process */
    __u64 reclaims_since;  /* by the monotonic clock, or 0; the programs of reclaim write it too */
    __u64 taken_at, interrupted, stolen; /* the CPU's statistics, plus 1, as they were last read */
    __u64 left_out;   /* likewise, the interrupts that are in nobody's run-time */
    __u64 next_stack; /* see needs_stack() */
    __s64 until_stack;
    /* Its accounts as it came, which serve if it has none in the table of tasks. */
    struct hook_task accounts;
    struct hook_stack stack;
};

/* What the flush has been told, or has seen. */
struct hook_orders {
    __u64 began;        /* by the run queue's clock */
    __u64 epoch;        /* cached handles of another are stale */
    __u32 bank;         /* being written */
    __u32 is_sched_ext; /* so who holds the CPU says nothing of a wait */
};

/* The programs write a bank while it is the CPU's present one, and else user space does. */
struct hook_bank {
    __u32 first_entry, first_pair; /* of its lists: ROW_NONE if empty; the place plus 1, or 0 */
};

/* Who has held a CPU: each run lasts from the end of the one before. Level 0 has the latest runs as
 * they were. Each further level reaches four times as far back, and has whoever ran at one random
 * moment in each of its cells of time. Written along with `running`. */
struct hook_history {
    __u64 holder;      /* since the latest run; 0 if that says nothing of waits */
    __u64 next_moment; /* of any level */
    struct history_level {
        __u64 moment; /* its next */
        __u64 count;  /* of all runs so far */
        struct history_run {
            __u64 end, holder;
        } runs[HISTORY_RUNS];
    } levels[HISTORY_LEVELS];
};

/* What a task's cfs_rq says of throttling. */
struct queue_view {
    __u64 address, now;
    __u64 clock;      /* the time of the throttlings that have ended, by its best clock */
    __u64 ongoing;    /* and that of the one that has not */
    __u64 pelt_clock; /* the first again, by the PELT clock */
    __u64 pelt_since; /* the latest began, by that clock */
    __u32 is_throttled, task_is_throttled;
};

/* A queue's latest throttling that has ended, by the run queue's clock. */
struct hook_throttling {
    __u64 queue, clock, pelt_clock; /* as in its view */
    __u64 start, end, end_before;
    __u64 stretch; /* from the queue's clock to wall time, in 1024ths */
};

/* The programs that can interrupt each other have a wait each to work on. It is kept in a map, as
 * the verifier would follow one on the stack through every run of the history. */
enum {
    WAIT_OF_RUNNING,
    WAIT_OF_MIGRATION,
    WAIT_OF_REVIEW,
    WAIT_PLACES
};

struct hook_wait {
    __u64 task, victim, from, to;
    __u32 cpu, is_yielding;
    struct task_mark mark; /* of the task, from before the wait */
    struct queue_view queue;
    struct quota_view {
        __u64 throttled_at; /* the latest of the quotas above the queue, before Linux 6.5 */
        __u64 refill;       /* the latest start of one of their periods */
    } quotas;
    struct blame_window {
        __u64 from, to, time; /* the time is spread evenly over the window */
    } windows[2], walk;
    __u64 cursor, stride, holder;
    struct hook_pair pair;
};

/* How closely waits are blamed. Any program writes this, and a lost update does no harm. */
struct hook_effort {
    __u64 paid_until;           /* see choose_stride() */
    __u64 waited[HOOK_VICTIMS]; /* by each row since the last flush; the low byte tells which */
    __u64 flushes;
};

/* The tasks that may lose time where no run queue shows them. The switch adds; the review removes.
 */
struct hook_review {
    __u32 listed, next_listed;
    __u32 list; /* of the run queue's, that is being walked */
    __u64 rq, node;
};

struct hook_sampling {
    __u64 slice_began, earned_at;
    __u64 weight; /* how many slices this one stands for, with itself; 0 if it is not read */
    __s64 credit; /* for reading, in nanoseconds shifted by BUDGET_BITS */
    __u64 read_cost, empty_time, reads, samples;
    struct slice_change {
        __u64 now, spacing, empty_time, next_weight;
        __u32 is_long;
    } change; /* that is being made, as the stack has no room for it */
    struct hook_reading {
        __u64 counter, enabled, running;
    } reading; /* of a group's leader */
    struct sampling_pace {
        __u64 seen_at, gap, length;
    } paces[HOOK_PACES]; /* how often the rows get this CPU, and for how long */
};

/* The programs time one of this many runs, on average. */
#define TIMED_RUNS 64

/* Totals since the start, which user space only reads. */
struct hook_timing {
    __u64 until_timed, switches, switch_cost, other_cost;
};

/* A perf counter. User space writes the last three fields. */
struct hook_reader {
    __u64 last;   /* as it was last read */
    __u64 empty;  /* how much it grows between two reads with nothing in between */
    __u64 sample; /* what its last read has added for slices that were not read */
    __u64 event;  /* the kernel's address of it, once that is known */
    __u32 absent, failed;
};

/* User space writes `is_active`, and sets the rest to its start while that is 0. */
struct hook_cpu {
    __u32 is_active;
    __u32 adds_pair; /* a program that can be interrupted is at work on the bank's pairs */
    __u64 random, scratch;
    struct hook_orders orders;
    struct hook_timing timing;
    struct hook_running running;
    struct hook_bank banks[2];
    struct hook_review review;
    struct hook_history history;
    struct hook_wait waits[WAIT_PLACES];
    struct hook_effort effort;
    __u64 submitted;              /* requests, as on_request counts them */
    struct completion completion; /* this and the next two are on_completion's */
    struct hook_pair disk_pair;
    __u16 skipped[SKIP_PLACES]; /* completions since this CPU made a turn, by medium */
    struct hook_throttling throttlings[HOOK_THROTTLINGS];
    struct hook_sampling sampling;
    struct cached_handle {
        __u64 tag, handle;
    } cache[1 << HOOK_CACHE_BITS][HOOK_CACHE_WAYS];
    struct hook_reader readers[];
};

/* Of all CPUs together. */
struct hook_globals {
    __u64 began_at; /* the monotonic time of the first flush */
    __u64 address;  /* its own; see key_of() */
    __u64 notices_lost;
    __u64 has_overflowed[2]; /* each bank, since user space has emptied its overflows */
    /* What to add to the monotonic clock for the run queues' at least, and when that was seen. */
    __s64 clock_offset;
    __u64 clock_offset_at;
    __s64 times_sleepers; /* see is_sleep() */
    /* The rest is for programs that user space runs, one at a time. */
    __u64 asked_count;
    __u32 asked[HOOK_ASKED]; /* tasks whose stalls last, and whose stacks the review wants */
    struct hook_stack stack;
    char symbol[HOOK_SYMBOL_SIZE];
    __u8 code[8]; /* before the symbol's address */
};

/* The arguments of the programs that user space runs. */
struct hook_request {
    __u64 epoch, bank; /* the CPU writes that bank from then on */
    __u64 flags, address;
};

enum {
    REQUEST_REVIEW = 1, /* the flush ends a frame, so waits that last are to be booked first */
    REQUEST_TICKLESS = 2,
    REQUEST_SCHED_EXT = 4,
};

/* What those return, as bits. */
enum {
    REPLY_BUSY = 1,   /* it has interrupted another program, and so has done nothing */
    REPLY_REVIEW = 2, /* likewise, and the review has more to do */
    REPLY_CORE_SCHEDULING = 4,
};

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
