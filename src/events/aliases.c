/* Names that sysfs is enough for: a PMU's terms and the aliases in its events folder. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "events/encode.h"
#include "events/generic.h"

/* 1 if each typed term but the word is a field outside the first config word. */
static int spares_config(struct lookup *lookup, const struct pmu *pmu, const char *word)
{
    for (size_t i = 0; i < lookup->spec.terms.count; i++) {
        const char *key = lookup->spec.terms.items[i].key;
        struct format format;

        if (key == word)
            continue;
        int result = sysfs_format(lookup->resolver, pmu, key, &format, lookup->error);
        if (result <= 0)
            return result;
        if (format.word == 0)
            return 0;
    }
    return 1;
}

/* cpu_atom/cycles/. A generic event's config has no fields, so terms that go there need an alias.
 */
static int define_generic(struct lookup *lookup, const struct pmu *pmu, const char *word,
                          struct definition *definition)
{
    struct perf_event_attr attr = {0};
    bool is_core = pmu->kind == PMU_CORE;
    const char *alias =
        is_core || pmu->type == PERF_TYPE_SOFTWARE ? generic_parse(word, &attr) : NULL;

    if (!alias || is_core == (attr.type == PERF_TYPE_SOFTWARE))
        return 0;
    if (lookup->spec.terms.count > (word != lookup->spec.name)) {
        int result = sysfs_alias(lookup->resolver, pmu, alias, definition, lookup->error);

        if (result != 0)
            return result;
        result = spares_config(lookup, pmu, word);
        if (result <= 0)
            return result;
    }
    if (is_core && machine_is_hybrid(lookup->machine))
        attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
    definition->type = attr.type;
    snprintf(definition->terms, sizeof definition->terms, "config=%llu",
             (unsigned long long)attr.config);
    return 1;
}

/* cpu/r1a8/, or cpu/r0x1a8/. */
static bool define_raw(const char *word, struct definition *definition)
{
    char plain[32];
    __u64 config;

    if (strncasecmp(word, "r0x", 3) == 0) {
        snprintf(plain, sizeof plain, "r%s", word + 3);
        word = plain;
    }
    if (!raw_parse(word, &config))
        return false;
    snprintf(definition->terms, sizeof definition->terms, "config=%llu",
             (unsigned long long)config);
    return true;
}

/* r1b7/config1=1/ goes to the PMUs that r1b7 would. */
static bool takes_bare_raw(const struct lookup *lookup, const struct pmu *pmu)
{
    const struct pmu *raw = machine_pmu_of_type(lookup->machine, PERF_TYPE_RAW);

    return lookup->spec.terms.count && (raw ? pmu == raw : pmu->kind == PMU_CORE);
}

static int define(struct lookup *lookup, const struct query *query, const struct pmu *pmu,
                  struct definition *definition)
{
    const char *word = query->word;

    if (!word)
        return 1;
    int result = sysfs_alias(lookup->resolver, pmu, word, definition, lookup->error)
                     ?: define_generic(lookup, pmu, word, definition);
    bool pmu_was_named = word != lookup->spec.name || lookup->spec.form == SPEC_PREFIXED;
    return result ?: (pmu_was_named || takes_bare_raw(lookup, pmu)) && define_raw(word, definition);
}

static int aliases_find(struct lookup *lookup)
{
    struct query query = encode_query(lookup);

    if (query.pmus.pattern && !selection_first(query.pmus, lookup->machine))
        return error_set(lookup->error, ENOENT,
                         "this machine has no PMU named %s; " PMU_FOLDER " lists those it has",
                         query.pmus.pattern);
    return encode_find(lookup, query, define);
}

/* The name of an uncore PMU without the number of its box. */
static void family_of(const struct pmu *pmu, char family[static NAME_MAX + 1])
{
    snprintf(family, NAME_MAX + 1, "%s", pmu->name);
    char *box = strrchr(family, '_');
    if (!box || pmu->kind != PMU_UNCORE)
        return;
    *box = '\0';
    if (!pmu_name_in_family(pmu->name, family))
        *box = '_';
}

/* 1 if an earlier box of the family has the alias too. */
static int is_listed(struct listing *listing, const struct pmu *pmu, const char *family,
                     const char *alias)
{
    for (const struct pmu *other = listing->resolver->machine->pmus; other < pmu; other++) {
        const struct index *names;

        if (!pmu_name_in_family(other->name, family))
            continue;
        if (sysfs_names(listing->resolver, other, SYSFS_ALIASES, &names, listing->error) < 0)
            return error_result(listing->error);
        if (index_find(names, alias))
            return 1;
    }
    return 0;
}

static int list_alias(struct listing *listing, const struct pmu *pmu, const char *alias)
{
    char family[NAME_MAX + 1], name[2 * NAME_MAX + 3];
    struct definition definition;

    definition_init(&definition, pmu);
    family_of(pmu, family);
    int result = is_listed(listing, pmu, family, alias);
    if (result != 0)
        return result;
    /* One that cannot be read is listed all the same, and says so when it is resolved. */
    if (sysfs_alias(listing->resolver, pmu, alias, &definition, listing->error) == -ENOMEM)
        return -ENOMEM;
    snprintf(name, sizeof name, "%s/%s/", family, alias);
    return listing_offer(
        listing,
        (struct event_name){.name = name, .alias = alias, .description = definition.terms});
}

static int list_pmu(struct listing *listing, const struct pmu *pmu)
{
    const struct index *names;
    char name[NAME_MAX + 3];

    if (pmu->kind == PMU_TRACE) {
        snprintf(name, sizeof name, "%s//", pmu->name);
        return listing_offer(listing, (struct event_name){.name = name,
                                                          .alias = pmu->name,
                                                          .description = "Traces or samples"});
    }
    if (sysfs_names(listing->resolver, pmu, SYSFS_ALIASES, &names, listing->error) < 0)
        return error_result(listing->error);
    for (size_t i = 0; i < names->count; i++)
        if (list_alias(listing, pmu, names->entries[i].name) < 0)
            return error_result(listing->error);
    return 0;
}

static int aliases_list(struct listing *listing)
{
    const struct machine *machine = listing->resolver->machine;

    for (size_t i = 0; i < machine->pmu_count; i++)
        if (list_pmu(listing, &machine->pmus[i]) < 0)
            return error_result(listing->error);
    return 0;
}

const struct source sysfs_source = {"sysfs", aliases_find, aliases_list};
