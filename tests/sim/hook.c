/* The hook's own source, with the simulator in place of the kernel's helpers. */
#include <errno.h>
#include <linux/bpf.h>
#include <string.h>

#include "kernel.h"
#include "maps.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
#define __BPF_HELPERS__
#define __BPF_CORE_READ_H__
#undef __always_inline
#define __always_inline inline
#define __noinline
#define __uint(name, value) int name
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */
#define SEC(name)
#define HOOK_CASTS 0
#define barrier()
#define barrier_var(variable)
#define bpf_core_enum_value(type, name) (name)
#define bpf_core_field_offset offsetof
#define BPF_CORE_READ(pointer, field) (count_call(), (pointer)->field)
#define BPF_CORE_READ_BITFIELD(pointer, field) ((pointer)->field)
#define bpf_probe_read_kernel(to, size, from) memset(to, 0, size)
#define bpf_get_task_stack(task, stack, size, flags) sim_copy_stack(task, stack)
#define bpf_snprintf(name, size, format, address, _)                                               \
    ((void)(format), sim_name_address(name, size, *(address)))
#define bpf_strncmp(text, size, other) strncmp(text, other, size)
#define bpf_probe_read_kernel_str(to, size, from) (stpcpy(to, from) - (to) + 1)
#define bpf_jiffies64() (sim.now >> 22)
#define bpf_get_smp_processor_id() ((__u32)sim.cpu)
#define bpf_get_current_task_btf() (&sim.cpus[sim.cpu].current->kernel)
#define bpf_perf_event_read(map, index) ((void)(index), sim.cpus[sim.cpu].faults)
#define bpf_perf_event_read_value(map, index, value, size) sim_read_device(value)
#define bpf_ringbuf_reserve(map, size, flags) sim_map_push(map_of(map))
#define bpf_ringbuf_submit(notice, flags)
#define bpf_ringbuf_output(map, value, size, flags) copy(sim_map_push(map_of(map)), value, size)
#define bpf_map_push_elem(map, value, flags) copy(sim_map_push(map_of(map)), value, sizeof *(value))
#define bpf_map_pop_elem(map, value) copy(value, sim_map_pop(map_of(map)), sizeof *(value))
#define bpf_map_lookup_elem(map, key) (count_call(), sim_map_find(map_of(map), *(key)))
#define bpf_map_delete_elem(map, key) sim_map_delete(map_of(map), *(key))
#define bpf_map_update_elem(map, key, value, flags) update(map_of(map), *(key), value, flags)
#define bpf_loop(rounds, step, context, flags)                                                     \
    for (__u32 round_ = 0; round_ < (rounds) && !step(round_, context); round_++)

static struct sim_map *map_of(void *map);

static void count_call(void)
{
    sim.helper_calls++;
}

static __u64 bpf_ktime_get_ns(void)
{
    return sim.now;
}

static long copy(void *to, const void *from, size_t size)
{
    return to && from && memcpy(to, from, size) ? 0 : -ENOENT;
}

static long update(struct sim_map *map, __u64 key, const void *value, int flags)
{
    if (map == &sim_maps.tasks && sim.model->storage_fails && sim_random(2))
        return -ENOMEM;
    return sim_map_put(map, key, value, flags == BPF_NOEXIST);
}

#include "counters/hook/hook.bpf.c" /* NOLINT(bugprone-suspicious-include) */

struct sim_maps sim_maps = {.settings = &settings, .globals = &globals};

/* A chunk of overflows is its own map. */
static struct sim_map *map_of(void *map)
{
#define IS(name) map == &(name) ? &sim_maps.name:
    return IS(cpus) IS(entries) IS(pairs) IS(tasks) IS(spill) IS(listed) IS(chunks) IS(links)
        IS(spares) IS(notices) IS(stacks) IS(tickets) IS(loads) IS(disks) IS(task_keys)
            IS(task_array) map;
}

void sim_add_slice(uint64_t *entry, int kind, uint64_t weight, uint64_t time, uint64_t count)
{
    add_slice((__u64 *)entry, kind ? PLACE_LONG_SLICES : PLACE_SHORT_SLICES, weight, time, 0);
    for (__u32 i = 0; i < settings.readers; i++)
        take_growth(&(struct hook_reader){0}, (__u64 *)entry, i, count,
                    weight ? GROWTH_TAKEN + STANDS_FOR(weight) : GROWTH_DROPPED,
                    offset_of_samples((__u32)kind), ALL);
}
