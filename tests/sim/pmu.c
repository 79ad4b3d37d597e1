/* One hardware counter, which counts faster in cgroups of higher numbers, and faster still while it
 * is being read. */
#include <linux/bpf.h>

#include "base/clock.h"
#include "kernel.h"

#define TURN (4 * MILLISECOND)

void sim_share_pmu(bool is_shared)
{
    sim.shares_pmu = is_shared;
}

uint64_t sim_device_reads(void)
{
    return sim.device_reads;
}

void sim_count_cycles(struct sim_cpu *cpu, uint64_t time)
{
    uint64_t cycles = time * (sim.is_reading ? 7 : 1 + (unsigned)cpu->current->cgroup);
    bool is_on = !sim.shares_pmu || sim.now / TURN % 2;

    sim.cgroups[cpu->current->cgroup].truth.cycles += cycles;
    cpu->cycles += is_on ? cycles : 0;
    cpu->time_running += is_on ? time : 0;
    cpu->time_enabled += time;
}

long sim_read_device(struct bpf_perf_event_value *value)
{
    struct sim_cpu *cpu = &sim.cpus[sim.cpu];

    sim.device_reads++;
    sim.is_reading = true;
    sim_pass(SIM_READ_TIME);
    sim.is_reading = false;
    *value = (struct bpf_perf_event_value){cpu->cycles, cpu->time_enabled, cpu->time_running};
    return 0;
}
