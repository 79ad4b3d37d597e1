#include "counters/bpf_counters.h"

#include <bpf/bpf.h>
#include <string.h>

static uint32_t map_index(const struct station *station, unsigned slot)
{
    return (uint32_t)station->cpu * station->layout->counters + slot;
}

int bpf_counters_add(const struct bpf_programs *programs, struct counting *counting,
                     struct station *station, const struct layout_group *group, struct error *error)
{
    if (station_open(counting, station, group, -1, error) < 0)
        return error_result(error);
    for (unsigned slot = group->first; slot < group->first + group->count; slot++) {
        uint32_t index = map_index(station, slot);
        int result =
            bpf_map_update_elem(programs->counters_fd, &index, &station->fds[slot], BPF_ANY);

        if (result < 0) {
            bpf_counters_remove(programs, counting, station, group);
            return error_set(error, -result, "BPF cannot read %s on CPU %d: %s",
                             counting->plan->counters[slot].name, station->cpu, strerror(-result));
        }
    }
    memset(&bpf_programs_cpu(programs, station->cpu)->failed[group->first], 0, group->count);
    return 0;
}

void bpf_counters_remove(const struct bpf_programs *programs, struct counting *counting,
                         struct station *station, const struct layout_group *group)
{
    /* The map holds a counter open by itself, and with it a place on the PMU. */
    for (unsigned slot = group->first; slot < group->first + group->count; slot++)
        bpf_map_delete_elem(programs->counters_fd, &(uint32_t){map_index(station, slot)});
    station_close(counting, station, group);
}

bool bpf_counters_check(const struct bpf_programs *programs, struct counting *counting,
                        struct station *station)
{
    const __u8 *failed = bpf_programs_cpu(programs, station->cpu)->failed;
    bool broken = false;

    for (unsigned i = 0; i < counting->core.group_count; i++) {
        const struct layout_group *group = &counting->core.groups[i];
        int code = 0;

        for (unsigned slot = group->first; slot < group->first + group->count; slot++)
            code = code ?: __atomic_load_n(&failed[slot], __ATOMIC_RELAXED);
        if (station_lacks(counting, station, group))
            counting_lose(counting, NULL, i, NULL);
        else if (code)
            station_fail(counting, station, group, code, NULL);
        else
            continue;
        bpf_counters_remove(programs, counting, station, group);
        broken = true;
    }
    return broken;
}
