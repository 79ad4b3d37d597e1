/* What interrupts and the hypervisor take from a task that is on a CPU. */
#include "judge/judge.h"
#include "watch.h"

/* Before Linux 6.2 the statistics are read once a millisecond at most. */
START_TEST(interrupts_and_steal_go_to_the_cgroup_on_the_cpu_and_not_to_idle)
{
    watch_boot(&sim_models[LINUX_6_1], 1, (uint64_t)_i);
    int cgroups[] = {watch_mkdir("one"), watch_mkdir("other")};
    int tasks[] = {watch_spawn(cgroups[0], 0, 0), watch_spawn(cgroups[1], 0, 0), SIM_IDLE};

    watch_start();
    for (int turn = 0; turn < 300; turn++) {
        sim_switch(0, tasks[sim_random(3)], SIM_WAITING);
        sim_pass(MILLISECOND + sim_random(MILLISECOND));
        sim_take(0, turn % 2 ? NUMBER_IRQ_TIME : NUMBER_STEAL_TIME, sim_random(MILLISECOND));
    }
    watch_report();
    for (int i = 0; i < 2; i++) {
        ck_assert_true(cgroups[i], NUMBER_IRQ_TIME, 0);
        ck_assert_true(cgroups[i], NUMBER_STEAL_TIME, 0);
    }
    ck_assert_near(watch_number(0, NUMBER_IRQ_TIME), 0, 0);
}
END_TEST

/* With and without steal and interrupts in run-time, and with and without the judge's numbers. */
static void boot_variant(int variant)
{
    static struct sim_model model;

    model = sim_models[LINUX_7_3];
    model.traits |= variant & 1 ? TRAIT(STEAL_CLOCK) | TRAIT(IRQ_CLOCK) : 0;
    watch_boot(&model, 1, 1);
    watch.only_counts = variant & 2;
}

static void hold(int task, uint64_t milliseconds, enum hook_number number, uint64_t taken)
{
    sim_switch(0, task, SIM_WAITING);
    sim_pass(milliseconds * MILLISECOND);
    sim_take(0, number, taken * MILLISECOND);
}

static const struct cgroup_facts *no_facts(void *context, const struct frame *frame,
                                           const struct frame_node *node, enum facts_topic topic)
{
    static const struct cgroup_facts none;

    (void)context, (void)frame, (void)node, (void)topic;
    return &none;
}

static double seconds_lost(int cgroup, enum cause_kind kind)
{
    struct verdict verdict;
    double seconds = 0;

    ck_assert_int_eq(judge_node(&verdict, watch.sum, frame_find(watch.sum, sim_id(cgroup)), false,
                                (struct facts_source){no_facts, NULL}),
                     0);
    for (size_t i = 0; i < verdict.cause_count; i++)
        seconds += verdict.causes[i].kind == kind ? verdict.causes[i].seconds : 0;
    verdict_clear(&verdict);
    return seconds;
}

static double blamed(const char *culprit)
{
    const struct sample *sample = watch_sent(SAMPLE_CULPRIT, "victim", culprit);

    return sample ? sample->gauge : 0;
}

START_TEST(a_cgroup_is_no_culprit_for_the_time_that_was_stolen_from_it)
{
    boot_variant(_i);
    int victim = watch_mkdir("victim"), waiter = watch_spawn(victim, 0, 0);
    int light = watch_spawn(watch_mkdir("light"), 0, 0),
        hog = watch_spawn(watch_mkdir("hog"), 0, 0);

    watch_start();
    for (int turn = 0; turn < 10; turn++) {
        hold(light, 30, NUMBER_STEAL_TIME, 29);
        hold(hog, 40, NUMBER_STEAL_TIME, 10);
        hold(waiter, 30, NUMBER_STEAL_TIME, 0);
    }
    watch_report();
    ck_assert_near(watch_number(victim, NUMBER_WAIT_OTHERS), 700 * MILLISECOND, 0);
    ck_assert_double_eq(blamed("light"), 0);
    ck_assert_double_eq_tol(blamed("hog"), 0.3, 1e-6);
    ck_assert_double_eq_tol(blamed("root"), 0.4, 1e-6);
    ck_assert_double_eq_tol(seconds_lost(victim, CAUSE_NEIGHBOUR), 0.31, 1e-6);
    ck_assert_double_eq_tol(seconds_lost(victim, CAUSE_STEAL), 0.39, 1e-6);
}
END_TEST

/* Interrupts that spare the victim are most likely the culprit's own traffic. */
START_TEST(a_cgroup_is_no_culprit_for_interrupts_that_flood_its_victim_too)
{
    bool floods_both = _i & 4;

    boot_variant(_i);
    int victim = watch_mkdir("victim"), waiter = watch_spawn(victim, 0, 0);
    int other = watch_spawn(watch_mkdir("other"), 0, 0);

    watch_start();
    for (int turn = 0; turn < 25; turn++) {
        hold(other, 20, NUMBER_IRQ_TIME, 15);
        hold(waiter, 20, NUMBER_IRQ_TIME, floods_both ? 15 : 0);
    }
    watch_report();
    ck_assert_double_eq_tol(blamed("other"), floods_both ? 0.125 : 0.5, 1e-6);
    ck_assert_double_eq_tol(blamed("root"), floods_both ? 0.375 : 0, 1e-6);
    ck_assert_double_eq_tol(seconds_lost(victim, CAUSE_NEIGHBOUR), blamed("other"), 1e-6);
}
END_TEST

TCase *taken_tests(void)
{
    TCase *tests = tcase_create("taken");

    tcase_add_loop_test(tests, interrupts_and_steal_go_to_the_cgroup_on_the_cpu_and_not_to_idle, 0,
                        4);
    tcase_add_loop_test(tests, a_cgroup_is_no_culprit_for_the_time_that_was_stolen_from_it, 0, 4);
    tcase_add_loop_test(tests, a_cgroup_is_no_culprit_for_interrupts_that_flood_its_victim_too, 0,
                        8);
    return tests;
}
