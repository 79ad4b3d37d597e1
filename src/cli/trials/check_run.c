#include "cli/trials/check_run.h"

#include <string.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "cli/lookup.h"
#include "cli/trials/multiplexing.h"
#include "cli/trials/pmu_sanity.h"

/* Long enough for each of many groups to get several turns, and a starved one its warning. */
#define MULTIPLEXED_TRIAL (600 * MILLISECOND)
#define SOFTWARE_TRIAL (50 * MILLISECOND)

/* The hook times a few in a hundred of the switches that these cause. */
#define NAPS 2000
#define NAP_TIME 10000

static bool uses_hardware(const struct plan *plan)
{
    for (size_t i = 0; i < plan->group_count; i++)
        if (plan->groups[i].can_multiplex)
            return true;
    return false;
}

/* Each nap is a switch away from this cgroup and one back. */
static void take_naps(uint64_t length)
{
    uint64_t end = clock_read(CLOCK_MONOTONIC) + length;
    struct timespec nap = clock_timespec(NAP_TIME), until = clock_timespec(end);

    prctl(PR_SET_TIMERSLACK, 1);
    for (int i = 0; i < NAPS && clock_read(CLOCK_MONOTONIC) < end; i++)
        nanosleep(&nap, NULL);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/* Only time on a CPU shows whether a group gets its turns. */
static void keep_busy(uint64_t length)
{
    for (uint64_t end = clock_read(CLOCK_MONOTONIC) + length; clock_read(CLOCK_MONOTONIC) < end;)
        continue;
}

static int run_live(struct check_result *found, const struct log *log, struct error *error)
{
    found->implausible = pmu_sanity_check(found->machine, &found->options->cpus, log);
    if (monitor_open(&found->monitor, found->options,
                     (struct monitor_request){.warns_of_unmatched = true}, log, error) < 0)
        return error_result(error);
    found->plan = monitor_status(found->monitor).plan;

    take_naps(SOFTWARE_TRIAL);
    if (uses_hardware(found->plan))
        keep_busy(MULTIPLEXED_TRIAL);
    if (monitor_read(found->monitor, &found->frame, error) < 0)
        return error_result(error);
    found->report = &found->frame->report;
    found->running = monitor_status(found->monitor).running;
    return 0;
}

static int run_model(struct check_result *found, struct model *model, const struct log *log,
                     struct error *error)
{
    if (plan_make(&found->modelled_plan, found->machine, found->options, NULL, log, error) < 0)
        return error_result(error);
    found->plan = found->modelled_plan;
    if (!found->plan->group_count)
        return error_set(error, ENOENT, "nothing is left to count on this machine");
    found->running = found->modelled_running = multiplexing_estimate(model, found->plan);
    return found->running ? 0 : error_oom(error);
}

static bool has_topdown(const struct check_result *found, const struct model *model)
{
    for (size_t i = 0; i < found->plan->counter_count; i++) {
        const struct plan_counter *counter = &found->plan->counters[i];
        const struct pmu *pmu = found->plan->groups[counter->group].pmu;

        /* The monitor's plan points into a machine of its own. */
        if (pmu && model_needs_slots(model, machine_pmu_of_type(found->machine, pmu->type),
                                     &counter->attr))
            return true;
    }
    return false;
}

static struct check_name *find_name(const struct check_result *found, const char *series)
{
    struct check_name *name;

    HASH_FIND_STR(found->names, series, name);
    return name;
}

static void free_name(struct check_name *name)
{
    free(name->identity);
    free(name);
}

static int add_name(struct check_result *found, const struct identity *identity, bool waiting)
{
    struct check_name *name = find_name(found, identity->name);
    struct identity fields = *identity;

    if (name) {
        name->waiting &= waiting;
        return 0;
    }
    if (identity->kind == KIND_NAMESPACE)
        fields.title = "the sum of a namespace's pods";
    name = malloc(sizeof *name);
    if (!name)
        return -ENOMEM;
    *name = (struct check_name){identity_new(&fields), .waiting = waiting};
    if (name->identity)
        HASH_ADD_KEYPTR(hh, found->names, name->identity->name, strlen(name->identity->name), name);
    if (name->hh.tbl)
        return 0;
    free_name(name);
    return -ENOMEM;
}

static int note_named(void *context, struct cgroup *cgroup)
{
    struct check_result *found = context;

    if (cgroup->state == CGROUP_NAMED || cgroup->state == CGROUP_WAITING)
        found->names_lost |= add_name(found, cgroup->identity, cgroup->state == CGROUP_WAITING) < 0;
    for (size_t i = 0; i < IDENTITY_SUMS; i++)
        if (cgroup->sums[i])
            found->names_lost |= add_name(found, cgroup->sums[i], false) < 0;
    return 0;
}

static enum name_standing recall_name(void *context, const struct identity *identity)
{
    const struct check_name *name = find_name(context, identity->name);

    return name && !identity_equals(name->identity, identity) ? NAME_TAKEN : NAME_NEW;
}

static int accept_wanted(void *context, struct cgroup *cgroup)
{
    (void)context, (void)cgroup;
    return 0;
}

static void ignore_dropped(void *context, struct cgroup *cgroup)
{
    (void)context, (void)cgroup;
}

static int compare_names(const struct check_name *a, const struct check_name *b)
{
    return strverscmp(a->identity->title, b->identity->title)
               ?: strcmp(a->identity->name, b->identity->name);
}

/* The monitor's tree belongs to its thread, so this walks one of its own. */
static int list_cgroups(struct check_result *found, const struct log *log, struct error *error)
{
    struct cgroup_listener listener = {accept_wanted, note_named, ignore_dropped,
                                       .recall = recall_name, .context = found};
    int result = cgroup_tree_new(&found->tree, found->options, &listener,
                                 found->monitor ? &silent_log : log, error);

    if (result == -ENOENT && !found->monitor)
        return 0;
    if (result < 0 || cgroup_tree_scan(found->tree, clock_read(CLOCK_MONOTONIC), error) < 0)
        return error_result(error);
    if (found->names_lost)
        return error_oom(error);
    cgroup_tree_warn_of_unmatched(found->tree);
    HASH_SORT(found->names, compare_names);
    return 0;
}

int check_run(struct check_result *found, const struct log *log, struct error *error)
{
    __attribute__((cleanup(model_clear))) struct model model = {0};

    if (lookup_load_machine(&found->machine, found->options, error) < 0)
        return error_result(error);
    if (model_init(&model, found->machine) < 0)
        return error_oom(error);
    if (found->machine->live ? run_live(found, log, error) : run_model(found, &model, log, error))
        return error_result(error);
    found->has_topdown = has_topdown(found, &model);
    return list_cgroups(found, log, error);
}

void check_result_clear(struct check_result *found)
{
    HASH_RELEASE(found->names, free_name);
    strings_clear(&found->writers);
    free(found->modelled_running);
    cgroup_tree_free(found->tree);
    frame_free(found->frame);
    monitor_free(found->monitor);
    plan_free(found->modelled_plan);
    machine_free(found->machine);
}
