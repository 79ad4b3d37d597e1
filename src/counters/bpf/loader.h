/* The BPF programs in the kernel, and their maps. Nothing is pinned: all goes when we do. The
 * simulator has these calls too, with no kernel behind them. */
#pragma once

#include "counters/bpf/layout.h"

/* A map's values in our address space. */
struct mapping {
    char *start;
    size_t size, value_size;
};

/* The maps that are reached by system calls, and the programs that user space runs. */
enum hook_part {
    MAP_COUNTERS,
    MAP_CHUNKS,
    MAP_LINKS,
    MAP_SPARES,
    MAP_NOTICES,
    MAP_STACKS,
    PROGRAM_FLUSH,
    PROGRAM_REVIEW,
    PROGRAM_SURVEY,
    PROGRAM_FUSE,
    PROGRAM_SYMBOL,
    HOOK_PARTS
};

struct hook {
    struct hook_layout layout;
    struct mapping cpus, entries, pairs, spill, globals;
    struct hook_bpf *skeleton;
    struct ring_buffer *notices;
    int fds[HOOK_PARTS + 8], fd_count; /* and after those, the links to tracepoints of reclaim */
};

typedef int hook_notice_taker(void *context, void *notice, size_t size);

/* Loads without attaching. `hook` has only its layout, and is cleared by the caller either way. */
int hook_load(struct hook *hook, hook_notice_taker *take, void *context, struct error *error);
/* Also visits the tasks that there are. */
int hook_attach(struct hook *hook, struct error *error);
void hook_clear(struct hook *hook);

static inline void *mapping_at(const struct mapping *mapping, size_t index)
{
    return mapping->start + index * mapping->value_size;
}

static inline struct hook_cpu *hook_cpu(const struct hook *hook, int cpu)
{
    return mapping_at(&hook->cpus, (size_t)cpu);
}

static inline struct hook_globals *hook_globals(const struct hook *hook)
{
    return mapping_at(&hook->globals, 0);
}

static inline bool hook_seeks_fuse(const struct hook_settings *settings)
{
    return settings->classes & CLASS_BIT(STALLS) && settings->listed;
}

/* Adds the overflows of chunk number `index`, and maps them. */
int hook_add_chunk(const struct hook *hook, unsigned index, struct mapping *chunk);
void mapping_clear(const struct mapping *mapping);

/* As the system calls of these names. They return 0 or a negative errno. */
int hook_update(const struct hook *hook, enum hook_part map, const void *key, const void *value,
                bool is_new);
int hook_lookup(const struct hook *hook, enum hook_part map, const void *key, void *value);
void hook_delete(const struct hook *hook, enum hook_part map, const void *key);

#define HOOK_ANY_CPU (-1)

/* Gives the program's reply, or a negative errno: -ENXIO if the CPU is offline. */
int hook_run(const struct hook *hook, enum hook_part program, int cpu, struct hook_request request);

/* Runs a program on one task, or with 0 on all. */
void hook_visit(const struct hook *hook, enum hook_part program, uint32_t task);

/* Hands the notices that have come to the taker. */
void hook_take_notices(const struct hook *hook);
