#include "counters/bpf/entry_layout.h"

#include <sys/param.h>

#include "counters/source.h"

/* A CPU meets few cgroups in an interval, and fewer where there are many CPUs. */
#define BANK_ENTRIES 512
#define MANY_CPUS 64

/* A pair that finds no room costs several times as much to book. The most are for few CPUs, where
 * each meets all cgroups. */
#define MOST_PAIRS 4096
#define LEAST_PAIRS 512
#define PAIRS_OF_ALL_CPUS (32 * MOST_PAIRS)

void entry_layout_clear(struct entry_layout *layout)
{
    free(layout->places);
    free(layout->readers);
    free((void *)layout->opened.groups);
    free((void *)layout->opened.counters);
}

static unsigned place_number(struct hook_settings *settings, int number)
{
    if (!settings->at[number])
        settings->at[number] = (__u16)settings->width++;
    if (number < NUMBER_WAIT_UNEXPLAINED)
        settings->wanted |= 1U << number;
    return settings->at[number];
}

static unsigned add_reader(struct entry_layout *layout, const struct plan_group *group,
                           unsigned slot, enum reader_kind kind)
{
    struct hook_settings *settings = &layout->settings;

    if (kind == READER_DEVICE && group->times)
        kind = READER_MEMBER;
    layout->readers[settings->readers] = (struct reader_origin){group, slot};
    settings->kinds[settings->readers++] = (__u8)kind;
    return settings->width++;
}

/* The leader is read for the group's times, also if its own count is in memory. */
static void add_leader(struct entry_layout *layout, const struct plan_group *group)
{
    unsigned place = add_reader(layout, group, group->slot, READER_LEADER);

    layout->places[group->slot] = layout->places[group->slot] ?: place;
    for (unsigned slot = group->times; slot < group->times + 2; slot++)
        layout->places[slot] = add_reader(layout, group, slot, READER_TIME);
}

/* Gives places to the counters whose kinds are from `first` to `last`. */
static void add_kinds(struct entry_layout *layout, const struct plan_row *row, bool is_modern,
                      int first, int last)
{
    ROW_FOR_EACH_GROUP (group, row) {
        if (last == READER_DEVICE && group->times)
            add_leader(layout, group);
        GROUP_FOR_EACH_SLOT (slot, group) {
            int kind = source_of(group)->hook_reader(group, &row->counters[slot], is_modern);

            if (kind >= first && kind <= last && !layout->places[slot])
                layout->places[slot] =
                    kind < PLACE_COUNT ? place_number(&layout->settings, kind)
                                       : add_reader(layout, group, slot, (enum reader_kind)kind);
        }
    }
}

/* Until now the readers have pointed at the plan's own groups and slots. */
static void list_opened(struct entry_layout *layout, const struct plan_row *row,
                        struct plan_group *groups, struct plan_counter *counters)
{
    ROW_FOR_EACH_GROUP (group, row) {
        struct plan_group *opened = &groups[layout->opened.group_count];
        unsigned slots[PLAN_MAX_GROUP_SIZE];

        *opened = *group;
        opened->counters = &counters[group->slot];
        opened->count = 0;
        GROUP_FOR_EACH_SLOT (slot, group) {
            slots[slot - group->slot] = group->slot + opened->count;
            if (layout->places[slot] >= layout->settings.first_reader)
                counters[group->slot + opened->count++] = row->counters[slot];
        }
        for (unsigned i = 0; i < layout->settings.readers; i++) {
            struct reader_origin *reader = &layout->readers[i];

            if (reader->group == group && layout->settings.kinds[i] != READER_TIME)
                reader->slot = slots[reader->slot - group->slot];
            if (reader->group == group)
                reader->group = opened;
        }
        layout->opened.group_count += opened->count > 0;
    }
}

int entry_layout_init(struct entry_layout *layout, const struct engine_env *env, bool is_modern)
{
    const struct plan_row *row = &env->plan->core;
    struct hook_settings *settings = &layout->settings;
    double budget = env->options->max_overhead / 100;

    layout->places = calloc(row->width, sizeof *layout->places);
    layout->readers = calloc(row->width + row->group_count, sizeof *layout->readers);
    struct plan_group *groups = calloc(row->group_count, sizeof *groups);
    struct plan_counter *counters = calloc(row->counter_count, sizeof *counters);
    layout->opened = (struct plan_row){.groups = groups, .counters = counters, .width = row->width};
    if (!layout->places || !layout->readers || !groups || !counters)
        return -ENOMEM;
    settings->entries = BANK_ENTRIES / (env->machine->cpu_limit > MANY_CPUS ? 2 : 1) + 1;
    settings->pairs = MOST_PAIRS;
    while (settings->pairs > LEAST_PAIRS &&
           settings->pairs * (unsigned)env->machine->cpu_limit > PAIRS_OF_ALL_CPUS)
        settings->pairs /= 2;
    settings->per_cpu = env->options->per_cpu;
    settings->width = 1;
    add_kinds(layout, row, is_modern, 0, PLACE_COUNT - 1);
    if (row->read_times && budget < 1) {
        settings->budget = (__u32)MAX(budget * (1 << BUDGET_BITS), 1);
        layout->places[row->read_times] = place_number(settings, NUMBER_TIME);
        layout->places[row->read_times + 1] = place_number(settings, NUMBER_UNREAD_TIME);
        for (int number = NUMBER_SHORT_SLICES; number < PLACE_COUNT; number++)
            place_number(settings, number);
    }
    settings->first_reader = settings->width;
    add_kinds(layout, row, is_modern, READER_MEMORY, READER_FAULTS);
    settings->memory_readers = settings->readers;
    add_kinds(layout, row, is_modern, READER_DEVICE, READER_DEVICE);
    settings->width += settings->budget ? SLICE_KINDS * entry_layout_devices(layout) : 0;
    list_opened(layout, row, groups, counters);
    return 0;
}
