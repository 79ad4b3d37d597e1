#include "plan/event_outputs.h"

#include <math.h>
#include <utlist.h>

struct event_stage {
    const struct document *document;
    struct countables *countables;
    struct drafts *drafts;
    struct outputs *outputs;
};

/* A group or lone event of the document, resolved. */
struct listed_group {
    const char *where;
    struct event_list events;
    bool pinned, exclusive, weak;
    struct draft *drafts; /* one for each hardware PMU, if it is to be opened as written */
    size_t draft_count;
};

static void listed_group_clear(struct listed_group *group)
{
    event_list_clear(&group->events);
    free(group->drafts);
}
#define AUTO_GROUP __attribute__((cleanup(listed_group_clear)))

/* Moves a resolved event into the group. Returns 0 or -ENOMEM. */
static int take_event(struct listed_group *group, struct event *found)
{
    struct event *event = ARRAY_APPEND(group->events.items, group->events.count);

    if (!event)
        return -ENOMEM;
    *event = *found;
    *found = (struct event){0};
    group->weak |= event->weak;
    for (size_t i = 0; i < event->target_count; i++) {
        group->pinned |= event->targets[i].attr.pinned;
        group->exclusive |= event->targets[i].attr.exclusive;
    }
    return 0;
}

/* Goes on past an event that the machine lacks, since a mistake is one on every machine. */
static int resolve(struct countables *countables, struct listed_group *group,
                   const struct strings *names, enum event_section section, struct error *error)
{
    struct error lack = {0};

    for (size_t i = 0; i < names->count; i++) {
        __attribute__((cleanup(event_list_clear))) struct event_list found = {0};
        int result = countables_resolve(countables, names->items[i], section, &found, error);

        for (size_t j = 0; result == 0 && j < found.count; j++)
            if (take_event(group, &found.items[j]) < 0)
                return error_oom(error);
        if (result < 0 && !failure_is_local(result))
            return result;
        if (result < 0 && !lack.code)
            lack = *error;
    }
    *error = lack;
    return -lack.code;
}

/* Whether the core drafts run on each of the machine's CPUs once, and on those that may come. */
static bool covers_machine(const struct countables *countables, const struct listed_group *group)
{
    const struct machine *machine = countables->machine;

    for (const struct pmu *pmu = machine->pmus; pmu < machine->pmus + machine->pmu_count; pmu++) {
        bool lacking = countables_use_type(countables, pmu);

        for (size_t i = 0; i < group->draft_count; i++)
            lacking &= group->drafts[i].site->on.pmu != pmu;
        if (lacking)
            return false;
    }
    CPUSET_FOR_EACH (cpu, &machine->online) {
        unsigned times = 0;

        for (size_t i = 0; i < group->draft_count; i++) {
            const struct event_target *site = &group->drafts[i].site->on;

            times += site->kind == PMU_CORE && cpuset_has(&site->cpus, cpu);
        }
        if (times != 1)
            return false;
    }
    return true;
}

/* A software event joins the core drafts only if they count it on just its CPUs. Otherwise it is
 * counted by itself, so that its total stays right. */
static bool belongs(const struct countables *countables, const struct listed_group *group,
                    const struct countable *member, const struct countable *site)
{
    const struct cpuset *cpus = &member->on.cpus;

    if (countable_is_hardware(member))
        return countable_same_site(member, site);
    if (site->on.kind != PMU_CORE || site->on.source != member->on.source)
        return false;
    if (memcmp(cpus, &countables->machine->possible, sizeof *cpus) == 0)
        return covers_machine(countables, group);
    return memcmp(cpus, &site->on.cpus, sizeof *cpus) == 0;
}

/* Adds the members that belong, notes that in their terms, and judges the draft. */
static int fill_draft(const struct event_stage *stage, const struct listed_group *group,
                      struct terms *terms, struct draft *draft, struct error *error)
{
    for (struct term *term = terms->items; term < terms->items + terms->count; term++) {
        if (!belongs(stage->countables, group, term->countable, draft->site))
            continue;
        if (!draft_add(draft, term->countable))
            return error_set(error, ENOSPC,
                             "a group takes at most %d events, and top-down events with the same "
                             "modifiers only; split the group",
                             PLAN_MAX_GROUP_SIZE);
        term->draft = draft;
    }

    int result = drafts_judge(stage->drafts, draft, error);
    draft->crowded_out = result == PLAN_CROWDED_OUT;
    return draft->crowded_out ? 0 : result;
}

/* A group cannot span hardware PMUs, so it becomes one for each core type or box. */
static int add_site(struct listed_group *group, struct countable *site)
{
    for (size_t i = 0; i < group->draft_count; i++)
        if (countable_same_site(group->drafts[i].site, site))
            return 0;

    struct draft *draft = ARRAY_APPEND(group->drafts, group->draft_count);
    if (!draft)
        return -ENOMEM;
    draft->site = site;
    draft->written = true;
    draft->can_wait = !group->weak;
    draft->pinned = group->pinned;
    draft->exclusive = group->exclusive;
    draft->closed = group->pinned || group->exclusive;
    return 0;
}

/* Fails unless all of the group's events can count, in its drafts or alone. */
static int make_drafts(const struct event_stage *stage, struct listed_group *group,
                       struct error *error)
{
    AUTO_TERMS struct terms terms = {0};
    int result = 0;

    for (size_t i = 0; i < group->events.count; i++)
        if (terms_add_event(&terms, stage->countables, &group->events.items[i], 0) < 0)
            return error_oom(error);
    for (size_t i = 0; i < terms.count; i++)
        if (countable_is_hardware(terms.items[i].countable) &&
            add_site(group, terms.items[i].countable) < 0)
            return error_oom(error);
    for (size_t i = 0; i < group->draft_count && result == 0; i++)
        result = fill_draft(stage, group, &terms, &group->drafts[i], error);
    return result ?: drafts_judge_terms(stage->drafts, &terms, error);
}

/* The kept copy of a written group; one that is written twice is opened once. */
static struct draft *keep_once(struct drafts *drafts, const struct draft *draft)
{
    struct draft *kept;

    DL_FOREACH (drafts->kept, kept)
        if (kept->count == draft->count && kept->site == draft->site &&
            kept->pinned == draft->pinned && kept->exclusive == draft->exclusive &&
            memcmp(kept->members, draft->members, sizeof kept->members) == 0)
            return kept;
    for (unsigned i = 0; i < draft->count; i++)
        draft->members[i]->judged = true;
    return drafts_keep(drafts, draft, NULL);
}

/* Lists from where one of the group's events is read. Returns 0 or -ENOMEM. */
static int list_terms(const struct event_stage *stage, const struct listed_group *group,
                      const struct event *event, struct terms *terms)
{
    AUTO_TERMS struct terms alone = {0};

    if (terms_add_event(&alone, stage->countables, event, 0) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < alone.count; i++) {
        struct term term = alone.items[i];

        for (size_t j = 0; j < group->draft_count; j++)
            if (draft_find(&group->drafts[j], term.countable) >= 0 &&
                (!(term.draft = keep_once(stage->drafts, &group->drafts[j])) ||
                 terms_add(terms, term) < 0))
                return -ENOMEM;
        if (!term.draft && terms_add(terms, term) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* An uncore event in its unit: a count's rate, or a snapshot's level. */
static int make_gauge(struct program *program, struct output *output, const struct event *event)
{
    int count = program_input(program, 0);

    output->scopes = 1U << SCOPE_SOCKET;
    output->step =
        program_binary(program, OP_MULTIPLY, count, program_constant(program, event->scale));
    if (!event->snapshot)
        output->step = program_binary(program, OP_DIVIDE, output->step, program_seconds(program));
    if (event->unit &&
        !(output->unit = text_format("%s%s", event->unit, event->snapshot ? "" : "/s")))
        return -ENOMEM;
    return output->step < 0 ? -ENOMEM : 0;
}

static int add_output(const struct event_stage *stage, const struct listed_group *group,
                      const struct event *event, bool gauge, struct error *error)
{
    AUTO(output_free) struct output *output = NULL;
    AUTO_FREE char *title = gauge && event->unit ? text_format("%s %s%s", event->name, event->unit,
                                                               event->snapshot ? "" : " per s")
                                                 : strdup(event->name);

    if (!title)
        return error_oom(error);
    if (output_new(&output, title, NULL, group->where, error) < 0 || !output)
        return error_result(error);
    output->uncore = event->targets[0].kind == PMU_UNCORE;
    output->is_sparse =
        stage->document->built_in && number_table[event->targets[0].number].class > CLASS_CAUSES;
    /* An uncore event's scale goes into its gauge, and the clocks stay in nanoseconds. */
    output->scale = output->uncore || event->targets[0].attr.type == PERF_TYPE_SOFTWARE
                        ? 1
                        : fabs(event->scale);
    if (list_terms(stage, group, event, &output->terms) < 0 ||
        (gauge && make_gauge(stage->outputs->formulas, output, event) < 0))
        return error_oom(error);
    return drafts_judge_terms(stage->drafts, &output->terms, error)
               ?: outputs_add(stage->outputs, &output, error);
}

static int add_event(const struct event_stage *stage, const struct listed_group *group,
                     const struct event *event, struct error *error)
{
    int result = event->snapshot ? 0 : add_output(stage, group, event, false, error);

    if (result == 0 && event->targets[0].kind == PMU_UNCORE && (event->snapshot || event->unit))
        result = add_output(stage, group, event, true, error);
    return result;
}

/* A default is not missed on a machine without a PMU, nor is a lone event that a PMU lacks while it
 * counts the defaults before it. */
static bool is_excused(const struct event_stage *stage, const struct strings *names, int code)
{
    const struct draft *draft;

    if (!stage->document->built_in || code == ENOSPC)
        return false;
    DL_FOREACH (stage->drafts->kept, draft)
        if (draft->site->on.kind == PMU_CORE)
            return names->count == 1;
    return !machine_has_core_pmu(stage->countables->machine) && code == ENODEV;
}

static int drop(const struct event_stage *stage, const char *where, const struct strings *names,
                struct error *error)
{
    struct outputs *outputs = stage->outputs;

    if (is_excused(stage, names, error->code))
        return 0;

    AUTO_FREE char *title = output_group_title(names->items, names->count);
    if (!title)
        return error_oom(error);
    return outputs_drop(
        outputs, where, title,
        error->code == ENOSPC ? &outputs->groups_failed : &outputs->groups_unsupported, error);
}

static int add_group(const struct event_stage *stage, const struct document_group *listed,
                     enum event_section section, struct error *error)
{
    AUTO_GROUP struct listed_group group = {.where = listed->where};
    int result = resolve(stage->countables, &group, &listed->events, section, error);

    if (result == -EINVAL)
        return error_wrap(error, "%s", group.where);

    bool can_split = !group.pinned && !group.exclusive;
    if (result == 0 && (listed->events.count > 1 || !can_split))
        result = make_drafts(stage, &group, error);
    if (result == -ENOSPC && group.weak && can_split) {
        group.draft_count = 0;
        result = 0;
    }
    if (failure_is_local(result))
        return drop(stage, group.where, &listed->events, error);

    /* Each match of a lone glob, and each member of a weak group that is split, fails alone. */
    for (size_t i = 0; i < group.events.count && result == 0; i++) {
        struct event *event = &group.events.items[i];

        result = add_event(stage, &group, event, error);
        if (failure_is_local(result))
            result = drop(stage, group.where, &(struct strings){&event->name, 1}, error);
    }
    return result;
}

int event_outputs_add(struct outputs *outputs, const struct document *document,
                      struct countables *countables, struct drafts *drafts, struct error *error)
{
    const struct event_stage stage = {document, countables, drafts, outputs};
    enum event_section core = document->any_section ? SECTION_ANY : SECTION_CORE;
    int result = 0;

    for (size_t i = 0; i < document->core.group_count && result == 0; i++)
        result = add_group(&stage, &document->core.groups[i], core, error);
    for (size_t i = 0; i < document->uncore.group_count && result == 0; i++)
        result = add_group(&stage, &document->uncore.groups[i], SECTION_UNCORE, error);
    return result;
}
