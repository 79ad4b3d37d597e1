#include "maps.h"

#include <errno.h>

#include "base/hash.h"
#include "unit.h"

struct sim_item {
    uint64_t key;
    UT_hash_handle hh;
    uint64_t value[];
};

void sim_map_init(struct sim_map *map, size_t count, size_t value_size, bool is_hash)
{
    *map = (struct sim_map){is_hash ? NULL : calloc(count + 1, value_size), count,
                            .value_size = value_size};
}

void sim_map_clear(struct sim_map *map)
{
    HASH_RELEASE(map->items, free);
    free(map->values);
    *map = (struct sim_map){0};
}

static struct sim_item *find_item(const struct sim_map *map, uint64_t key)
{
    struct sim_item *item;

    HASH_FIND(hh, map->items, &key, sizeof key, item);
    return item;
}

void *sim_map_find(struct sim_map *map, uint64_t key)
{
    if (map->values)
        return key < map->count ? map->values + key * map->value_size : NULL;
    struct sim_item *item = find_item(map, key);
    return item ? item->value : NULL;
}

int sim_map_put(struct sim_map *map, uint64_t key, const void *value, bool is_new)
{
    struct sim_item *item = find_item(map, key);

    if (map->values) {
        ck_assert_uint_lt(key, map->count);
        memcpy(sim_map_find(map, key), value, map->value_size);
        return 0;
    }
    if (item && is_new)
        return -EEXIST;
    if (!item && HASH_COUNT(map->items) == map->count)
        return -E2BIG;
    if (!item) {
        item = calloc(1, sizeof *item + map->value_size);
        item->key = key;
        HASH_ADD(hh, map->items, key, sizeof key, item);
    }
    memcpy(item->value, value, map->value_size);
    return 0;
}

void sim_map_delete(struct sim_map *map, uint64_t key)
{
    struct sim_item *item = find_item(map, key);

    if (item)
        HASH_DEL(map->items, item);
    free(item);
}

void *sim_map_push(struct sim_map *map)
{
    return map->head - map->tail < map->count ? sim_map_find(map, map->head++ % map->count) : NULL;
}

void *sim_map_pop(struct sim_map *map)
{
    return map->head > map->tail ? sim_map_find(map, map->tail++ % map->count) : NULL;
}
