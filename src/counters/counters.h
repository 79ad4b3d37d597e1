/* A plan's counters in the kernel: an engine for the cgroups, and the uncore, kept open through
 * CPU hotplug and suspend. Not thread-safe. */
#pragma once

#include "counters/engine.h"

struct counters;

/* What the counters are at present. */
struct counters_status {
    struct engine *engine; /* through which the caller tracks cgroups */
    size_t descriptors;
    const struct cpuset *cpus;
    bool has_all_sockets; /* false if the CPUs option left one out */
};

/* `given` is copied, and has only its first part set. */
int counters_open(struct counters **opened, const struct engine_ops *ops,
                  const struct engine_env *given, struct error *error);

/* Does not call the sink. */
void counters_close(struct counters *counters);

struct counters_status counters_status(const struct counters *counters);

/* These two charge the cgroups' growth since the time before; see the engine's calls of those
 * names. Counters that the kernel has stopped are opened again, and so are those of new CPUs. */
void counters_cut(struct counters *counters, bool spares_isolated);
void counters_collect(struct counters *counters);

/* Once an interval, after those. */
void counters_collect_uncore(struct counters *counters);
