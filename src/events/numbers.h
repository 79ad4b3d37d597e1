/* The numbers that the hook keeps without a perf counter. The BPF programs include this too. */
#pragma once

#include "machine/kernel_traits.h"

/* The part of the hook that keeps a number. Only the parts that are wanted are loaded. */
enum number_class {
    CLASS_COUNTS,
    CLASS_RUNNING,
    CLASS_WAITS,
    CLASS_CAUSES, /* of waits */
    CLASS_STALLS,
    CLASS_RECLAIM,
    CLASS_TAKEN, /* from a task that is on a CPU */
    CLASS_DISK,
    CLASS_DISK_BLAME,
};

#define NEEDS_CAUSES (TRAIT(DELAYS) | TRAIT(QUEUES))
#define NEEDS_STATISTICS (TRAIT(QUEUES) | TRAIT(CPU_STATISTICS) | TRAIT(READS_MEMORY))
#define NEEDS_DISK (TRAIT(BLOCK) | TRAIT(READS_MEMORY))
#define NEEDS_DISK_BLAME (NEEDS_DISK | TRAIT(SAFE_ALLOCATOR))

/* A row has the constant, the event's name, whether it is a time or a count, its class, the number
 * that it is a part of, the traits that it needs of the kernel, and its description. One with no
 * name is no event. The hook adds to a part or to its whole, and user space sums the parts. */
/* clang-format off */
#define HOOK_NUMBERS(X)                                                                            \
    X(RUN_TIME, "run-time", TIME, RUNNING, NONE, 0,                                                \
      "Nanoseconds on a CPU, as cpu.stat has them")                                                \
    X(WAIT_TIME, "wait-time", TIME, WAITS, NONE, TRAIT(DELAYS),                                    \
      "Nanoseconds runnable but not running")                                                      \
    X(WAITS, "waits", COUNT, WAITS, NONE, TRAIT(DELAYS), "Waits for a CPU")                        \
    X(WAITS_OVER_100US, "waits-over-100us", COUNT, WAITS, NONE, TRAIT(DELAYS),                     \
      "Waits for a CPU of over 100 us")                                                            \
    X(WAITS_OVER_1MS, "waits-over-1ms", COUNT, WAITS, NONE, TRAIT(DELAYS),                         \
      "Waits for a CPU of over 1 ms")                                                              \
    X(WAITS_OVER_10MS, "waits-over-10ms", COUNT, WAITS, NONE, TRAIT(DELAYS),                       \
      "Waits for a CPU of over 10 ms")                                                             \
    X(WAITS_OVER_100MS, "waits-over-100ms", COUNT, WAITS, NONE, TRAIT(DELAYS),                     \
      "Waits for a CPU of over 100 ms")                                                            \
    X(WAIT_THROTTLED, "wait-throttled", TIME, CAUSES, WAIT_TIME, NEEDS_CAUSES,                     \
      "Waiting time with the CPU quota used up")                                                   \
    X(WAIT_IDLE, "wait-idle", TIME, CAUSES, WAIT_TIME, NEEDS_CAUSES,                               \
      "Waiting time on a CPU that was idle")                                                       \
    X(WAIT_SELF, "wait-self", TIME, CAUSES, WAIT_TIME, NEEDS_CAUSES,                               \
      "Waiting time behind the cgroup's own tasks")                                                \
    X(WAIT_OTHERS, "wait-others", TIME, CAUSES, WAIT_TIME, NEEDS_CAUSES,                           \
      "Waiting time behind other tasks")                                                           \
    X(WAIT_CAUSED, "wait-caused", TIME, CAUSES, NONE, NEEDS_CAUSES,                                \
      "Time that other tasks waited behind the cgroup")                                            \
    X(WAIT_UNEXPLAINED, NULL, TIME, CAUSES, WAIT_TIME, NEEDS_CAUSES,                               \
      "Waiting time whose cause the kernel does not tell")                                         \
    X(WAIT_YIELDING, NULL, TIME, CAUSES, NONE, NEEDS_CAUSES,                                       \
      "Waiting time of SCHED_IDLE tasks")                                                          \
    X(STALL_TIME, "stall-time", TIME, STALLS, NONE, NEEDS_CAUSES,                                  \
      "Nanoseconds held in the kernel, in an uninterruptible or killable sleep")                   \
    X(STALL_DISK, "stall-disk", TIME, STALLS, STALL_TIME, NEEDS_CAUSES,                            \
      "Time stalled for a block device")                                                           \
    X(STALL_MEMORY, "stall-memory", TIME, STALLS, STALL_TIME, NEEDS_CAUSES,                        \
      "Time stalled for reclaim, a memory limit or swap")                                          \
    X(STALL_LOCK, "stall-lock", TIME, STALLS, STALL_TIME, NEEDS_CAUSES,                            \
      "Time stalled for a lock of the kernel")                                                     \
    X(STALL_LONG, NULL, TIME, STALLS, NONE, NEEDS_CAUSES,                                          \
      "Time of the stalls that have lasted for over a second")                                     \
    X(RECLAIM_TIME, "reclaim-time", TIME, RECLAIM, NONE, TRAIT(RECLAIM_TRACEPOINTS),               \
      "Time on a CPU spent freeing memory for itself")                                             \
    X(IRQ_TIME, "irq-time", TIME, TAKEN, NONE, NEEDS_STATISTICS,                                   \
      "Time that interrupts took while its tasks were on a CPU")                                   \
    X(STEAL_TIME, "steal-time", TIME, TAKEN, NONE, NEEDS_STATISTICS,                               \
      "Time that the hypervisor took while its tasks were on a CPU")                               \
    X(RUN_STOLEN, NULL, TIME, TAKEN, NONE, NEEDS_STATISTICS,                                       \
      "Stolen time that the kernel has left in run-time")                                          \
    X(RUN_INTERRUPTED, NULL, TIME, TAKEN, NONE, NEEDS_STATISTICS | TRAIT(IRQ_CLOCK),               \
      "Time of interrupts that the kernel has left out of run-time")                               \
    X(DISK_REQUESTS, "disk-requests", COUNT, DISK, NONE, NEEDS_DISK, "Requests to block devices")  \
    X(DISK_TIME, "disk-time", TIME, DISK, NONE, NEEDS_DISK,                                        \
      "Time of its block requests, from queueing to completion")                                   \
    X(DISK_OTHERS, "disk-others", TIME, DISK_BLAME, NONE, NEEDS_DISK_BLAME,                        \
      "Time that other cgroups' requests added to its own")                                        \
    X(DISK_CAUSED, "disk-caused", TIME, DISK_BLAME, NONE, NEEDS_DISK_BLAME,                        \
      "Time that its requests added to other cgroups'")                                            \
    /* These stand in for perf's software events. */                                               \
    X(CLOCK, NULL, TIME, COUNTS, NONE, 0, "cpu-clock and task-clock")                              \
    X(SWITCHES, NULL, COUNT, COUNTS, NONE, 0, "context-switches")                                  \
    X(MIGRATIONS, NULL, COUNT, RUNNING, NONE, 0, "cpu-migrations")
/* clang-format on */

enum hook_number {
    NUMBER_NONE,
#define HOOK_NUMBER_NAME(name, ...) NUMBER_##name,
    HOOK_NUMBERS(HOOK_NUMBER_NAME) NUMBER_COUNT,
};

/* A number's bit in a set of them. */
#define NUMBER_BIT(number) (1ULL << (number))

/* Where a task waits for a FUSE server. */
#define FUSE_WAIT_FUNCTION "request_wait_answer"

/* What one cgroup can take from another. */
enum blame_kind {
    BLAME_CPU,
    BLAME_DISK,
    BLAME_KIND_COUNT,
};

#ifndef __bpf__
#include <stdbool.h>
#include <stdint.h>

struct number_spec {
    const char *name, *description;
    bool is_time;
    enum number_class class;
    enum hook_number whole;
    uint64_t needs;
};

extern const struct number_spec number_table[NUMBER_COUNT];

/* Where the time that one cgroup lost to another goes: to `self` of whatever holds both, and else
 * to the victim's `others` and the culprit's `caused`. */
struct blame_sides {
    enum hook_number self, others, caused;
};

extern const struct blame_sides blame_table[BLAME_KIND_COUNT];

/* Time on a CPU, with interrupts and without steal, whatever this kernel has in run-time. */
static inline uint64_t numbers_ran(const uint64_t *numbers)
{
    uint64_t ran = numbers[NUMBER_RUN_TIME] + numbers[NUMBER_RUN_INTERRUPTED];
    uint64_t stolen = numbers[NUMBER_RUN_STOLEN];

    return ran > stolen ? ran - stolen : 0;
}

/* Those that a kernel which lacks these traits can give. */
uint64_t numbers_possible(uint64_t lacks);
#endif
