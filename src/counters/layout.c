#include "counters/layout.h"

int layout_init(struct layout *layout, const struct plan *plan, bool uncore)
{
    *layout = (struct layout){.groups = calloc(plan->group_count + 1, sizeof *layout->groups)};
    if (!layout->groups)
        return -ENOMEM;

    for (unsigned i = 0; i < plan->group_count; i++) {
        const struct plan_group *group = &plan->groups[i];

        if (group->uncore != uncore)
            continue;
        if (layout->group_count == 0)
            layout->first_counter = group->first;
        layout->groups[layout->group_count++] = (struct layout_group){
            .index = i, .first = group->first - layout->first_counter, .count = group->count};
        layout->counters += group->count;
    }
    layout->width = layout->counters;
    for (unsigned i = 0; i < layout->group_count; i++) {
        if (!plan->groups[layout->groups[i].index].can_multiplex)
            continue;
        layout->groups[i].times = layout->width;
        layout->width += 2;
    }
    return 0;
}

void layout_clear(struct layout *layout)
{
    free(layout->groups);
    *layout = (struct layout){0};
}
