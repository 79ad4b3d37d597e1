/* Who gets the blame, and under which name. */
#include <stdio.h>

#include "frames/culprits.h"
#include "watch.h"

#define WHOLE_MODELS (LINUX_7_3_STOCK + 1)

static int make_numbered(int parent, int number)
{
    char name[16];

    snprintf(name, sizeof name, "job%d", number);
    return sim_mkdir(parent, name, 0);
}

/* Makes that many cgroups with one task each, and gives the first task. */
static int make_crowd(int parent, int count, int cpu)
{
    int first = 0;

    for (int i = 0; i < count; i++) {
        int task = watch_spawn(make_numbered(parent, i), 0, cpu);

        first = i ? first : task;
        if (i % 200 == 199)
            watch_sample(); /* as the monitor's thread would, to offer more spare rows */
    }
    return first;
}

static size_t count_culprit_series(void)
{
    size_t count = 0;

    for (size_t i = 0; i < watch.last->report.sample_count; i++)
        count += watch.last->report.samples[i].kind == SAMPLE_CULPRIT;
    return count;
}

START_TEST(a_job_between_two_reads_is_named_whatever_its_age_and_the_room)
{
    watch_boot(&sim_models[LINUX_7_3], 1, 1);
    watch.options.min_age = _i == 1 ? 30 : 0;
    watch.options.max_cgroups = _i == 2 ? 2 : 100;
    int victim = watch_mkdir("victim"), starved = watch_spawn(victim, 0, 0);
    watch_start();
    watch_take_turns(starved, 1, 40 * SECOND, 40 * SECOND);
    watch_report();

    int job = sim_mkdir(0, "job", 0);
    sim_switch(0, watch_spawn(job, 0, 0), SIM_WAITING);
    sim_pass(2 * SECOND);
    sim_switch(0, starved, SIM_DEAD);
    sim_rmdir(job);
    sim_pass(2 * SECOND);
    watch_report();
    ck_assert_double_eq(watch_sent(SAMPLE_CULPRIT, "victim", "job")->gauge, 0.5);
    ck_assert_uint_eq(count_culprit_series(), 1);

    struct frame_detail process;
    const struct frame_node *node = frame_find(watch.last, sim_id(job));
    ck_assert_int_eq(details_find(&process, 1, node, DETAIL_PROCESS, NUMBER_RUN_TIME, true), 1);
    ck_assert_str_eq(process.name, "task");
}
END_TEST

/* Without the review, as in a lockdown, the waits are booked when the hog is long gone. */
START_TEST(blame_never_passes_to_the_next_owner_of_a_row)
{
    struct sim_model model = sim_models[LINUX_6_1];

    model.traits &= _i ? ~TRAIT(READS_MEMORY) : ~0ULL;
    watch_boot(&model, 1, 1);
    int victim = watch_mkdir("victim"), hog = watch_mkdir("hog");
    watch_start();
    for (int i = 0; i < 1000; i++)
        watch_spawn(victim, 0, 0);
    watch_take_turns(watch_spawn(hog, 0, 0), 1, SECOND, SECOND);
    sim_switch(0, 0, SIM_DEAD);
    sim_rmdir(hog);
    for (int i = 0; i < 600; i++) {
        make_numbered(0, i);
        if (i % 100 == 0)
            watch_report();
    }
    watch_take_turns(0, 1000, 1000, MILLISECOND);
    watch_report();
    for (int cgroup = 0; cgroup <= hog + 600; cgroup++)
        ck_assert_near(watch_behind(victim, cgroup),
                       cgroup != hog ? 0
                       : _i          ? SECOND
                                     : 1000 * SECOND,
                       0);
    ck_assert_near(watch_number(victim, NUMBER_WAIT_UNEXPLAINED), _i ? 999 * SECOND : 0, 0);
    ck_assert_uint_eq(watch.sum->gaps, _i ? 1U << GAP_LASTING_WAITS : 0);
    watch_stop();
}
END_TEST

/* A bystander runs whenever the spinner is throttled, and for 10 ms of each period when it is not.
 * In the odd scenes the spinner is moved between two groups under the quota. */
START_TEST(throttled_time_is_wall_time_and_blames_nobody)
{
    watch_boot(&sim_models[_i / 2], 1, (uint64_t)_i);
    int victim = watch_mkdir("victim"), bystander = watch_mkdir("bystander");
    int limited = sim_group(0, 100 * MILLISECOND);
    int groups[] = {sim_group(limited, 0), sim_group(limited, 0)}, moves = 0;
    int spinner = watch_spawn(victim, groups[0], 0), other = watch_spawn(bystander, 0, 0);

    watch_start();
    for (int period = 0, step = 0; period < 30; period++) {
        watch_take_turns(spinner, 1, 5 * MILLISECOND, 5 * MILLISECOND);
        sim_throttle(limited, 0, 1);
        sim_switch(0, other, SIM_WAITING);
        while (sim_state(spinner) == SIM_THROTTLED) {
            sim_pass(100000);
            if (_i % 2 && ++step % 1300 == 0)
                sim_regroup(spinner, groups[++moves % 2]);
        }
        sim_pass(10 * MILLISECOND);
        if (period % 10 == 9)
            watch_report();
    }
    uint64_t slack = sim_truth(victim)->numbers[NUMBER_WAIT_TIME] / 500;
    ck_assert_true(victim, NUMBER_WAIT_THROTTLED, slack);
    ck_assert_near(watch_behind(victim, bystander), sim_truth(victim)->behind[bystander], slack);
}
END_TEST

/* The bystanders change places so often that the wait before the throttling is in coarse history.
 */
START_TEST(those_who_ran_only_during_a_throttling_get_no_blame)
{
    watch_boot(&sim_models[LINUX_6_12], 1, (uint64_t)_i);
    int victim = watch_mkdir("victim"), hog = watch_mkdir("hog");
    int limited = sim_group(0, 10 * MILLISECOND);
    int task = watch_spawn(victim, limited, 0), spinner = watch_spawn(hog, 0, 0);
    int first = watch_spawn(watch_mkdir("one"), 0, 0);

    watch_spawn(watch_mkdir("other"), 0, 0);
    watch_start();
    for (int period = 0; period < 20; period++) {
        watch_take_turns(task, 1, MILLISECOND, MILLISECOND);
        watch_take_turns(spinner, 1, MILLISECOND, MILLISECOND);
        sim_throttle(limited, 0, 2);
        while (sim_state(task) == SIM_THROTTLED)
            watch_take_turns(first, 2, 20000, 20000);
    }
    watch_take_turns(task, 1, MILLISECOND, MILLISECOND);
    watch_report();
    for (int other = hog + 1; other <= hog + 2; other++)
        ck_assert_near(watch_behind(victim, other), 0, sim_truth(victim)->behind[other] + 400000);
}
END_TEST

/* The sidecar's queue is throttled many times while it sleeps, and never while it waits. */
START_TEST(throttlings_that_were_slept_through_are_no_wait)
{
    watch_boot(&sim_models[_i], 1, 1);
    int sidecar = watch_mkdir("sidecar"), hog = watch_mkdir("hog");
    int limited = sim_group(0, 100 * MILLISECOND);
    int sleeper = sim_fork(sidecar, sim_group(limited, 0), 0, "sleeper");
    int spinner = watch_spawn(hog, sim_group(limited, 0), 0);

    watch_start();
    for (int period = 1; period <= 20; period++) {
        watch_take_turns(spinner, 1, 20 * MILLISECOND, 20 * MILLISECOND);
        if (period % 5 == 0) {
            sim_wake(sleeper, 0);
            sim_pass(10 * MILLISECOND);
            sim_switch(0, sleeper, SIM_WAITING);
            sim_switch(0, spinner, SIM_ASLEEP);
        }
        sim_throttle(limited, 0, 1);
        while (sim_state(spinner) == SIM_THROTTLED)
            sim_pass(MILLISECOND);
    }
    watch_report();
    ck_assert_near(watch_behind(sidecar, hog), 40 * MILLISECOND, 0);
}
END_TEST

START_TEST(many_small_jobs_count_as_their_parent)
{
    watch_boot(&sim_models[LINUX_7_3], 1, 1);
    int victim = watch_mkdir("victim"), ci = watch_mkdir("ci");
    watch_start();
    int first = watch_spawn(victim, 0, 0);
    make_crowd(ci, 20, 0);
    watch_take_turns(first, 21, MILLISECOND, 840 * MILLISECOND);
    watch_report();
    ck_assert_double_eq_tol(watch_sent(SAMPLE_CULPRIT, "victim", "ci")->gauge, 20.0 / 21, 1e-9);
}
END_TEST

START_TEST(equal_neighbours_have_one_steady_culprit_series_each)
{
    watch_boot(&sim_models[LINUX_7_3], 1, 1);
    watch_start();
    int first = make_crowd(0, 30, 0);
    for (int reads = 0; reads < 8; reads++) {
        watch_take_turns(first, 30, 3 * MILLISECOND, SECOND);
        watch_report();
        ck_assert_uint_eq(count_culprit_series(), 30);
        ck_assert_ptr_nonnull(watch_sent(SAMPLE_CULPRIT, "job7", "root"));
    }
}
END_TEST

/* There are far more pairs than room for them, on each of two CPUs that have nothing in common. */
START_TEST(crowds_lose_no_time_and_their_hog_is_named)
{
    int size = _i ? 450 : 100, first[2], misjudged = 0;

    watch_boot(&sim_models[LINUX_7_3], 2, 1);
    watch.options.max_cgroups = 1000;
    int crowds[] = {watch_mkdir("a"), watch_mkdir("b")}, hog = watch_mkdir("hog");
    int spinner = watch_spawn(hog, 0, 0);
    watch_start();
    for (int cpu = 0; cpu < 2; cpu++)
        first[cpu] = make_crowd(crowds[cpu], size, cpu);
    for (int turn = 0; turn < 8 * size; turn++) {
        sim_switch(1, first[1] + turn % size, SIM_WAITING);
        watch_take_turns(first[0] + turn % size, 1, 100000, 100000);
        watch_take_turns(spinner, 1, 100000, 100000);
    }
    watch_report();

    for (int member = hog + 1; member <= hog + 2 * size; member++) {
        uint64_t waited = sim_truth(member)->numbers[NUMBER_WAIT_TIME];
        struct culprit_list list = {0};

        ck_assert_true(member, NUMBER_WAIT_OTHERS, 0);
        misjudged +=
            llabs((long long)(watch_behind(member, hog) - sim_truth(member)->behind[hog])) >
            (long long)waited / 5;
        culprits_find(&list, frame_find(watch.sum, sim_id(member)), BLAME_CPU, CULPRITS_OF_OWN);
        for (size_t i = 0; i < list.count; i++)
            ck_assert(list.items[i].node->who.id <= sim_id(hog) || !list.items[i].own);
        free(list.items);
    }
    /* Three heavy pairs can need the same two places. */
    ck_assert_int_le(misjudged, size / 20);
    ck_assert_true(hog, NUMBER_WAIT_CAUSED, sim_truth(hog)->numbers[NUMBER_WAIT_CAUSED] / 50);
    ck_assert_near(frame_find(watch.sum, sim_id(crowds[1]))->total[NUMBER_WAIT_OTHERS], 0, 0);
}
END_TEST

START_TEST(more_cgroups_than_a_bank_holds_lose_nothing)
{
    watch_boot(&sim_models[_i], 1, 1);
    watch.options.max_cgroups = 1000;
    int crowd = watch_mkdir("crowd");
    watch_start();
    watch_take_turns(make_crowd(crowd, 700, 0), 700, 100000, 210 * MILLISECOND);
    watch_report();
    for (int member = crowd + 1; member <= crowd + 700; member++) {
        ck_assert_near(watch_number(member, NUMBER_RUN_TIME), 300000, 0);
        ck_assert_true(member, NUMBER_WAITS, 0);
        ck_assert_true(member, NUMBER_WAIT_TIME, 0);
    }
}
END_TEST

/* The history has the last 128 runs, and these two change places 20,000 times in the wait. */
START_TEST(a_long_wait_among_short_runs_is_shared_fairly)
{
    watch_boot(&sim_models[LINUX_7_3], 1, (uint64_t)_i);
    int victim = watch_mkdir("victim"), big = watch_mkdir("big"), small = watch_mkdir("small");
    int tasks[] = {watch_spawn(big, 0, 0), watch_spawn(small, 0, 0)};

    watch_spawn(victim, 0, 0);
    watch_start();
    for (int turn = 0; turn < 40000; turn++) {
        watch_take_turns(tasks[turn % 2], 1, turn % 2 ? 25000 : 75000, turn % 2 ? 25000 : 75000);
        if (turn % 4000 == 3999)
            watch_sample();
    }
    ck_assert_near(watch_behind(victim, big) + watch_behind(victim, small), 2 * SECOND, 0);
    ck_assert_near(watch_behind(victim, small), SECOND / 2, 2 * SECOND / 25);
}
END_TEST

/* Each wait spans the runs of all the others, and there are far more than a CPU can walk. The
 * shares change halfway between two reads. */
START_TEST(short_waits_in_a_ring_are_shared_fairly)
{
    enum {
        SIZE = 5
    };

    watch_boot(&sim_models[_i % WHOLE_MODELS], 1, (uint64_t)_i);
    int ring = watch_mkdir("ring"), idler = watch_mkdir("idler");
    watch_start();
    int first = make_crowd(ring, SIZE, 0);
    for (int half = 0; half < 4; half++) {
        for (uint64_t end = sim_now() + SECOND / 2; sim_now() < end;)
            for (int i = 0; i < SIZE; i++) {
                uint64_t run = i == half ? 20000 : 2000 + 1000 * (uint64_t)i;

                watch_take_turns(first + i, 1, run, run);
            }
        if (half % 2)
            watch_report();
    }
    for (int victim = idler + 1; victim <= idler + SIZE; victim++) {
        ck_assert_true(victim, NUMBER_WAIT_OTHERS, 0);
        for (int culprit = 0; culprit <= idler + SIZE; culprit++) {
            uint64_t truth = sim_truth(victim)->behind[culprit];

            ck_assert_near(watch_behind(victim, culprit), truth,
                           truth ? sim_truth(victim)->numbers[NUMBER_WAIT_TIME] / 50 : 0);
        }
    }
}
END_TEST

/* The victim is moved to and fro between two hogs, and never runs. */
START_TEST(a_wait_is_blamed_on_each_cpu_that_it_was_on)
{
    watch_boot(&sim_models[_i], 3, 1);
    watch.options.per_cpu = true;
    int victim = watch_mkdir("victim"), hogs[] = {watch_mkdir("one"), watch_mkdir("other")};
    int task = watch_spawn(victim, 0, 1);
    for (int i = 0; i < 2; i++)
        sim_switch(1 + i, watch_spawn(hogs[i], 0, 1 + i), SIM_WAITING);
    watch_start();
    for (int moves = 0; moves < 20; moves++) {
        sim_pass((moves % 2 ? 30 : 90) * MILLISECOND);
        sim_migrate(task, 3 - sim_cpu(task));
    }
    watch_report();
    ck_assert_near(watch_behind(victim, hogs[0]), 900 * MILLISECOND, 0);
    ck_assert_near(watch_behind(victim, hogs[1]), 300 * MILLISECOND, 0);
    ck_assert_near(watch_sent(SAMPLE_CPU_COUNT, "victim", "wait-time__cpu2")->total,
                   300 * MILLISECOND, 0);
}
END_TEST

START_TEST(what_the_kernel_does_not_tell_is_unexplained_and_said_to_be)
{
    static const enum frame_gap gaps[] = {GAP_CORE_SCHEDULING, GAP_SCHED_EXT, GAP_PROXY_EXECUTION};
    struct sim_model model = sim_models[LINUX_7_3];

    model.traits |= gaps[_i] == GAP_PROXY_EXECUTION ? TRAIT(PROXY_EXECUTION) : 0;
    watch_boot(&model, 1, 1);
    unit_write("sys/kernel/sched_ext/state",
               gaps[_i] == GAP_SCHED_EXT ? "enabled\n" : "disabled\n");
    int victim = watch_mkdir("victim"), task = watch_spawn(victim, 0, 0);
    int other = watch_spawn(watch_mkdir("other"), 0, 0);
    if (gaps[_i] == GAP_CORE_SCHEDULING)
        sim_enable_core_scheduling(0);
    watch_start();
    watch_take_turns(task, 1, SECOND, SECOND);
    sim_block_on_mutex(task, true);
    sim_switch(0, gaps[_i] == GAP_CORE_SCHEDULING ? SIM_IDLE : other, SIM_WAITING);
    sim_pass(SECOND);
    sim_block_on_mutex(task, false);
    watch_take_turns(task, 1, SECOND, SECOND);
    watch_report();
    ck_assert_near(watch_number(victim, NUMBER_WAIT_TIME), SECOND, 0);
    ck_assert_near(watch_number(victim, NUMBER_WAIT_UNEXPLAINED), SECOND, 0);
    ck_assert_uint_eq(watch.sum->gaps, 1U << gaps[_i]);
    ck_assert_double_gt(report_health(&watch.last->report, "wait_unexplained_percent"), 24);
    watch_stop();
}
END_TEST

TCase *blame_tests(void)
{
    TCase *tests = tcase_create("blame");

    tcase_add_loop_test(tests, a_job_between_two_reads_is_named_whatever_its_age_and_the_room, 0,
                        3);
    tcase_add_loop_test(tests, blame_never_passes_to_the_next_owner_of_a_row, 0, 2);
    tcase_add_loop_test(tests, throttled_time_is_wall_time_and_blames_nobody, 0, 2 * WHOLE_MODELS);
    tcase_add_loop_test(tests, throttlings_that_were_slept_through_are_no_wait, 0, WHOLE_MODELS);
    tcase_add_loop_test(tests, those_who_ran_only_during_a_throttling_get_no_blame, 0, 4);
    tcase_add_test(tests, many_small_jobs_count_as_their_parent);
    tcase_add_test(tests, equal_neighbours_have_one_steady_culprit_series_each);
    tcase_add_loop_test(tests, crowds_lose_no_time_and_their_hog_is_named, 0, 2);
    tcase_add_loop_test(tests, more_cgroups_than_a_bank_holds_lose_nothing, 0, WHOLE_MODELS);
    tcase_add_loop_test(tests, a_long_wait_among_short_runs_is_shared_fairly, 0, 10);
    tcase_add_loop_test(tests, short_waits_in_a_ring_are_shared_fairly, 0, 12);
    tcase_add_loop_test(tests, a_wait_is_blamed_on_each_cpu_that_it_was_on, 0, WHOLE_MODELS);
    tcase_add_loop_test(tests, what_the_kernel_does_not_tell_is_unexplained_and_said_to_be, 0, 3);
    return tests;
}
