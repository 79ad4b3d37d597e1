/* The hook, compiled for this machine, and the fake maps that it runs against. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "counters/hook/shared.h"

/* An array has `values`, and the other kinds have `items`. */
struct sim_map {
    char *values;
    size_t count, value_size;
    struct sim_item *items;
    size_t head, tail; /* of a queue */
};

struct sim_maps {
    struct sim_map cpus, entries, pairs, spill, listed, chunks, links, tasks, spares, notices,
        stacks;
    struct sim_map task_keys, task_array, tickets, loads, disks;
    struct hook_settings *settings;
    struct hook_globals *globals;
};

extern struct sim_maps sim_maps;

void sim_map_init(struct sim_map *map, size_t count, size_t value_size, bool is_hash);
void sim_map_clear(struct sim_map *map);
void *sim_map_find(struct sim_map *map, uint64_t key);
int sim_map_put(struct sim_map *map, uint64_t key, const void *value, bool is_new);
void sim_map_delete(struct sim_map *map, uint64_t key);
/* These give the item's place, or NULL if the queue is full or empty. */
void *sim_map_push(struct sim_map *map);
void *sim_map_pop(struct sim_map *map);

int on_switch(void **arguments), on_migrate(void **arguments), on_move(void **arguments);
int on_mkdir(void **arguments), on_rmdir(void **arguments);
int on_request(void **arguments), on_front_merge(void **arguments), on_completion(void **arguments);
int flush(const struct hook_request *request), review(const struct hook_request *request);
int on_reclaim(void **arguments), on_reclaimed(void **arguments);
int name_address(const struct hook_request *request);
struct bpf_iter__task;
int survey(struct bpf_iter__task *context), seek_fuse(struct bpf_iter__task *context);

/* Books a slice as the hook does, in which each of the settings' devices has counted `count`. One
 * of weight 0 is not read. */
void sim_add_slice(uint64_t *entry, int kind, uint64_t weight, uint64_t time, uint64_t count);
