/* Waits that are still going on, and what a read costs. */
#include "watch.h"

#define WHOLE_MODELS (LINUX_7_3_STOCK + 1)

START_TEST(a_starved_task_shows_behind_any_number_of_others)
{
    watch_boot(&sim_models[_i / 2], 2, 1);
    int victim = watch_mkdir("victim"), hog = watch_mkdir("hog"), first = _i % 2;

    if (_i % 2)
        watch_spawn(victim, 0, 1);
    for (int i = 0; i < 2000; i++)
        watch_spawn(hog, 0, 1);
    if (_i % 2 == 0)
        watch_spawn(victim, 0, 1);
    watch_take_turns(first, 2000, 3 * MILLISECOND, 300 * MILLISECOND);
    watch_start();
    for (uint64_t reads = 1; reads <= 4; reads++) {
        watch_take_turns(first, 2000, 4 * MILLISECOND, SECOND);
        watch_report();
        ck_assert_near(watch_behind(victim, hog), reads * SECOND, 0);
        ck_assert_near(watch_sent(SAMPLE_COUNT, "hog", "wait-time")->growth, 1999 * SECOND, 0);
    }
}
END_TEST

/* Its first read gives only what came after the start, and its end adds nothing. */
START_TEST(a_task_outside_the_pid_namespace_shows_too)
{
    struct sim_model model = sim_models[_i];

    model.hides_tasks = true;
    watch_boot(&model, 2, 1);
    int victim = watch_mkdir("victim"), hog = watch_mkdir("hog");
    int starved = watch_spawn(victim, 0, 1);
    watch_take_turns(watch_spawn(hog, 0, 1), 1, SECOND, 10 * SECOND);
    watch_start();
    sim_pass(SECOND);
    watch_report();
    ck_assert_near(watch_behind(victim, hog), SECOND, 0);
    sim_pass(SECOND);
    sim_switch(1, starved, SIM_DEAD);
    sim_pass(SECOND);
    watch_report();
    ck_assert_near(watch_number(victim, NUMBER_WAIT_TIME), 2 * SECOND, 0);
    ck_assert_near(watch_number(victim, NUMBER_RUN_TIME), SECOND, 0);
    watch_stop();
}
END_TEST

/* Its CPU idles, so the run queue's clock stands. */
START_TEST(a_task_that_stays_throttled_shows_at_each_read)
{
    watch_boot(&sim_models[_i / 2], 2, 1);
    int victim = watch_mkdir("victim"), limited = sim_group(0, SECOND);
    int task = watch_spawn(victim, limited, 1);

    if (_i % 2)
        watch_start();
    watch_take_turns(task, 1, MILLISECOND, MILLISECOND);
    sim_throttle(limited, 1, 9);
    sim_pass(SECOND);
    if (_i % 2 == 0)
        watch_start();
    for (int reads = 0; reads < 4; reads++) {
        sim_pass(SECOND);
        watch_sample();
        ck_assert_true(victim, NUMBER_WAIT_THROTTLED, MILLISECOND);
        ck_assert_true(victim, NUMBER_WAIT_TIME, 0);
    }
}
END_TEST

START_TEST(a_real_time_task_that_never_runs_shows)
{
    watch_boot(&sim_models[_i], 2, 1);
    int victim = watch_mkdir("victim"), hog = watch_mkdir("hog");
    int low = sim_fork(victim, 0, 1, "low"), high = sim_fork(hog, 0, 1, "high");

    sim_set_policy(low, 98, 1);
    sim_set_policy(high, 10, 1);
    watch_start();
    sim_wake(high, 1);
    sim_switch(1, high, SIM_WAITING);
    sim_wake(low, 1);
    sim_pass(SECOND);
    watch_report();
    ck_assert_near(watch_behind(victim, hog), SECOND, 0);
}
END_TEST

static uint64_t calls_of_a_read(int sleepers, bool have_stalled)
{
    watch_boot(&sim_models[LINUX_7_3], 2, 1);
    int cgroup = watch_mkdir("threads");
    watch_start();
    for (int i = 0; i < sleepers; i++) {
        int task = watch_spawn(cgroup, 0, 1);

        sim_switch(1, task, SIM_ASLEEP);
        if (have_stalled) {
            sim_stall(task, SITE_READ);
            sim_switch(1, SIM_IDLE, SIM_ASLEEP);
            sim_wake(task, 1);
            sim_switch(1, task, SIM_ASLEEP);
        }
        sim_pass(1000);
    }
    sim_switch(1, SIM_IDLE, SIM_ASLEEP);
    watch_report();
    sim_pass(SECOND);

    uint64_t before = sim_helper_calls();
    watch_report();
    return sim_helper_calls() - before;
}

START_TEST(a_read_does_nothing_for_tasks_that_sleep)
{
    ck_assert_uint_eq(calls_of_a_read(20000, _i), calls_of_a_read(1, _i));
}
END_TEST

/* The kernel brings the run-time of such a CPU's task up to date once a second. */
START_TEST(a_spinner_on_a_tickless_cpu_runs_steadily)
{
    watch_boot(&sim_models[LINUX_6_12], 2, 1);
    unit_write("sys/devices/system/cpu/nohz_full", "1");
    int cgroup = watch_mkdir("spinner");
    sim_stop_ticks(1);
    sim_switch(1, watch_spawn(cgroup, 0, 1), SIM_WAITING);
    watch_start();
    for (int reads = 0; reads < 5; reads++) {
        sim_pass(300 * MILLISECOND);
        watch_sample();
        ck_assert_ptr_null(frame_find(watch.last, sim_id(cgroup)));
        sim_pass(400 * MILLISECOND);
        watch_report();
        ck_assert_near(watch_sent(SAMPLE_COUNT, "spinner", "run-time")->growth, 700 * MILLISECOND,
                       0);
    }
    sim_switch(1, SIM_IDLE, SIM_ASLEEP);
    watch_report();
    ck_assert_true(cgroup, NUMBER_RUN_TIME, 0);
}
END_TEST

START_TEST(a_sleep_that_the_kernel_times_is_no_wait)
{
    watch_boot(&sim_models[_i], 2, 1);
    int cgroup = watch_mkdir("napper"), task = watch_spawn(cgroup, 0, 0);

    watch_start();
    for (int naps = 0; naps < 10; naps++) {
        sim_switch(sim_cpu(task), task, SIM_WAITING);
        sim_pass(MILLISECOND);
        sim_switch(sim_cpu(task), SIM_IDLE, SIM_DELAYED);
        sim_migrate(task, !sim_cpu(task));
        sim_pass(150 * MILLISECOND);
        if (naps > 5)
            watch_report();
        sim_wake(task, sim_cpu(task));
    }
    ck_assert_near(watch_number(cgroup, NUMBER_WAIT_TIME), 0, 0);
    /* If it then starves, that shows from the next read on. */
    for (int reads = 0; reads < 3; reads++) {
        sim_pass(SECOND);
        watch_report();
    }
    ck_assert_near(watch_number(cgroup, NUMBER_WAIT_TIME),
                   (watch.model->times_sleepers ? 2 : 3) * SECOND, 0);
}
END_TEST

TCase *lasting_tests(void)
{
    TCase *tests = tcase_create("lasting");

    tcase_add_loop_test(tests, a_starved_task_shows_behind_any_number_of_others, 0,
                        2 * WHOLE_MODELS);
    tcase_add_loop_test(tests, a_task_outside_the_pid_namespace_shows_too, 0, WHOLE_MODELS);
    tcase_add_loop_test(tests, a_task_that_stays_throttled_shows_at_each_read, 0, 2 * WHOLE_MODELS);
    tcase_add_loop_test(tests, a_real_time_task_that_never_runs_shows, 0, WHOLE_MODELS);
    tcase_add_loop_test(tests, a_read_does_nothing_for_tasks_that_sleep, 0, 2);
    tcase_add_test(tests, a_spinner_on_a_tickless_cpu_runs_steadily);
    tcase_add_loop_test(tests, a_sleep_that_the_kernel_times_is_no_wait, LINUX_6_12, WHOLE_MODELS);
    return tests;
}
