#include "plan/output.h"

#include <limits.h>
#include <stdio.h>
#include <utlist.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"

/* A name that is too long ends in a hash of its title, so that it stays distinct. */
static void make_name(char name[static SERIES_NAME_SIZE], const char *title)
{
    const size_t hash_size = sizeof "-01234567";
    size_t length = 0;

    for (const char *c = title; *c && length < SERIES_NAME_SIZE; c++) {
        if (!text_is_name_character(*c))
            continue;
        if (length && !text_is_name_character(c[-1]))
            name[length++] = '_';
        if (length < SERIES_NAME_SIZE)
            name[length++] = *c;
    }
    if (length < SERIES_NAME_SIZE)
        name[length] = '\0';
    else
        snprintf(name + SERIES_NAME_SIZE - hash_size, hash_size, "-%08x",
                 (unsigned)XXH32(title, strlen(title), 0));
}

void output_name_share(char name[static SERIES_NAME_SIZE], const char *event, const char *suffix)
{
    int room = SERIES_NAME_SIZE - 1 - (int)strnlen(suffix, 64) - (int)strlen("__");
    char *end = name;

    if ((int)strlen(event) <= room)
        end = stpcpy(name, event);
    else
        end += sprintf(name, "%.*s-%08x", room - 9, event, XXH32(event, strlen(event), 0));
    sprintf(end, "__%.64s", suffix);
}

int output_new(struct output **output, const char *title, const struct pmu *core, const char *where,
               struct error *error)
{
    AUTO(output_free) struct output *made = calloc(1, sizeof *made);
    char typed[SERIES_NAME_SIZE + sizeof "__" + NAME_MAX];

    if (!made || !(made->title = core ? text_format("%s__%s", title, core->name) : strdup(title)))
        return error_oom(error);
    made->where = where;
    made->core = core;
    make_name(made->name, title);
    if (!made->name[0])
        return error_set(error, EINVAL, "%s: \"%s\" has no letter or digit to name a series after",
                         where, title);
    if (core) {
        snprintf(typed, sizeof typed, "%s__%s", made->name, core->name);
        make_name(made->name, typed);
    }
    *output = TAKE(made);
    return 0;
}

void output_free(struct output *output)
{
    terms_clear(&output->terms);
    free(output->title);
    free(output->unit);
    free(output);
}

void outputs_clear(struct outputs *outputs)
{
    struct output *output, *next;

    for (int uncore = 0; uncore <= 1; uncore++)
        for (int metrics = 0; metrics <= 1; metrics++)
            HASH_CLEAR(hh, outputs->by_name[uncore][metrics]);
    DL_FOREACH_SAFE (outputs->list, output, next)
        output_free(output);
    program_free(outputs->formulas);
    strings_clear(&outputs->need_pmu);
}

static bool can_multiplex(const struct output *output)
{
    for (size_t i = 0; i < output->terms.count; i++) {
        const struct term *term = &output->terms.items[i];

        if (countable_is_hardware(term->draft ? term->draft->site : term->countable))
            return true;
    }
    return false;
}

static int clash(const struct output *output, const struct output *other, struct error *error)
{
    return error_set(error, EINVAL,
                     "%s: \"%.200s\" and \"%.200s\" (%s) would both be sent as \"%s\"; rename one",
                     output->where, output->title, other->title, other->where, output->name);
}

static bool counts_within(const struct terms *terms, const struct terms *others)
{
    for (size_t i = 0; i < terms->count; i++) {
        size_t j = 0;

        while (j < others->count && others->items[j].countable != terms->items[i].countable)
            j++;
        if (j == others->count)
            return false;
    }
    return true;
}

/* An event that is listed twice is sent once, from an exact copy if there is one. */
static int merge_namesake(struct output *added, struct output *other, struct error *error)
{
    if (added->definition || !counts_within(&added->terms, &other->terms) ||
        !counts_within(&other->terms, &added->terms))
        return clash(added, other, error);
    if (can_multiplex(other) && !can_multiplex(added)) {
        struct terms exact = added->terms;

        added->terms = other->terms;
        other->terms = exact;
    }
    return 0;
}

int outputs_add(struct outputs *outputs, struct output **output, struct error *error)
{
    struct output *added = *output, *other, **by_name = outputs->by_name[added->uncore];
    bool is_metric = added->scopes != 0;

    HASH_FIND_STR(by_name[is_metric], added->name, other);
    if (other)
        return merge_namesake(added, other, error);
    /* A count and a metric meet in the series of their time counted, if both have one. */
    HASH_FIND_STR(by_name[!is_metric], added->name, other);
    if (other && can_multiplex(other) && can_multiplex(added))
        return clash(added, other, error);
    HASH_ADD_STR(by_name[is_metric], name, added);
    if (!added->hh.tbl)
        return error_oom(error);
    DL_APPEND(outputs->list, added);
    *output = NULL;
    return 0;
}

/* The first few names, between commas. NULL when out of memory. */
static char *join(char *const *names, size_t count, const char *comma)
{
    const size_t shown = 12;
    char *joined = strdup(count ? names[0] : "");

    for (size_t i = 1; joined && i < count && i <= shown; i++) {
        AUTO_FREE char *start = joined;

        joined = i < shown ? text_format("%s%s%s", start, comma, names[i])
                           : text_format("%s and %zu more", start, count - shown);
    }
    return joined;
}

char *output_group_title(char *const *names, size_t count)
{
    AUTO_FREE char *joined = join(names, count, ",");

    return !joined || count == 1 ? TAKE(joined) : text_format("{%s}", joined);
}

int outputs_drop(struct outputs *outputs, const char *where, const char *title, unsigned *tally,
                 struct error *error)
{
    ++*tally;
    if (error->code == ENODEV)
        return strings_add(&outputs->need_pmu, title) < 0 ? error_oom(error) : 0;
    /* The monitor's log drops a line that it has had, so this comes once for all such events. */
    const char *lack = strstr(error->message, KERNEL_LACKS);
    if (lack)
        log_write(outputs->log, outputs->drop_level, "leaving out some events, as %s", lack);
    else
        log_write(outputs->log, outputs->drop_level, "%s: leaving out %.300s: %s", where, title,
                  error->message);
    return 0;
}

/* Whether one of its events is counted only on CPUs that are offline. An event's terms are
 * neighbours. */
static bool awaits_cpu(const struct terms *terms)
{
    bool online = false;

    for (size_t i = 0; i < terms->count; i++) {
        online |= !terms->items[i].countable->offline;
        if (i + 1 < terms->count && terms->items[i + 1].input == terms->items[i].input)
            continue;
        if (!online)
            return true;
        online = false;
    }
    return false;
}

int outputs_warn(const struct outputs *outputs, struct error *error)
{
    AUTO_STRINGS struct strings waiting = {0};
    const struct output *output;

    DL_FOREACH (outputs->list, output)
        if (!output->is_variant && awaits_cpu(&output->terms) &&
            strings_add(&waiting, output->title) < 0)
            return error_oom(error);

    AUTO_FREE char *no_pmu = join(outputs->need_pmu.items, outputs->need_pmu.count, ", ");
    AUTO_FREE char *no_cpu = join(waiting.items, waiting.count, ", ");
    if (!no_pmu || !no_cpu)
        return error_oom(error);
    if (outputs->need_pmu.count)
        log_write(outputs->log, outputs->drop_level,
                  "leaving out %.700s: this machine has no hardware PMU; in a virtual machine, "
                  "have the hypervisor pass one through",
                  no_pmu);
    if (waiting.count)
        log_warning(outputs->log,
                    "%.700s: nothing is counted until a CPU of the core type comes online", no_cpu);
    return 0;
}
