/* Joins victims and culprits again, of whose pairs only the two sides were kept.
 *
 * That happens when hundreds of cgroups all lose time to each other. Each victim's time is then
 * shared among the culprits that it met on a CPU or device, in proportion to what they caused. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct pair_side {
    void *owner;
    uint64_t lost, caused;
    uint64_t met_on; /* a bit for each CPU or device */
};

/* Gets all of each victim's time. `culprit` is NULL for what nobody has caused. */
typedef void side_taker(void *context, void *victim, void *culprit, uint64_t time);

/* Changes the sides. */
void sides_join(struct pair_side *sides, size_t count, side_taker *take, void *context);
