/* The calls by which the bpf engine reaches a kernel, made on the simulator's. */
#include "counters/bpf/loader.h"

#include "counters/bpf/traits.h"
#include "maps.h"
#include "watch.h"

static hook_notice_taker *taker;
static void *taker_context;

int traits_probe(struct machine *machine, struct error *error)
{
    (void)error;
    machine->kernel_lacks = ~sim_traits();
    machine->statistics_offset = sim_statistics_offset();
    return 0;
}

static struct mapping make_array(struct sim_map *map, size_t count, size_t value_size)
{
    sim_map_init(map, count, value_size, false);
    return (struct mapping){map->values, count * value_size, value_size};
}

int hook_load(struct hook *hook, hook_notice_taker *take, void *context, struct error *error)
{
    const struct hook_layout *layout = &hook->layout;
    const struct hook_settings *settings = &layout->settings;
    size_t cpus = layout->cpus;

    (void)error;
    taker = take;
    taker_context = context;
    *sim_maps.settings = *settings;
    *sim_maps.globals = (struct hook_globals){0};
    hook->globals = (struct mapping){.start = (char *)sim_maps.globals};
    hook->cpus = make_array(&sim_maps.cpus, cpus, layout->state_size);
    hook->entries = make_array(&sim_maps.entries, 2 * cpus * settings->entries,
                               settings->width * sizeof(uint64_t));
    hook->pairs = make_array(&sim_maps.pairs, 2 * cpus * settings->pairs, sizeof(struct hook_pair));
    hook->spill = make_array(&sim_maps.spill, 1, sizeof(struct hook_spill));
    make_array(&sim_maps.listed, cpus * settings->listed, sizeof(uint64_t));
    make_array(&sim_maps.chunks, layout->chunks, sizeof(struct sim_map));
    make_array(&sim_maps.spares, HOOK_SPARE_ROWS, sizeof(uint64_t));
    make_array(&sim_maps.notices, 2048, sizeof(struct hook_notice));
    sim_map_init(&sim_maps.links, layout->links, sizeof(uint64_t), true);
    sim_map_init(&sim_maps.tasks, layout->tasks, sizeof(struct hook_task), true);
    /* So few places that the tasks of most scenes are in both maps. */
    sim_maps.settings->task_sets = watch.model->storage_fails ? 0 : 1;
    make_array(&sim_maps.task_keys, sim_maps.settings->task_sets, TASK_WAYS * sizeof(uint64_t));
    make_array(&sim_maps.task_array, sim_maps.task_keys.count * TASK_WAYS + cpus,
               sizeof(struct hook_task));
    sim_map_init(&sim_maps.stacks, HOOK_STACKS, sizeof(struct hook_stack), true);
    make_array(&sim_maps.tickets, 1 << TICKET_SET_BITS, sizeof(struct ticket_set));
    make_array(&sim_maps.loads, 1 << LOAD_BITS, sizeof(struct disk_load));
    sim_map_init(&sim_maps.disks, MOST_DISKS, sizeof(struct disk), true);
    hook->fds[MAP_NOTICES] = -1;
    return 0;
}

int hook_attach(struct hook *hook, struct error *error)
{
    (void)hook, (void)error;
    sim_attach();
    return 0;
}

void hook_clear(struct hook *hook)
{
    (void)hook;
    for (size_t i = 0; i < sim_maps.chunks.count; i++)
        sim_map_clear(sim_map_find(&sim_maps.chunks, i));
    for (size_t at = 0; at < offsetof(struct sim_maps, settings); at += sizeof(struct sim_map))
        sim_map_clear((struct sim_map *)((char *)&sim_maps + at));
}

int hook_add_chunk(const struct hook *hook, unsigned index, struct mapping *chunk)
{
    *chunk =
        make_array(sim_map_find(&sim_maps.chunks, index),
                   (size_t)hook->layout.parts * 2 * HOOK_CHUNK_ROWS, hook->layout.overflow_size);
    return 0;
}

void mapping_clear(const struct mapping *mapping)
{
    (void)mapping;
}

int hook_update(const struct hook *hook, enum hook_part map, const void *key, const void *value,
                bool is_new)
{
    uint64_t *spare = map == MAP_SPARES ? sim_map_push(&sim_maps.spares) : NULL;

    (void)hook;
    if (spare)
        *spare = *(const uint64_t *)value;
    if (map == MAP_LINKS)
        return sim_map_put(&sim_maps.links, *(const uint64_t *)key, value, is_new);
    return map == MAP_SPARES && !spare ? -E2BIG : 0;
}

int hook_lookup(const struct hook *hook, enum hook_part map, const void *key, void *value)
{
    struct sim_map *its = map == MAP_LINKS ? &sim_maps.links : &sim_maps.stacks;
    const void *found =
        sim_map_find(its, map == MAP_LINKS ? *(const uint64_t *)key : *(const uint32_t *)key);

    (void)hook;
    return found && memcpy(value, found, its->value_size) ? 0 : -ENOENT;
}

void hook_delete(const struct hook *hook, enum hook_part map, const void *key)
{
    (void)hook;
    if (map == MAP_LINKS)
        sim_map_delete(&sim_maps.links, *(const uint64_t *)key);
}

int hook_run(const struct hook *hook, enum hook_part program, int cpu, struct hook_request request)
{
    (void)hook;
    if (program == PROGRAM_SYMBOL)
        return name_address(&request);
    sim_interrupt(cpu);
    return program == PROGRAM_FLUSH ? flush(&request) : review(&request);
}

void hook_take_notices(const struct hook *hook)
{
    (void)hook;
    for (void *notice; (notice = sim_map_pop(&sim_maps.notices));)
        taker(taker_context, notice, sizeof(struct hook_notice));
}

void hook_visit(const struct hook *hook, enum hook_part program, uint32_t task)
{
    (void)hook;
    if (program == PROGRAM_SURVEY)
        sim_survey((int)task);
    else
        sim_seek_fuse();
}
