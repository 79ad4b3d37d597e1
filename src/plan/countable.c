#include "plan/countable.h"

static void countable_free(struct countable *countable)
{
    free(countable->name);
    free(countable->refusal);
    free(countable->homes);
    free(countable);
}
DEFINE_AUTO(struct countable, countable_free)

void countables_clear(struct countables *countables)
{
    HASH_RELEASE(countables->table, countable_free);
    resolver_free(countables->resolver);
}

bool cpu_lacks_type(const struct machine *machine, int cpu)
{
    for (size_t i = 0; i < machine->pmu_count; i++)
        if (machine->pmus[i].kind == PMU_CORE && cpuset_has(&machine->pmus[i].cpus, cpu))
            return false;
    return !cpuset_has(&machine->online, cpu) && machine_is_hybrid(machine);
}

bool countables_use_type(const struct countables *countables, const struct pmu *pmu)
{
    const struct machine *machine = countables->machine;

    if (pmu->kind != PMU_CORE || !machine_is_hybrid(machine))
        return false;
    CPUSET_FOR_EACH (cpu, &machine->possible)
        if (cpuset_has(countables->allowed, cpu) &&
            (cpuset_has(&pmu->cpus, cpu) || cpu_lacks_type(machine, cpu)))
            return true;
    return false;
}

/* A core type on which nothing may be opened adds nothing to the sum, and is no lack. */
static void skip_unused_types(const struct countables *countables, struct event *event)
{
    size_t kept = 0;

    for (size_t i = 0; i < event->target_count; i++)
        if (event->targets[i].pmu && countables_use_type(countables, event->targets[i].pmu))
            event->targets[kept++] = event->targets[i];
    if (kept)
        event->target_count = kept;
}

int countables_resolve(struct countables *countables, const char *text, enum event_section section,
                       struct event_list *found, struct error *error)
{
    int result = resolver_find(countables->resolver, text, section, found, error);

    if (result == -EINVAL || result == -ENOMEM || result == -ENODEV)
        return result;
    if (result < 0) {
        error->code = ENOENT;
        return -ENOENT;
    }

    struct event *event = &found->items[0];
    skip_unused_types(countables, event);
    if (event->targets[0].kind == PMU_CORE && !machine_has_core_pmu(countables->machine))
        return error_set(error, ENODEV, "%s needs a hardware PMU, and this machine has none", text);
    if (event->snapshot && event->targets[0].kind != PMU_UNCORE)
        return error_set(error, ENOENT, "%s is a level, which cannot be told apart by cgroup",
                         text);
    return 0;
}

static bool awaits_cpu(const struct countables *countables, const struct event_target *on)
{
    struct cpuset cpus = on->cpus;

    cpuset_intersect(&cpus, countables->allowed);
    bool may_get_one = on->kind == PMU_CORE ? on->pmu && countables_use_type(countables, on->pmu)
                                            : on->kind == PMU_SOFTWARE && cpuset_count(&cpus);
    cpuset_intersect(&cpus, &countables->machine->online);
    return may_get_one && !cpuset_count(&cpus);
}

/* Finds or adds `event` on one PMU. NULL when out of memory. */
static struct countable *get(struct countables *countables, const struct event *event,
                             const struct event_target *on)
{
    const char *probe = event->probe ? event->probe : "";
    size_t probe_size = strlen(probe) + 1;
    size_t key_size =
        offsetof(struct countable, probe) - offsetof(struct countable, on) + probe_size;
    AUTO(countable_free) struct countable *made = calloc(1, sizeof *made + probe_size);
    struct countable *known;

    if (!made)
        return NULL;
    made->on.source = on->source;
    made->on.number = on->number;
    made->on.pmu = on->pmu;
    made->on.kind = on->kind;
    made->on.cpus = on->cpus;
    made->on.attr = on->attr;
    made->on.attr.precise_ip = made->on.attr.pinned = made->on.attr.exclusive = 0;
    if (event->probe)
        made->on.attr.config1 = 0;
    memcpy(made->probe, probe, probe_size);

    HASH_FIND(hh, countables->table, &made->on, key_size, known);
    if (known)
        return known;
    made->snapshot = event->snapshot;
    made->offline = awaits_cpu(countables, on);
    made->name = strdup(event->name);
    if (!made->name)
        return NULL;
    HASH_ADD_KEYPTR(hh, countables->table, &made->on, key_size, made);
    return made->hh.tbl ? TAKE(made) : NULL;
}

bool countable_same_site(const struct countable *left, const struct countable *right)
{
    if (left->on.source != right->on.source || left->on.kind != right->on.kind ||
        left->on.pmu != right->on.pmu)
        return false;
    /* A core PMU answers to the generic, cache and raw types alike. */
    if (left->on.kind != PMU_CORE && left->on.attr.type != right->on.attr.type)
        return false;
    return memcmp(&left->on.cpus, &right->on.cpus, sizeof left->on.cpus) == 0;
}

int terms_add(struct terms *terms, struct term term)
{
    struct term *added = ARRAY_APPEND(terms->items, terms->count);

    if (!added)
        return -ENOMEM;
    *added = term;
    return 0;
}

int terms_add_event(struct terms *terms, struct countables *countables, const struct event *event,
                    unsigned input)
{
    for (size_t i = 0; i < event->target_count; i++) {
        struct event_target on = event->targets[i];
        struct countable *countable = get(countables, event, &on);

        if (!countable || terms_add(terms, (struct term){countable, NULL, input}) < 0)
            return -ENOMEM;
        if (!model_needs_slots(countables->model, on.pmu, &on.attr))
            continue;
        /* A top-down event's leader counts in the same modes as the event. */
        on.attr.config = MODEL_SLOTS;
        if (!(countable->leader = get(countables, &(struct event){.name = "slots"}, &on)))
            return -ENOMEM;
    }
    return 0;
}
