#include "counters/bpf/layout.h"

#include <sys/param.h>

#include "counters/source.h"

/* A CPU meets few cgroups in an interval, and fewer where there are many CPUs. */
#define BANK_ENTRIES 512
#define MANY_CPUS 64

/* The most pairs are for few CPUs, where each meets all cgroups. So it is with listed tasks. */
#define MOST_PAIRS 4096
#define LEAST_PAIRS 512
#define PAIRS_OF_ALL_CPUS (32 * MOST_PAIRS)
#define LEAST_LISTED 1024
#define LISTED_OF_ALL_CPUS 16384

/* The table of tasks has a bucket for each that it can hold. Tasks beyond that lose only what they
 * wait on a CPU before they are moved to another. */
#define LEAST_TASKS 65536
#define MOST_TASKS 262144
#define TASKS_OF_A_CPU 4096
/* So many of them find a place in its array. */
#define TASK_PLACES 4096

#define CACHE_LINE 128

/* These tell how much of the time that a culprit held a CPU was its own doing. */
#define NUMBERS_OF_CULPRITS                                                                        \
    (NUMBER_BIT(NUMBER_RUN_TIME) | NUMBER_BIT(NUMBER_IRQ_TIME) | NUMBER_BIT(NUMBER_STEAL_TIME) |   \
     NUMBER_BIT(NUMBER_RUN_INTERRUPTED))

/* The hook books these with add_pair() alone, so they take no room in the CPUs' entries. */
#define NUMBERS_OF_PAIRS                                                                           \
    (NUMBER_BIT(NUMBER_WAIT_THROTTLED) | NUMBER_BIT(NUMBER_WAIT_OTHERS) |                          \
     NUMBER_BIT(NUMBER_WAIT_CAUSED) | NUMBER_BIT(NUMBER_WAIT_UNEXPLAINED) |                        \
     NUMBER_BIT(NUMBER_WAIT_YIELDING) | NUMBER_BIT(NUMBER_STALL_TIME) |                            \
     NUMBER_BIT(NUMBER_STALL_DISK) | NUMBER_BIT(NUMBER_STALL_MEMORY) |                             \
     NUMBER_BIT(NUMBER_STALL_LOCK) | NUMBER_BIT(NUMBER_STALL_LONG) |                               \
     NUMBER_BIT(NUMBER_DISK_REQUESTS) | NUMBER_BIT(NUMBER_DISK_TIME) |                             \
     NUMBER_BIT(NUMBER_DISK_OTHERS) | NUMBER_BIT(NUMBER_DISK_CAUSED))

void hook_layout_clear(struct hook_layout *layout)
{
    free(layout->places);
    free(layout->readers);
    free((void *)layout->opened.groups);
    free((void *)layout->opened.counters);
}

/* Gives its place in an entry, or 0 if it needs none. */
static unsigned place_number(struct hook_layout *layout, int place)
{
    struct hook_settings *settings = &layout->settings;
    uint64_t bit = place < NUMBER_COUNT ? NUMBER_BIT(place) : 0;

    layout->numbers |= bit;
    if (!settings->at[place] && !(bit & NUMBERS_OF_PAIRS))
        settings->at[place] = (__u16)settings->width++;
    return settings->at[place];
}

/* Comes last, as an overflow starts with a whole entry. It also adds the wholes of the parts. */
static void place_in_overflows(struct hook_layout *layout)
{
    struct hook_settings *settings = &layout->settings;
    uint64_t kept = layout->numbers;

    settings->overflow_width = settings->width;
    for (int number = 1; number < NUMBER_COUNT; number++) {
        if (kept & NUMBERS_OF_PAIRS & NUMBER_BIT(number))
            settings->at[number] = (__u16)settings->overflow_width++;
        if (kept & NUMBER_BIT(number) && number_table[number].whole)
            layout->numbers |= NUMBER_BIT(number_table[number].whole);
    }
}

/* A class brings those that it rests on. One with pairs brings all of its numbers, as each can be
 * the part of another or take the place of a pair. */
static void place_classes(struct hook_layout *layout)
{
    const unsigned whole =
        CLASS_BIT(CAUSES) | CLASS_BIT(STALLS) | CLASS_BIT(DISK) | CLASS_BIT(DISK_BLAME);
    struct hook_settings *settings = &layout->settings;
    unsigned classes = 0;

    for (int number = 1; number < NUMBER_COUNT; number++)
        classes |= layout->numbers & NUMBER_BIT(number) ? 1U << number_table[number].class : 0;
    classes |= classes & CLASS_BIT(DISK_BLAME) ? CLASS_BIT(DISK) : 0;
    classes |= classes & (CLASS_BIT(CAUSES) | CLASS_BIT(STALLS)) ? CLASS_BIT(WAITS) : 0;
    classes |= classes & (CLASS_BIT(WAITS) | CLASS_BIT(RECLAIM) | CLASS_BIT(TAKEN))
                   ? CLASS_BIT(RUNNING)
                   : 0;
    for (int number = 1; number < NUMBER_COUNT; number++)
        if (classes & whole & 1U << number_table[number].class)
            place_number(layout, number);
    settings->classes = classes;
}

static unsigned add_reader(struct hook_layout *layout, const struct plan_group *group,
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
static void add_leader(struct hook_layout *layout, const struct plan_group *group)
{
    unsigned place = add_reader(layout, group, group->slot, READER_LEADER);

    layout->places[group->slot] = layout->places[group->slot] ?: place;
    for (unsigned slot = group->times; slot < group->times + 2; slot++)
        layout->places[slot] = add_reader(layout, group, slot, READER_TIME);
}

/* Gives places to the counters whose kinds are from `first` to `last`. */
static void add_kinds(struct hook_layout *layout, const struct plan_row *row, int first, int last)
{
    ROW_FOR_EACH_GROUP (group, row) {
        if (last == READER_DEVICE && group->times)
            add_leader(layout, group);
        GROUP_FOR_EACH_SLOT (slot, group) {
            int kind = source_of(group)->hook_reader(group, &row->counters[slot]);

            if (kind >= first && kind <= last && !layout->places[slot])
                layout->places[slot] =
                    kind < PLACE_COUNT ? place_number(layout, kind)
                                       : add_reader(layout, group, slot, (enum reader_kind)kind);
        }
    }
}

/* Until now the readers have pointed at the plan's own groups and slots. */
static void list_opened(struct hook_layout *layout, const struct plan_row *row,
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

static void size_maps(struct hook_layout *layout, const struct engine_env *env)
{
    struct hook_settings *settings = &layout->settings;
    unsigned cpus = layout->cpus = (unsigned)env->machine->cpu_limit;
    bool reviews = settings->classes & CLASS_BIT(WAITS) && settings->traits & TRAIT(QUEUES) &&
                   settings->traits & TRAIT(READS_MEMORY);

    settings->entries = BANK_ENTRIES / (cpus > MANY_CPUS ? 2 : 1) + 1;
    settings->pairs = settings->classes & (CLASS_BIT(WAITS) | CLASS_BIT(RECLAIM) | CLASS_BIT(DISK))
                          ? MOST_PAIRS
                          : 0;
    while (settings->pairs > LEAST_PAIRS && settings->pairs * cpus > PAIRS_OF_ALL_CPUS)
        settings->pairs /= 2;
    settings->listed = reviews ? MAX(LISTED_OF_ALL_CPUS / cpus, LEAST_LISTED) : 0;
    layout->parts = settings->per_cpu ? cpus : 1;
    layout->tasks = MIN(MAX(TASKS_OF_A_CPU * cpus, LEAST_TASKS), MOST_TASKS);
    settings->task_sets = TASK_PLACES * (cpus > MANY_CPUS ? 2 : 1) / TASK_WAYS;
    /* Some cgroups count for sums alone, and a spare stays linked until its notice is read. */
    layout->links = 2 * env->options->max_cgroups + 4096 + EXTRA_CGROUPS + 2 * HOOK_SPARE_ROWS;
    /* Rows that are being given back do not count against MaxCgroups. */
    layout->chunks = 2 * layout->links / HOOK_CHUNK_ROWS + 2;
    layout->state_size = roundup(
        sizeof(struct hook_cpu) + settings->readers * sizeof(struct hook_reader), CACHE_LINE);
    layout->overflow_size = settings->overflow_width * sizeof(__u64) +
                            (settings->pairs ? sizeof(struct overflow_tail) : 0);
}

static void review_readers(struct hook_layout *layout, const struct machine *machine)
{
    struct hook_settings *settings = &layout->settings;

    for (unsigned i = 0; i < settings->readers; i++) {
        const struct plan_group *group = layout->readers[i].group;
        struct cpuset cpus = group->cpus;

        cpuset_intersect(&cpus, &machine->possible);
        settings->hybrid |= cpuset_count(&cpus) != cpuset_count(&machine->possible);
        settings->skips_idle &= i < settings->memory_readers || group_is_on_core(group);
    }
}

int hook_layout_init(struct hook_layout *layout, const struct engine_env *env, bool leaves_out_idle)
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
    settings->traits = ~env->machine->kernel_lacks;
    settings->statistics_offset = env->machine->statistics_offset;
    settings->cgroup_v1 = cgroup_tree_mount(env->tree)->version == 1;
    settings->skips_idle = leaves_out_idle;
    settings->per_cpu = env->options->per_cpu;
    settings->width = 1;
    /* What each switch adds to comes first, and so shares a cache line. */
    if (env->numbers & NUMBER_BIT(NUMBER_RUN_TIME))
        place_number(layout, NUMBER_RUN_TIME);
    add_kinds(layout, row, 0, PLACE_COUNT - 1);
    uint64_t numbers = env->numbers;
    if (layout->numbers & NUMBER_BIT(NUMBER_WAIT_OTHERS) && env->options->culprits)
        numbers |= NUMBERS_OF_CULPRITS & numbers_possible(env->machine->kernel_lacks);
    for (int number = 1; number < NUMBER_COUNT; number++)
        if (numbers & NUMBER_BIT(number))
            place_number(layout, number);
    place_classes(layout);
    if (settings->classes & CLASS_BIT(CAUSES))
        place_number(layout, PLACE_HELD);
    settings->names_processes = env->numbers && settings->classes & CLASS_BIT(WAITS);
    if (row->read_times && budget < 1) {
        settings->budget = (__u32)MAX(budget * (1 << BUDGET_BITS), 1);
        layout->places[row->read_times] = place_number(layout, PLACE_TIME);
        layout->places[row->read_times + 1] = place_number(layout, PLACE_UNREAD_TIME);
        for (int number = PLACE_SHORT_SLICES; number < PLACE_COUNT; number++)
            place_number(layout, number);
    }
    settings->first_reader = settings->width;
    add_kinds(layout, row, READER_MEMORY, READER_FAULTS);
    settings->memory_readers = settings->readers;
    add_kinds(layout, row, READER_DEVICE, READER_DEVICE);
    settings->width += settings->budget ? SLICE_KINDS * hook_layout_devices(layout) : 0;
    place_in_overflows(layout);
    list_opened(layout, row, groups, counters);
    review_readers(layout, env->machine);
    size_maps(layout, env);
    return 0;
}
