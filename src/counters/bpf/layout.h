/* The hook's settings for a plan: where its numbers stand in the entries, which counters are read,
 * and how large the maps are. */
#pragma once

#include "counters/engine.h"
#include "counters/hook/shared.h"

struct hook_layout {
    struct hook_settings settings;
    uint64_t numbers;                           /* that the hook keeps, as NUMBER_BIT()s */
    unsigned cpus, parts, links, chunks, tasks; /* the sizes of the maps */
    size_t state_size, overflow_size;
    uint16_t *places; /* for each slot of the plan's core row; 0 if an entry has nothing for it */
    /* The row's groups, with only the members that the hook reads. Those with none are left out. */
    struct plan_row opened;
    struct reader_origin {
        const struct plan_group *group; /* of `opened` */
        unsigned slot;                  /* there, of the descriptor that it reads */
    } * readers;
};

/* `layout` starts as zeros, and is cleared by the caller either way. Returns 0 or -ENOMEM. */
int hook_layout_init(struct hook_layout *layout, const struct engine_env *env,
                     bool leaves_out_idle);
void hook_layout_clear(struct hook_layout *layout);

static inline unsigned hook_layout_devices(const struct hook_layout *layout)
{
    return layout->settings.readers - layout->settings.memory_readers;
}
