#include <stdio.h>

#include "rig.h"

#define WATCHDOG "machine/proc/sys/kernel/nmi_watchdog"

/* Plans a metrics file beside the events of a document. */
static void plan_file(const char *events, const char *text)
{
    AUTO_FREE char *document = text_format("{'core': {'events': [%s]}}", events);

    unit_write("mine", text);
    strings_add(&rig.options.metrics_files, "mine");
    rig_plan(document);
}

START_TEST(a_metrics_inputs_share_a_group_among_many_events)
{
    rig_use("skylakex");
    rig_judge(4);
    plan_file(
        "'r1', 'r2', 'r3', 'cycles', 'r4', 'r5', 'r6', 'r7', 'instructions', 'r8', 'r9', 'ra'",
        "m = instructions / cycles;");
    ck_assert_str_eq(rig_groups(), "{instructions,cycles} r1 r2 r3 r4 r5 r6 r7 r8 r9 ra");
}
END_TEST

START_TEST(nothing_is_merged_on_a_pmu_with_a_pinned_group)
{
    rig_use("skylakex");
    plan_file("'cycles:D'", "a = r1 / r2; b = r3 / r4;");
    ck_assert_str_eq(rig_groups(), "cycles:D {r1,r2} {r3,r4}");
}
END_TEST

START_TEST(metrics_share_groups_with_each_other_and_the_user)
{
    rig_use("skylakex");
    rig_judge(4);
    plan_file("['r1', 'r2', 'cs']",
              "a = r2 / r1; b = r3 / r2; c = r4 / r5 / r6; d = r6 / r4 * cs;");
    ck_assert_str_eq(rig_groups(), "{r1,r2,cs,r3} {r4,r5,r6} cs");
}
END_TEST

START_TEST(a_metric_that_cannot_fit_is_split)
{
    rig_use("skylakex");
    plan_file("", "m = r1 + r2 + r3 + r4 + r5 + r6 + cycles;");
    ck_assert_str_eq(rig_groups(), "{r1,r2,r3,r4} {r5,r6,cycles}");
    ck_assert_uint_eq(rig.log.warnings, 0);
    ck_assert_double_eq(rig_value(SCOPE_CGROUP, "m", "r1=1 r6=2 cycles=4"), 7);
}
END_TEST

START_TEST(a_split_leaves_top_down_events_with_their_slots)
{
    rig_use("sapphirerapids");
    rig_judge(3);
    plan_file("", "m = r1 + topdown-retiring + r2 + topdown-be-bound + r3 + slots;");
    ck_assert_str_eq(rig_groups(), "{r1,r2,r3} {slots,topdown-retiring,topdown-be-bound}");
}
END_TEST

static const struct {
    const char *constraint, *watchdog, *smt, *groups;
} constraints[] = {
    {"NO_GROUP_EVENTS", "0", "0", "r1 r2"},       {"NO_GROUP_EVENTS_NMI", "0", "1", "{r1,r2}"},
    {"NO_GROUP_EVENTS_NMI", "1", "0", "r1 r2"},   {"NO_NMI_WATCHDOG", "1", "0", "r1 r2"},
    {"NO_GROUP_EVENTS_SMT", "1", "0", "{r1,r2}"}, {"NO_GROUP_EVENTS_SMT", "0", "1", "r1 r2"},
};

START_TEST(metric_constraints_are_honoured)
{
    AUTO_FREE char *table = text_format(
        "[{\"MetricName\": \"t\", \"MetricExpr\": \"r1 / r2\", \"MetricConstraint\": \"%s\"}]",
        constraints[_i].constraint);

    rig_use("skylakex");
    rig_set_table(table);
    unit_write(WATCHDOG, constraints[_i].watchdog);
    unit_write("machine" CPU_FOLDER "/smt/active", constraints[_i].smt);
    rig_plan("{'metrics': ['t']}");
    ck_assert_str_eq(rig_groups(), constraints[_i].groups);
    plan_file("", "m = 2 * t;");
    ck_assert_str_eq(rig_groups(), constraints[_i].groups);
}
END_TEST

static const struct {
    const char *machine, *watchdog, *group;
    bool fits;
} sizes[] = {
    {"skylakex", "0", "'r1', 'r2', 'r3', 'r4', 'cycles', 'instructions', 'ref-cycles'", true},
    {"skylakex", "1", "'r1', 'r2', 'r3', 'r4', 'cycles'", false},
    {"skylakex", "0", "'r1', 'r2', 'r3', 'r4', 'cycles', 'cycles:k'", false},
    {"skylakex", "0", "'cpu/event=0xb7,config1=1/', 'cpu/event=0xbb,config1=2/'", true},
    {"skylakex", "0", "'cpu/event=0xcd,ldlat=4/', 'cpu/event=0xcd,ldlat=8/'", false},
    {"sapphirerapids", "1", "'r1', 'r2', 'r3', 'r4', 'r5', 'r6', 'r7', 'r8', 'topdown-retiring'",
     true},
    {"amdzen3", "0", "'r1', 'r2', 'r3', 'r4', 'r5', 'cycles', 'cs'", true},
    {"amdzen3", "1", "'r1', 'r2', 'r3', 'r4', 'r5', 'cycles'", false},
    {"neoverse-n1", "0", "'r1', 'r2', 'r3', 'r4', 'r5', 'r6', 'cycles'", true},
    {"neoverse-n1", "0", "'r1', 'r2', 'r3', 'r4', 'r5', 'r6', 'r7'", false},
};

START_TEST(the_model_knows_what_a_pmu_holds)
{
    AUTO_FREE char *document = text_format("{'core': {'events': [[%s]]}}", sizes[_i].group);

    rig_use(sizes[_i].machine);
    unit_write(WATCHDOG, sizes[_i].watchdog);
    rig_plan(document);
    ck_assert_uint_eq(rig.plan->group_count, sizes[_i].fits);
    ck_assert_uint_eq(rig.plan->groups_failed, !sizes[_i].fits);
}
END_TEST

START_TEST(the_model_packs_a_pmu_that_another_program_holds)
{
    rig_use("skylakex");
    struct test_judge *judge = rig_judge(4);
    judge->busy = true;
    plan_file("", "a = r1; b = r2; c = r3; d = r4; e = r5;");
    ck_assert_str_eq(rig_groups(), "{r1,r2,r3,r4} r5");
    ck_assert_uint_eq(judge->calls, 5);
}
END_TEST

START_TEST(software_events_are_judged_once_and_fill_whole_groups)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    for (int i = 0; i < 200; i++)
        fprintf(out, "m%d = software@config=%d@ / cs;\n", i, 100 + i % 100);
    fclose(out);
    rig_use("skylakex");
    struct test_judge *judge = rig_judge(4);
    plan_file("'cs'", text);
    ck_assert_uint_eq(rig.plan->counter_count, 101);
    ck_assert_uint_eq(rig.plan->group_count, 2);
    ck_assert_uint_eq(judge->calls, 101);
}
END_TEST

/* Metric i sums one to seven of twenty raw events, where rN counts N. */
static char *random_metrics(uint64_t *seed, unsigned count, double *sums)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    for (unsigned i = 0; i < count; i++) {
        fprintf(out, "m%u = 0", i);
        sums[i] = 0;
        for (uint64_t terms = 1 + unit_random(seed) % 7; terms > 0; terms--) {
            unsigned event = 1 + unit_random(seed) % 20;

            fprintf(out, " + r%x", event);
            sums[i] += event;
        }
        fputs(";\n", out);
    }
    fclose(out);
    return text;
}

START_TEST(random_metrics_are_right_and_together_wherever_they_fit)
{
    enum {
        COUNT = 60
    };
    uint64_t seed = (uint64_t)_i + 1;
    double sums[COUNT], values[COUNT], counts[COUNT * 7];
    AUTO_FREE char *text = random_metrics(&seed, COUNT, sums);

    rig_use("skylakex");
    struct test_judge *judge = rig_judge(4);
    plan_file("", text);
    for (size_t i = 0; i < rig.plan->counter_count; i++)
        counts[i] = (double)rig.plan->counters[i].attr.config;
    for (size_t i = 0; i < rig.plan->group_count; i++)
        ck_assert_uint_le(rig.plan->groups[i].count, 4);
    plan_evaluate(&rig.plan->metrics[SCOPE_CGROUP], counts, 1, values);
    for (size_t i = 0; i < COUNT; i++) {
        const struct plan_metric *metric = &rig.plan->metrics[SCOPE_CGROUP].items[i];

        ck_assert_double_eq(values[i], sums[i]);
        ck_assert(metric->inputs.count > 4 || rig_spread(metric) == 1);
    }
    /* A refusal can take a trial run tens of milliseconds. */
    ck_assert_uint_le(judge->refusals, 8);
}
END_TEST

TCase *packing_tests(void)
{
    TCase *tests = rig_case("packing");

    tcase_add_test(tests, a_metrics_inputs_share_a_group_among_many_events);
    tcase_add_test(tests, nothing_is_merged_on_a_pmu_with_a_pinned_group);
    tcase_add_test(tests, metrics_share_groups_with_each_other_and_the_user);
    tcase_add_test(tests, a_metric_that_cannot_fit_is_split);
    tcase_add_test(tests, a_split_leaves_top_down_events_with_their_slots);
    tcase_add_loop_test(tests, metric_constraints_are_honoured, 0, ARRAY_COUNT(constraints));
    tcase_add_loop_test(tests, the_model_knows_what_a_pmu_holds, 0, ARRAY_COUNT(sizes));
    tcase_add_test(tests, the_model_packs_a_pmu_that_another_program_holds);
    tcase_add_test(tests, software_events_are_judged_once_and_fill_whole_groups);
    tcase_add_loop_test(tests, random_metrics_are_right_and_together_wherever_they_fit, 0, 5);
    return tests;
}
