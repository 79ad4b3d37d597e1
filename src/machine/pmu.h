/* A PMU as sysfs describes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "machine/cpuset.h"

enum pmu_kind {
    PMU_CORE,     /* a CPU's own counters, which are few and get multiplexed */
    PMU_SOFTWARE, /* counts per CPU with no limit: software, tracepoint, probes, msr */
    PMU_UNCORE,   /* has a cpumask, and cannot follow a task */
    PMU_TRACE,    /* writes a trace and counts nothing */
};

struct pmu {
    char *name;
    uint32_t type;
    enum pmu_kind kind;
    struct cpuset cpus; /* where to open its events: cpumask, else cpus, else all possible */
};
