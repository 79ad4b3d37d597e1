#include "plan/finish.h"

#include <fcntl.h>
#include <stdio.h>
#include <utlist.h>

#include "machine/descriptors.h"

static char *name_group(const struct countables *countables, const struct draft *draft)
{
    const struct pmu *pmu = draft->site->on.pmu;
    char *names[PLAN_MAX_GROUP_SIZE];

    for (unsigned i = 0; i < draft->count; i++)
        names[i] = draft->members[i]->name;

    AUTO_FREE char *title = output_group_title(names, draft->count);
    if (title && pmu && (pmu->kind == PMU_UNCORE || countables_use_type(countables, pmu)))
        return text_format("%s on %s", title, pmu->name);
    return TAKE(title);
}

/* A uprobe is opened again for each new cgroup or CPU. Its offset is right only in this very file,
 * which an upgrade may have replaced by then, so the plan keeps hold of it. */
static char *hold_probed_file(struct plan *plan, const char *path)
{
    int *kept = ARRAY_APPEND(plan->probed_files, plan->probed_file_count);

    if (!kept)
        return NULL;
    *kept = descriptor_lift(open(path, O_PATH | O_CLOEXEC));
    /* If that has failed, opening the probe will say why. */
    return *kept < 0 ? strdup(path) : text_format("/proc/self/fd/%d", *kept);
}

static int add_counter(struct plan *plan, const struct plan_counter *borrowed)
{
    struct plan_counter *counter = ARRAY_APPEND(plan->counters, plan->counter_count);

    if (!counter)
        return -ENOMEM;
    *counter = *borrowed;
    counter->group = (unsigned)plan->group_count - 1;
    counter->name = strdup(borrowed->name);
    if (borrowed->probe) {
        counter->probe = borrowed->probe[0] == '/' ? hold_probed_file(plan, borrowed->probe)
                                                   : strdup(borrowed->probe);
        counter->attr.config1 = (uintptr_t)counter->probe;
    }
    return counter->name && (counter->probe || !borrowed->probe) ? 0 : -ENOMEM;
}

static int add_group(struct plan *plan, const struct countables *countables, struct draft *draft)
{
    struct plan_group *group = ARRAY_APPEND(plan->groups, plan->group_count);
    struct plan_counter counters[PLAN_MAX_GROUP_SIZE];

    if (!group)
        return -ENOMEM;
    draft->first = (unsigned)plan->counter_count;
    *group = draft_as_group(draft, counters);
    group->counters = NULL; /* the plan's own still move */
    group->root_only = draft->root_only;
    group->name = name_group(countables, draft);
    for (unsigned i = 0; i < draft->count; i++)
        if (add_counter(plan, &counters[i]) < 0)
            return -ENOMEM;
    return group->name ? 0 : -ENOMEM;
}

static unsigned counter_of(const struct term *term)
{
    return term->draft->first + (unsigned)draft_find(term->draft, term->countable);
}

static int list_counters(const struct terms *terms, struct plan_counters *counters)
{
    counters->items = calloc(terms->count + 1, sizeof *counters->items);
    if (!counters->items)
        return -ENOMEM;
    for (size_t i = 0; i < terms->count; i++) {
        unsigned counter = counter_of(&terms->items[i]);
        size_t place = 0;

        while (place < counters->count && counters->items[place] != counter)
            place++;
        counters->items[place] = counter;
        counters->count += place == counters->count;
    }
    return 0;
}

/* Adds the sum of these terms: the whole output, or with a suffix a share of it. */
static int add_count(struct plan *plan, struct output *output, const struct terms *terms,
                     const char *suffix, size_t part)
{
    struct plan_counts *counts = output->uncore ? &plan->socket_counts : &plan->cgroup_counts;
    struct plan_count *count = ARRAY_APPEND(counts->items, counts->count);

    if (!count)
        return -ENOMEM;
    if (suffix) {
        output_name_share(count->name, output->name, suffix);
    } else {
        memcpy(count->name, output->name, sizeof count->name);
        count->title = TAKE(output->title);
    }
    count->scale = output->scale;
    count->is_sparse = output->is_sparse;
    count->part = part;
    return list_counters(terms, &count->counters);
}

static int add_boxes(struct plan *plan, struct output *output)
{
    for (size_t i = 0; i < output->terms.count; i++) {
        struct term *term = &output->terms.items[i];
        const struct pmu *pmu = term->countable->on.pmu;

        if (pmu && add_count(plan, output, &(struct terms){term, 1}, pmu->name, 0) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Adds the counter of this CPU's core type. Failing that type, it adds all, as only one of them
 * will ever count there. */
static int add_cpu(struct plan *plan, const struct machine *machine, struct output *output, int cpu)
{
    size_t part = (size_t)cpu + 1;
    char suffix[16];

    snprintf(suffix, sizeof suffix, "cpu%d", cpu);
    for (size_t i = 0; i < output->terms.count; i++) {
        struct term *term = &output->terms.items[i];

        if (cpuset_has(&term->draft->site->on.cpus, cpu))
            return add_count(plan, output, &(struct terms){term, 1}, suffix, part);
    }
    if (!cpu_lacks_type(machine, cpu))
        return 0;
    return add_count(plan, output, &output->terms, suffix, part);
}

static int add_cpus(struct plan *plan, const struct countables *countables, struct output *outputs)
{
    struct cpuset cpus = countables->machine->possible;
    struct output *output;

    cpuset_intersect(&cpus, countables->allowed);
    CPUSET_FOR_EACH (cpu, &cpus)
        DL_FOREACH (outputs, output)
            if (!output->scopes && !output->uncore &&
                add_cpu(plan, countables->machine, output, cpu) < 0)
                return -ENOMEM;
    return 0;
}

struct term_binding {
    struct program *program;
    const struct terms *terms;
};

/* An input of a formula is the sum of its counters. */
static int bind_input(void *context, unsigned input)
{
    const struct term_binding *binding = context;
    bool first = true;
    int sum = 0;

    for (size_t i = 0; i < binding->terms->count; i++) {
        const struct term *term = &binding->terms->items[i];

        if (term->input != input)
            continue;
        int count = program_input(binding->program, counter_of(term));
        sum = first ? count : program_binary(binding->program, OP_ADD, sum, count);
        first = false;
    }
    return sum;
}

static int add_metric(struct plan_metrics *metrics, struct program *formulas,
                      const struct output *output)
{
    if (!metrics->program && !(metrics->program = program_new()))
        return -ENOMEM;

    struct term_binding binding = {metrics->program, &output->terms};
    struct plan_metric *metric = ARRAY_APPEND(metrics->items, metrics->count);
    if (!metric)
        return -ENOMEM;
    memcpy(metric->name, output->name, sizeof metric->name);
    metric->step = program_copy(metrics->program, formulas, output->step, bind_input, &binding);
    if (metric->step < 0 || (output->unit && !(metric->unit = strdup(output->unit))))
        return -ENOMEM;
    return list_counters(&output->terms, &metric->inputs);
}

static int add_output(struct plan *plan, struct program *formulas, struct output *output,
                      bool by_box)
{
    if (!output->scopes)
        return add_count(plan, output, &output->terms, NULL, 0)
                   ?: (by_box && output->uncore ? add_boxes(plan, output) : 0);
    for (unsigned scope = 0; scope < SCOPE_COUNT; scope++)
        if (output->scopes >> scope & 1 && add_metric(&plan->metrics[scope], formulas, output) < 0)
            return -ENOMEM;
    return 0;
}

int finish_plan(struct plan *plan, const struct countables *countables, struct draft *drafts,
                const struct outputs *outputs, bool per_cpu)
{
    struct draft *draft;
    struct output *output;

    plan->groups_unsupported = outputs->groups_unsupported;
    plan->groups_failed = outputs->groups_failed;
    plan->metrics_dropped = outputs->metrics_dropped;
    for (int uncore = 0; uncore <= 1; uncore++)
        DL_FOREACH (drafts, draft)
            if ((draft->site->on.kind == PMU_UNCORE) == uncore &&
                add_group(plan, countables, draft) < 0)
                return -ENOMEM;
    plan_assign_slots(plan);
    DL_FOREACH (outputs->list, output)
        if (add_output(plan, outputs->formulas, output, per_cpu) < 0)
            return -ENOMEM;
    if (per_cpu && add_cpus(plan, countables, outputs->list) < 0)
        return -ENOMEM;
    for (unsigned scope = 0; scope < SCOPE_COUNT; scope++)
        if (plan->metrics[scope].program && program_seal(plan->metrics[scope].program) < 0)
            return -ENOMEM;
    return 0;
}
