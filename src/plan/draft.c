#include "plan/draft.h"

#include <utlist.h>

/* A group that opens and never runs takes the judge long to see through. */
#define MAX_REFUSALS 4

void drafts_clear(struct drafts *drafts)
{
    struct draft *draft, *next;

    DL_FOREACH_SAFE (drafts->kept, draft, next)
        free(draft);
    free(drafts->experience);
}

int draft_find(const struct draft *draft, const struct countable *member)
{
    for (unsigned i = 0; i < draft->count; i++)
        if (draft->members[i] == member)
            return (int)i;
    return -1;
}

static bool put_first(struct draft *draft, struct countable *leader)
{
    for (unsigned i = 0; i < draft->count; i++)
        if (draft->members[i]->leader && draft->members[i]->leader != leader)
            return false;
    if (!draft_add(draft, leader))
        return false;
    for (int i = draft_find(draft, leader); i > 0; i--)
        draft->members[i] = draft->members[i - 1];
    draft->members[0] = leader;
    return true;
}

bool draft_add(struct draft *draft, struct countable *member)
{
    if (draft_find(draft, member) >= 0)
        return true;
    if (member->leader && !put_first(draft, member->leader))
        return false;
    if (draft->count == PLAN_MAX_GROUP_SIZE)
        return false;
    draft->members[draft->count++] = member;
    if (!draft->site)
        draft->site = member;
    return true;
}

struct plan_group draft_as_group(const struct draft *draft, struct plan_counter *counters)
{
    for (unsigned i = 0; i < draft->count; i++) {
        struct countable *member = draft->members[i];

        counters[i] = (struct plan_counter){.name = member->name,
                                            .number = member->on.number,
                                            .attr = member->on.attr,
                                            .snapshot = member->snapshot};
        if (member->probe[0]) {
            counters[i].probe = member->probe;
            counters[i].attr.config1 = (uintptr_t)member->probe;
        }
        counters[i].attr.pinned = i == 0 && draft->pinned;
        counters[i].attr.exclusive = i == 0 && draft->exclusive;
    }
    return (struct plan_group){
        .pmu = draft->site->on.pmu,
        .source = draft->site->on.source,
        .cpus = draft->site->on.cpus,
        .uncore = draft->site->on.kind == PMU_UNCORE,
        .can_multiplex = countable_is_hardware(draft->site),
        .counters = counters,
        .count = draft->count,
    };
}

static struct pmu_experience *experience_of(const struct drafts *drafts, const struct pmu *pmu)
{
    const struct machine *machine = drafts->model->machine;

    return &drafts->experience[pmu ? (size_t)(pmu - machine->pmus) : machine->pmu_count];
}

int drafts_judge(struct drafts *drafts, const struct draft *draft, struct error *error)
{
    struct plan_counter counters[PLAN_MAX_GROUP_SIZE];
    struct plan_group candidate = draft_as_group(draft, counters);

    if (!drafts->judge || draft->site->offline)
        return model_fits(drafts->model, &candidate, error);
    drafts->trials++;
    /* If the PMU should be large enough, someone else has its counters, and may give them back. */
    candidate.can_wait = draft->can_wait && model_fits(drafts->model, &candidate, error) == 0;

    int result = drafts->judge->fits(drafts->judge->context, &candidate, error);
    experience_of(drafts, candidate.pmu)->busy |= result == PLAN_PMU_BUSY;
    return result == PLAN_PMU_BUSY ? 0 : result;
}

int drafts_judge_terms(struct drafts *drafts, const struct terms *terms, struct error *error)
{
    for (size_t i = 0; i < terms->count; i++) {
        struct countable *countable = terms->items[i].countable;
        struct draft alone = {.site = countable};

        if (terms->items[i].draft)
            continue;
        if (!countable->judged && draft_add(&alone, countable) &&
            drafts_judge(drafts, &alone, error) < 0 && !(countable->refusal = error_copy(error)))
            return error_oom(error);
        countable->judged = true;
        if (countable->refusal)
            return error_recall(error, countable->refusal);
    }
    return 0;
}

int drafts_fit(struct drafts *drafts, const struct draft *draft, struct error *error)
{
    struct plan_counter counters[PLAN_MAX_GROUP_SIZE];
    struct plan_group candidate = draft_as_group(draft, counters);

    if (!candidate.can_multiplex)
        return 1;
    if (!candidate.pmu)
        return 0;

    struct pmu_experience *known = experience_of(drafts, candidate.pmu);
    unsigned needed = model_counters_needed(drafts->model, &candidate);
    bool is_record = needed > known->largest;
    bool doubted = model_fits(drafts->model, &candidate, error) < 0;
    if (!drafts->judge || draft->site->offline || known->busy)
        return !doubted;
    if (doubted && is_record && known->refusals >= MAX_REFUSALS)
        return 0;

    int result = drafts_judge(drafts, draft, error);
    if (result < 0 && !failure_is_local(result))
        return result;
    if (known->busy)
        return !doubted;
    if (is_record && result == 0)
        *known = (struct pmu_experience){.largest = needed};
    known->refusals += is_record && result < 0;
    return result == 0;
}

bool drafts_crowd(const struct drafts *drafts, const struct draft *draft)
{
    struct plan_counter counters[PLAN_MAX_GROUP_SIZE];
    struct plan_group all = draft_as_group(draft, counters);
    const struct draft *other;
    struct error ignored;

    if (!all.can_multiplex)
        return false;
    DL_FOREACH (drafts->kept, other) {
        if (other == draft || other->site->on.pmu != all.pmu)
            continue;
        if (all.count + other->count > PLAN_MAX_GROUP_SIZE)
            return true;
        all.count += draft_as_group(other, counters + all.count).count;
    }
    return model_fits(drafts->model, &all, &ignored) < 0;
}

struct draft *drafts_keep(struct drafts *drafts, const struct draft *draft, struct draft *old)
{
    struct draft *kept = old ? old : malloc(sizeof *kept);

    if (!kept)
        return NULL;
    if (!old) {
        *kept = *draft;
        DL_APPEND(drafts->kept, kept);
    }
    for (unsigned i = 0; i < draft->count; i++) {
        struct countable *member = draft->members[i];

        if (old && draft_find(old, member) >= 0)
            continue;
        struct draft **home = ARRAY_APPEND(member->homes, member->home_count);
        if (!home)
            return NULL;
        *home = kept;
    }
    if (old)
        *old = *draft;
    return kept;
}
