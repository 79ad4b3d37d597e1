#include "events/resolver.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/nearest.h"
#include "base/text.h"
#include "events/pmu_files.h"
#include "events/snapshot.h"
#include "events/tables.h"

#define SOURCE_ROW(name) &name##_names,
static const struct name_source *const sources[] = {NAME_SOURCES(SOURCE_ROW)};

int resolver_new(struct resolver **resolver, const struct machine *machine,
                 const struct options *options, const struct document *document,
                 const struct log *log, struct error *error)
{
    AUTO(resolver_free) struct resolver *made = calloc(1, sizeof *made);

    if (!made)
        return error_oom(error);
    *made =
        (struct resolver){.machine = machine, .options = options, .document = document, .log = log};
    made->pmu_folders =
        calloc(machine->pmu_count * PMU_FOLDER_KINDS + 1, sizeof *made->pmu_folders);
    if (!made->pmu_folders || custom_index(made) < 0)
        return error_oom(error);
    if (options->event_snapshot &&
        snapshot_load(&made->snapshot, options->event_snapshot, machine, error) < 0)
        return error_result(error);
    *resolver = TAKE(made);
    return 0;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    index_clear(&resolver->customs);
    snapshot_free(resolver->snapshot);
    pmu_folders_free(resolver);
    tables_free(resolver->tables);
    libpfm_free(resolver->libpfm);
    free(resolver);
}

int resolver_list(struct resolver *resolver, const char *glob, const struct event_visitor *visitor,
                  struct error *error)
{
    struct name_listing listing = {
        .resolver = resolver, .glob = glob, .visitor = visitor, .error = error};
    int result = 0;

    resolver->is_listing = true;
    for (size_t i = 0; i < ARRAY_COUNT(sources) && result == 0 && !listing.failed; i++) {
        listing.source = sources[i]->name;
        result = sources[i]->list ? sources[i]->list(&listing) : 0;
    }
    resolver->is_listing = false;
    return listing.failed ? error_result(error) : result;
}

struct suggestions {
    struct nearest nearest;
    char with_mask[NEAREST_NAME_SIZE]; /* the first name that is the wanted one and a unit mask */
};

static void suggest(struct suggestions *suggestions, const char *name)
{
    const char *wanted = suggestions->nearest.wanted;
    size_t length = strlen(wanted);

    nearest_offer(&suggestions->nearest, name);
    if (!suggestions->with_mask[0] && strncasecmp(name, wanted, length) == 0 && name[length] == '.')
        snprintf(suggestions->with_mask, sizeof suggestions->with_mask, "%s", name);
}

static int offer_name(void *suggestions, const struct event_name *name, struct error *error)
{
    (void)error;
    suggest(suggestions, name->name);
    if (name->alias)
        suggest(suggestions, name->alias);
    return 0;
}

/* After a generic name, what follows a colon can only have been meant as modifiers. */
static int check_modifiers(struct lookup *lookup)
{
    const char *name = lookup->spec.name, *colon = strchr(name, ':');
    struct perf_event_attr attr;
    char modifiers[MODIFIERS_SIZE];
    char head[64];

    if (!colon || colon[1] == ':')
        return 0;
    snprintf(head, sizeof head, "%.*s", (int)(colon - name), name);
    bool in_tables = lookup->resolver->tables && index_find(&lookup->resolver->tables->index, head);
    if (!generic_parse(head, &attr) && !raw_parse(head, &attr.config) && !in_tables)
        return 0;
    if (modifiers_parse(modifiers, colon + 1, lookup->error) == 0)
        return 0;
    /* Another machine's libpfm4 may read it as a unit mask. */
    if (in_tables)
        lookup->error->code = ENOENT;
    return error_result(lookup->error);
}

/* The name of the event among the terms of a PMU, else the name itself. */
static const char *wanted_name(const struct lookup *lookup)
{
    const struct event_terms *terms = &lookup->spec.terms;
    const char *longest = "";

    for (size_t i = 0; i < terms->count; i++)
        if (!terms->items[i].value && strlen(terms->items[i].key) > strlen(longest))
            longest = terms->items[i].key;
    return lookup->word ?: longest;
}

/* What perf takes and this does not, where only the failed search shows that it was meant. */
static void note_unsupported(struct lookup *lookup)
{
    const char *colon = strrchr(lookup->spec.name, ':');
    char modifiers[MODIFIERS_SIZE];
    struct error error;

    if (colon && text_after(lookup->spec.name, "sdt_"))
        lookup_note(lookup, SPEC_NO_SDT);
    if (colon && modifiers_parse(modifiers, colon + 1, &error) == -ENOTSUP)
        lookup_note(lookup, "%s", error.message);
}

static int fail_as_unknown(struct lookup *lookup)
{
    struct suggestions suggestions = {.nearest.wanted = wanted_name(lookup)};
    struct event_visitor visitor = {offer_name, &suggestions};
    char what[256] = "unknown event", tried[128] = "";

    if (check_modifiers(lookup) < 0 ||
        (!lookup->quiet && lookup->resolver->searches++ < NEAREST_MAX_SEARCHES &&
         resolver_list(lookup->resolver, "*", &visitor, lookup->error) == -ENOMEM))
        return error_result(lookup->error);
    note_unsupported(lookup);
    if (strcasecmp(suggestions.nearest.wanted, "duration_time") == 0)
        lookup_note(lookup, "duration_time can be used only in a metric");
    if (suggestions.with_mask[0])
        lookup_note(lookup, "it needs a unit mask, as in %s", suggestions.with_mask);
    if (lookup->pmus.pattern)
        snprintf(what, sizeof what, "the %.64s PMU has no event or term \"%.128s\"",
                 lookup->pmus.pattern, suggestions.nearest.wanted);
    else if (lookup->spec.form == SPEC_TERMS)
        snprintf(what, sizeof what, "this machine has no PMU or event named %.128s", lookup->word);
    for (size_t i = 0; i < ARRAY_COUNT(sources); i++)
        text_append(tried, sizeof tried, "%s%s", i ? ", " : "", sources[i]->name);
    return error_set(lookup->error, ENOENT, "%s (sources tried: %s)%s%s", what, tried,
                     lookup->notes, nearest_hint(&suggestions.nearest));
}

/* A bare name may exist on core and uncore PMUs alike, and no sum of the two makes sense. */
static int keep_section(struct lookup *lookup, struct event *event)
{
    const struct event_target *first = &event->targets[0];
    bool wants_uncore = lookup->section != SECTION_CORE;
    size_t kept = 0;

    for (size_t i = 0; i < event->target_count && lookup->section == SECTION_ANY; i++)
        wants_uncore &= event->targets[i].kind == PMU_UNCORE;
    for (size_t i = 0; i < event->target_count; i++) {
        enum pmu_kind kind = event->targets[i].kind;

        if (kind != PMU_TRACE && (kind == PMU_UNCORE) == wants_uncore)
            event->targets[kept++] = event->targets[i];
    }
    event->target_count = kept;
    if (kept)
        return 0;
    if (first->kind == PMU_TRACE)
        return error_set(lookup->error, ENOTSUP,
                         "%s only traces or samples, and is not countable; use perf record",
                         first->pmu->name);
    if (wants_uncore)
        return error_set(lookup->error, EXDEV,
                         "it counts on each CPU, not on an uncore PMU; move it to \"core\"");
    return error_set(lookup->error, EXDEV,
                     "%s counts for the whole host and cannot count per cgroup; move the event to "
                     "\"uncore\"",
                     first->pmu->name);
}

/* msr/tsc,cpu=cpu_core/ counts on the CPUs of that PMU alone. */
static int keep_cpus(struct lookup *lookup, struct event *event)
{
    const struct pmu *pmu = machine_pmu_named(lookup->machine, lookup->spec.cpus_of);
    size_t kept = 0;

    for (size_t i = 0; pmu && i < event->target_count; i++) {
        cpuset_intersect(&event->targets[i].cpus, &pmu->cpus);
        if (cpuset_count(&event->targets[i].cpus))
            event->targets[kept++] = event->targets[i];
    }
    event->target_count = kept;
    return kept ? 0
                : error_set(lookup->error, ENOENT, "no PMU named %s has a CPU that can count it",
                            lookup->spec.cpus_of);
}

static int settle(struct lookup *lookup, const struct name_source *source)
{
    for (size_t i = 0; i < lookup->found.count; i++) {
        struct event *event = &lookup->found.items[i];

        event->source = source->name;
        event->weak = strchr(lookup->spec.modifiers, 'W');
        if (keep_section(lookup, event) < 0 ||
            (lookup->spec.cpus_of && keep_cpus(lookup, event) < 0))
            return error_result(lookup->error);
        for (size_t j = 0; j < event->target_count; j++)
            if (modifiers_apply(lookup->spec.modifiers, &event->targets[j], lookup->error) < 0)
                return error_result(lookup->error);
    }
    return 0;
}

static int parse(struct lookup *lookup)
{
    struct event_spec *spec = &lookup->spec;

    /* A custom event's name need not follow the syntax. */
    if (index_find(&lookup->resolver->customs, lookup->text))
        spec->plain = lookup->text;
    else if (spec_parse(spec, lookup->text, lookup->error) < 0)
        return error_result(lookup->error);

    struct pmu_selection named = {spec->name, false};
    if (spec->form == SPEC_PREFIXED)
        lookup->pmus = selection_of_prefix(spec->prefix, lookup->machine);
    if (spec->form == SPEC_TERMS && selection_first(named, lookup->machine))
        lookup->pmus = named;
    else
        lookup->word = spec->name;
    return 0;
}

static int search(struct lookup *lookup)
{
    if (parse(lookup) < 0)
        return error_result(lookup->error);
    for (size_t i = 0; i < ARRAY_COUNT(sources); i++) {
        int result = sources[i]->find(lookup);

        if (result != 0)
            return result < 0 ? result : settle(lookup, sources[i]);
    }
    return fail_as_unknown(lookup);
}

static int find(struct lookup *lookup, const char *text, struct event_list *found)
{
    const char *start = text + strspn(text, " \t");
    size_t length = text_trimmed_length(start, strlen(start));
    AUTO_FREE char *trimmed = strndup(start, length);

    if (!trimmed)
        return error_oom(lookup->error);
    if (!index_find(&lookup->resolver->customs, trimmed))
        spec_tidy(trimmed);
    lookup->text = trimmed;
    lookup->machine = lookup->resolver->machine;

    int result = search(lookup);
    spec_clear(&lookup->spec);
    if (result == 0 && found)
        *found = lookup->found;
    else
        event_list_clear(&lookup->found);
    if (result < 0 && result != -ENOMEM)
        return error_wrap(lookup->error, "event \"%.*s\"", (int)MIN(length, 160), start);
    return result;
}

int resolver_find(struct resolver *resolver, const char *text, enum event_section section,
                  struct event_list *found, struct error *error)
{
    struct lookup lookup = {
        .resolver = resolver, .section = section, .quiet = resolver->is_listing, .error = error};

    return find(&lookup, text, found);
}

int resolver_has(struct resolver *resolver, const char *text)
{
    struct error error;
    struct lookup lookup = {.resolver = resolver, .quiet = true, .error = &error};
    int result = find(&lookup, text, NULL);

    return result == -ENOMEM ? result : result == 0;
}

void event_list_clear(struct event_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].unit);
        free(list->items[i].probe);
        free(list->items[i].targets);
    }
    free(list->items);
    *list = (struct event_list){0};
}
