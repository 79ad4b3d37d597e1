/* What every part of the hook needs.
 *
 * The verifier checks a global function once, and by itself; Linux 6.1 does so even if it is never
 * called. Such a function takes only numbers and plain memory, and tests for its own traits. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "counters/hook/kernel_types.h"
#include "counters/hook/shared.h"

/* The simulator writes them, as the loader does before the load. */
#ifdef __bpf__
const volatile
#endif
    struct hook_settings settings = {};

struct hook_globals globals;

#ifdef __bpf__
#define CONSTANT(number)                                                                           \
    ({                                                                                             \
        __u64 value_;                                                                              \
        asm volatile("%0 = %1" : "=r"(value_) : "i"(CONSTANT_MARK + (number)));                    \
        value_;                                                                                    \
    })
#else
#define CONSTANT(number) constant_value(&settings, (__u32)(number))
#endif

#define HAS(trait) CONSTANT(CONSTANT_TRAIT + TRAIT_##trait)
#define KEEPS(class) CONSTANT(CONSTANT_CLASS + CLASS_##class)
#define INDEX_OF(place) CONSTANT(CONSTANT_PLACE + (place))

#define ALL (~0ULL)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Calls `step` until it returns 1. */
#define REPEAT(step, context) bpf_loop(1 << 23, step, context, 0)

/* A field behind an address that the verifier does not know; 0 if it cannot be read. */
#define PEEK(pointer, field) BPF_CORE_READ(pointer, field)
/* The same, unless the constant `is_known` says that it does. */
#define FIELD(is_known, pointer, field) ((is_known) ? (pointer)->field : PEEK(pointer, field))
/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define AT(type, address) ((struct type *)(address))

/* With HOOK_CASTS, the verifier knows the type of what this gives. */
#if HOOK_CASTS
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym;
#define CAST(type, address) bpf_rdonly_cast(AT(type, address), bpf_core_type_id_kernel(struct type))
#else
#define CAST AT
#endif

/* a - b, or 0. */
static __always_inline __u64 less(__u64 a, __u64 b)
{
    a = MAX(a, b);
    barrier_var(a); /* or the compiler makes seven instructions of it */
    return a - b;
}

static __always_inline __u64 moved_toward(__u64 average, __u64 sample, __u64 weight)
{
    return (average * (weight - 1) + sample) / weight;
}

/* The loader sets the sizes that are missing in the maps. */
#define SHARED_ARRAY(name)                                                                         \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_ARRAY);                                                          \
        __uint(map_flags, BPF_F_MMAPABLE);                                                         \
        __uint(key_size, sizeof(__u32));                                                           \
    } name SEC(".maps") /* NOLINT(bugprone-macro-parentheses) */

SHARED_ARRAY(cpus);

static __always_inline struct hook_cpu *state_of(__u32 cpu)
{
    return bpf_map_lookup_elem(&cpus, &cpu);
}

static __always_inline __u32 next_random(struct hook_cpu *state)
{
    state->random = state->random * 6364136223846793005 + 1442695040888963407;
    return (__u32)(state->random >> 32);
}

static __always_inline __u64 hash_of(__u64 key, int bits)
{
    return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/* The verifier allows no arithmetic on a pointer until that has been through memory. */
static __always_inline __u64 address_of(struct hook_cpu *state, const void *pointer)
{
    *(volatile __u64 *)&state->scratch = (__u64)pointer;
    return *(volatile __u64 *)&state->scratch;
}

/* The most that one run of a program is believed to take. A virtual CPU can be stopped in it. */
#define LONGEST_RUN 200000

/* Gives the time if this run of a program is one of those that are timed, and else 0. */
static __always_inline __u64 start_timing(struct hook_cpu *state)
{
    if (--state->timing.until_timed <= 2ULL * TIMED_RUNS)
        return 0;
    state->timing.until_timed = next_random(state) % (2 * TIMED_RUNS - 1);
    return bpf_ktime_get_ns();
}

/* The kernel's call of the program cannot be timed here. One more call stands for it. */
static __always_inline void stop_timing(__u64 *total, __u64 since)
{
    if (!since)
        return;
    bpf_ktime_get_ns();
    __u64 cost = bpf_ktime_get_ns() - since;
    *total += MIN(cost, LONGEST_RUN);
}
