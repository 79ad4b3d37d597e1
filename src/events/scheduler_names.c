/* Running and waiting, as the scheduler accounts for them. These need no PMU. */
#include <string.h>

#include "events/name_source.h"

#define WORDS(name, words, ...) KERNEL_LACKS words,
static const char *const words_of_lacks[TRAIT_COUNT] = {KERNEL_TRAITS(WORDS)};

/* Why the event cannot be counted with these options on this machine, or NULL. */
static const char *obstacle(const struct lookup *lookup, enum hook_number event)
{
    const struct options *options = lookup->resolver->options;
    struct cpuset cpus = lookup->machine->possible;
    uint64_t lacks = lookup->machine->kernel_lacks & number_table[event].needs;

    if (options->engine != ENGINE_DIRECT)
        return lacks ? words_of_lacks[__builtin_ctzll(lacks)] : NULL;
    if (event != NUMBER_RUN_TIME)
        return number_table[event].class <= CLASS_CAUSES
                   ? "only the bpf engine sees waits"
                   : "only the bpf engine sees stalls, interrupts and disks";
    cpuset_intersect(&cpus, &options->cpus);
    if (options->per_cpu || cpuset_count(&cpus) < cpuset_count(&lookup->machine->possible))
        return "the direct engine takes it from cpu.stat, which does not tell CPUs apart";
    return NULL;
}

static int scheduler_find(struct lookup *lookup)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    enum hook_number number = NUMBER_COUNT;

    while (--number && !(lookup->spec.plain && number_table[number].name &&
                         strcmp(lookup->spec.plain, number_table[number].name) == 0))
        ;
    if (!number)
        return 0;
    if (strcmp(lookup->text, lookup->spec.plain) != 0)
        return error_set(lookup->error, EINVAL, "%s takes no modifiers", lookup->spec.plain);

    const char *why = obstacle(lookup, number);
    if (why)
        return error_set(lookup->error, ENOENT, "%s", why);
    if (lookup_add_target(lookup, NULL, &attr) < 0)
        return -ENOMEM;
    lookup->found.items[0].targets[0].source = SOURCE_SCHEDULER;
    lookup->found.items[0].targets[0].number = number;
    return 1;
}

static int scheduler_list(struct name_listing *listing)
{
    for (const struct number_spec *spec = number_table; spec < number_table + NUMBER_COUNT; spec++)
        if (spec->name)
            listing_offer(
                listing, (struct event_name){.name = spec->name, .description = spec->description});
    return 0;
}

const struct name_source scheduler_names = {"scheduler", scheduler_find, scheduler_list};
