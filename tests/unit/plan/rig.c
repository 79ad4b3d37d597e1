#include "rig.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

struct rig rig;
static char text[16384];

static void run(char *const *arguments)
{
    pid_t child;
    int status;

    ck_assert_int_eq(posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ), 0);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

void rig_use(const char *machine)
{
    AUTO_FREE char *archive = text_format(TESTS_DIR "/machines/%s.tar.gz", machine);

    ck_assert_int_eq(chdir(unit_folder()), 0);
    run((char *[]){"tar", "-xzf", archive, NULL});
    ck_assert_int_eq(rename(machine, "machine"), 0);
    rig_set_table("[]");
    options_init(&rig.options);
    rig.options.event_tables = text_format("%s/tables", unit_folder());
}

void rig_remove_pmu(const char *name)
{
    AUTO_FREE char *path = text_format("machine" PMU_FOLDER "/%s", name);

    run((char *[]){"rm", "-r", path, NULL});
}

void rig_set_table(const char *json)
{
    unit_write("tables/x86/mapfile.csv", "id,version,folder,type\n.*,v1,any,core\n");
    unit_write("tables/x86/any/all.json", json);
}

static void forget_plan(void)
{
    plan_free(TAKE(rig.plan));
    machine_free(TAKE(rig.machine));
    free(TAKE(rig.options.config));
}

int rig_try(const char *document)
{
    AUTO_FREE char *root = text_format("%s/machine", unit_folder());

    forget_plan();
    unit_log_init(&rig.log);
    rig.options.config = document ? strdup(document) : NULL;
    for (char *c = rig.options.config; c && *c; c++)
        *c = *c == '\'' ? '"' : *c;
    ck_assert_msg(machine_load(&rig.machine, root, &rig.error) == 0, "%s", rig.error.message);
    return plan_make(&rig.plan, rig.machine, &rig.options, rig.judge, &rig.log.log, &rig.error);
}

void rig_plan(const char *document)
{
    ck_assert_msg(rig_try(document) == 0, "%s", rig.error.message);
}

static void add_word(size_t index, const char *mark, const char *word)
{
    size_t length = index ? strlen(text) : 0;

    snprintf(text + length, sizeof text - length, "%s%s%s", index ? " " : "", mark, word);
}

const char *rig_groups(void)
{
    for (size_t i = 0; i < rig.plan->group_count; i++)
        add_word(i, rig.plan->groups[i].root_only ? "+" : "", rig.plan->groups[i].name);
    return rig.plan->group_count ? text : "";
}

const char *rig_counts(void)
{
    const struct plan_counts *cgroup = &rig.plan->cgroup_counts, *socket = &rig.plan->socket_counts;

    for (size_t i = 0; i < cgroup->count; i++)
        add_word(i, "", cgroup->items[i].name);
    for (size_t i = 0; i < socket->count; i++)
        add_word(cgroup->count + i, "", socket->items[i].name);
    return cgroup->count + socket->count ? text : "";
}

const char *rig_metrics(enum plan_scope scope)
{
    for (size_t i = 0; i < rig.plan->metrics[scope].count; i++)
        add_word(i, "", rig.plan->metrics[scope].items[i].name);
    return rig.plan->metrics[scope].count ? text : "";
}

const struct plan_metric *rig_metric(enum plan_scope scope, const char *name)
{
    const struct plan_metrics *metrics = &rig.plan->metrics[scope];
    size_t i = 0;

    while (i < metrics->count && strcmp(metrics->items[i].name, name) != 0)
        i++;
    ck_assert_msg(i < metrics->count, "no %s in \"%s\": %s", name, rig_metrics(scope),
                  rig.log.text);
    return &metrics->items[i];
}

double rig_value(enum plan_scope scope, const char *name, const char *counts)
{
    const struct plan_metrics *metrics = &rig.plan->metrics[scope];
    AUTO_FREE double *growth = calloc(rig.plan->counter_count + 1, sizeof *growth);
    AUTO_FREE double *values = calloc(metrics->count + 1, sizeof *values);
    AUTO_FREE char *words = text_format(" %s", counts);

    for (size_t i = 0; i < rig.plan->counter_count; i++) {
        AUTO_FREE char *key = text_format(" %s=", rig.plan->counters[i].name);
        const char *found = strstr(words, key);

        growth[i] = found ? strtod(found + strlen(key), NULL) : 0;
    }
    plan_evaluate(metrics, growth, 2, values);
    return values[rig_metric(scope, name) - metrics->items];
}

unsigned rig_spread(const struct plan_metric *metric)
{
    unsigned spread = 0;

    for (unsigned group = 0; group < rig.plan->group_count; group++) {
        bool used = false;

        for (size_t i = 0; i < metric->inputs.count; i++)
            used |= rig.plan->counters[metric->inputs.items[i]].group == group;
        spread += used;
    }
    return spread;
}

static int fits(void *context, const struct plan_group *candidate, struct error *error)
{
    struct test_judge *judge = context;

    judge->calls++;
    if (judge->failure)
        return error_set(error, judge->failure, "the judge fails");
    for (size_t i = 0; i < candidate->count; i++)
        if (candidate->counters[i].attr.config == judge->lacking &&
            !(judge->hardware_only && !candidate->can_multiplex))
            return error_set(error, ENOENT, "the judge lacks %s", candidate->counters[i].name);
    if (judge->busy)
        return PLAN_PMU_BUSY;
    if (!candidate->can_multiplex || candidate->count <= judge->size)
        return 0;
    judge->refusals++;
    return error_set(error, ENOSPC, "the judge says to split it");
}

struct test_judge *rig_judge(unsigned size)
{
    static struct test_judge judge;

    judge = (struct test_judge){{fits, &judge, NULL, false}, size, .lacking = UINT64_MAX};
    rig.judge = &judge.judge;
    return &judge;
}

static void tear_down(void)
{
    forget_plan();
    options_clear(&rig.options);
}

TCase *rig_case(const char *name)
{
    TCase *tests = tcase_create(name);

    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, NULL, tear_down);
    return tests;
}
