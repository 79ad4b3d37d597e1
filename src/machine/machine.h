/* The machine under a root: its CPUs and PMUs. Read once; it does not change afterwards. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "machine/cpuset.h"
#include "machine/perf.h"
#include "machine/pmu.h"

struct machine {
    char *root;
    bool live; /* its /sys is the running kernel's, not a mock */
    const struct perf_calls *calls;
    struct cpuset possible;
    struct cpuset online; /* when it was loaded */
    int cpu_limit;        /* the highest possible CPU, plus 1 */
    struct pmu *pmus;
    size_t pmu_count;
    int64_t statistics_offset; /* from a CPU's run queue to its kernel_cpustat */
    uint64_t kernel_lacks;     /* kernel_traits, as bits; 0 unless a monitor has probed for them */
};

/* `calls` starts as &perf_kernel. */
int machine_load(struct machine **machine, const char *root, struct error *error);
void machine_free(struct machine *machine);
DEFINE_AUTO(struct machine, machine_free)

/* The CPUs that are online now. */
int machine_read_online(const struct machine *machine, struct cpuset *online);

/* The socket of an online CPU; 0 where the machine does not say. */
int machine_socket_of(const struct machine *machine, int cpu);

/* Monotonic nanoseconds. */
static inline uint64_t machine_now(const struct machine *machine)
{
    return machine->calls->now(machine->calls->context);
}

bool machine_has_core_pmu(const struct machine *machine);

/* Whether its CPUs are of several types, each with a PMU of its own. */
bool machine_is_hybrid(const struct machine *machine);

/* Whether KVM now gives its guests the PMU itself, so that the host cannot count in them. */
bool machine_mediates_pmu(const struct machine *machine);

/* NULL if the machine has no such PMU. */
const struct pmu *machine_pmu_named(const struct machine *machine, const char *name);
const struct pmu *machine_pmu_of_type(const struct machine *machine, uint32_t type);

/* A number from a CPU's topology folder, such as "die_id"; 0 where the machine does not say. */
int machine_topology_of(const struct machine *machine, int cpu, const char *file);

/* Where the kernel describes its CPUs. */
#define CPU_FOLDER "/sys/devices/system/cpu"
