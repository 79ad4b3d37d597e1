/* Sets of CPUs, and the kernel's way to write them: "0-3,8". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CPUSET_SIZE 4096

struct cpuset {
    uint64_t bits[CPUSET_SIZE / 64];
};

static inline bool cpuset_has(const struct cpuset *set, int cpu)
{
    return set->bits[cpu / 64] >> (cpu % 64) & 1;
}

static inline void cpuset_add(struct cpuset *set, int cpu)
{
    set->bits[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

static inline void cpuset_remove(struct cpuset *set, int cpu)
{
    set->bits[cpu / 64] &= ~(UINT64_C(1) << (cpu % 64));
}

/* The lowest CPU from `first` on, or -1. */
int cpuset_next(const struct cpuset *set, int first);

#define CPUSET_FOR_EACH(cpu, set)                                                                  \
    for (int cpu = cpuset_next(set, 0); (cpu) >= 0; (cpu) = cpuset_next(set, (cpu) + 1))

int cpuset_count(const struct cpuset *set);

/* Removes from `set` the CPUs that `other` lacks. */
void cpuset_intersect(struct cpuset *set, const struct cpuset *other);

/* Returns 0, -EINVAL, or -ERANGE for a CPU past CPUSET_SIZE. "" is the empty set. */
int cpuset_parse(struct cpuset *set, const char *text);

/* Reads a list from a file under `root`. */
int cpuset_read(struct cpuset *set, const char *root, const char *path);

/* A new string, or NULL when out of memory. */
char *cpuset_format(const struct cpuset *set);
