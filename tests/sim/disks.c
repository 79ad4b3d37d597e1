/* Block requests. Blame is held to the experiment: the victim runs with and without the culprit. */
#include <stdio.h>

#include "block.h"
#include "frames/culprits.h"
#include "watch.h"

#define MICROSECOND (MILLISECOND / 1000)
#define SEEDS 5

static const int kernels[] = {LINUX_6_1, LINUX_6_12, LINUX_7_3};

/* Those that a flood fills. The first two have a steady beat then. */
static const struct sim_disk limited[] = {
    {1, .service = 2 * MILLISECOND},
    {64, MILLISECOND, .spacing = SECOND / 3000},
    {1, 5 * MILLISECOND, .varies = true},
    {4, 100 * MICROSECOND, .varies = true},
    {1, 500 * MICROSECOND, .is_untimed = true},
};

static const struct sim_disk roomy[] = {
    {64, .service = 2 * MILLISECOND},
    {64, 2 * MILLISECOND, .varies = true},
    {64, 100 * MICROSECOND, .varies = true},
    {64, 10 * MILLISECOND, .varies = true},
};

static int victim, first, second;

static void set_up(struct sim_disk disk, uint64_t seed)
{
    watch_boot(&sim_models[kernels[seed % ARRAY_COUNT(kernels)]], 2, seed);
    victim = watch_mkdir("victim");
    first = watch_mkdir("first");
    second = watch_mkdir("second");
    sim_clear_disks();
    sim_set_disk(0, disk);
}

static int start(int cgroup, int depth)
{
    return sim_start_load((struct sim_load){.cgroup = cgroup, .depth = depth});
}

static uint64_t truth(enum hook_number number)
{
    return sim_truth(victim)->numbers[number];
}

static uint64_t behind(int culprit)
{
    return watch_lost(BLAME_DISK, victim, culprit);
}

/* The victim's mean time for a request, over a while. */
static uint64_t measure(uint64_t time)
{
    uint64_t requests = truth(NUMBER_DISK_REQUESTS), before = truth(NUMBER_DISK_TIME);

    sim_serve(time);
    watch_report();
    return (truth(NUMBER_DISK_TIME) - before) / (truth(NUMBER_DISK_REQUESTS) - requests);
}

/* What the victim's requests have taken beyond that mean. */
static uint64_t gain(uint64_t alone)
{
    return truth(NUMBER_DISK_TIME) - truth(NUMBER_DISK_REQUESTS) * alone;
}

START_TEST(requests_of_every_kind_count_once_and_both_sides_balance)
{
    int cgroups[6];

    for (uint64_t seed = 40 * (uint64_t)_i; seed < 40 * (uint64_t)_i + 40; seed++) {
        uint64_t others = 0, caused = 0;

        set_up(limited[seed % ARRAY_COUNT(limited)], seed);
        sim_set_disk(1, roomy[seed % ARRAY_COUNT(roomy)]);
        watch_start();
        for (int i = 0; i < 6; i++)
            cgroups[i] = sim_mkdir(i > 2 ? cgroups[i - 3] : 0, (char[]){(char)('a' + i), 0}, 0);
        for (int i = 0; i < 12; i++)
            sim_start_load((struct sim_load){(int)sim_random(2), cgroups[sim_random(6)],
                                             1 + (int)sim_random(8), sim_random(MILLISECOND),
                                             (enum sim_io)sim_random(IO_KINDS)});
        for (int i = 0; i < 5; i++) {
            sim_serve(sim_random(40 * MILLISECOND));
            (i % 2 ? watch_sample : watch_report)();
        }
        for (const int *each = cgroups; each < cgroups + 6; each++) {
            ck_assert_true(*each, NUMBER_DISK_REQUESTS, 0);
            ck_assert_true(*each, NUMBER_DISK_TIME, 0);
            ck_assert_uint_le(watch_number(*each, NUMBER_DISK_OTHERS),
                              watch_number(*each, NUMBER_DISK_TIME));
            others += watch_number(*each, NUMBER_DISK_OTHERS);
            caused += watch_number(*each, NUMBER_DISK_CAUSED);
        }
        ck_assert_near(caused, others, 0);
        ck_assert_near(watch_number(0, NUMBER_DISK_TIME), 0, 0);
    }
}
END_TEST

START_TEST(two_floods_share_what_the_victim_lost)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t time = 2000 * limited[_i].service;

        set_up(limited[_i], seed);
        watch_start();
        start(victim, 1 + (int)seed % 2);
        uint64_t alone = measure(time / 4);
        start(first, 24);
        start(second, 8);
        measure(2 * time);

        /* With two requests at a time, the victim is never seen alone. */
        uint64_t gained = gain(alone), slack = gained / (seed % 2 ? 4 : 10);
        ck_assert_near(watch_number(victim, NUMBER_DISK_OTHERS), gained, slack);
        ck_assert_near(behind(first), gained * 3 / 4, slack * 3 / 4);
        ck_assert_near(behind(second), gained / 4, gained / 16);
        ck_assert(watch_sent(SAMPLE_DISK_CULPRIT, "victim", "first"));
    }
}
END_TEST

START_TEST(a_flood_from_before_the_start_is_blamed_from_then_on)
{
    set_up(limited[_i], 1);
    start(victim, 1);
    start(first, _i < 2 ? 16 : 64);
    sim_serve(SECOND);
    watch_start();
    measure(5 * SECOND);

    uint64_t gained = gain(limited[_i].service);
    ck_assert_near(behind(first), gained, gained / 4);
    ck_assert_uint_le(watch_number(victim, NUMBER_DISK_TIME), 5 * SECOND);
}
END_TEST

START_TEST(a_flood_of_any_kind_is_named_but_for_the_journal)
{
    set_up(limited[0], (uint64_t)_i);
    watch_start();
    start(victim, 1);
    uint64_t alone = measure(SECOND / 4);
    sim_start_load((struct sim_load){.cgroup = first, .depth = 8, .io = (enum sim_io)_i});
    measure(2 * SECOND);

    uint64_t blamed = _i == IO_JOURNAL ? 0 : gain(alone);
    ck_assert_near(behind(first), blamed, blamed / 20);
    ck_assert_near(watch_number(victim, NUMBER_DISK_OTHERS), blamed, blamed / 20);
}
END_TEST

START_TEST(a_flood_that_takes_no_cpu_time_has_its_process)
{
    struct frame_detail process;

    set_up(limited[0], 1);
    watch_start();
    start(first, 8);
    sim_serve(SECOND);
    watch_report();
    ck_assert_int_eq(details_find(&process, 1, frame_find(watch.last, sim_id(first)),
                                  DETAIL_PROCESS, NUMBER_DISK_REQUESTS, true),
                     1);
    ck_assert_str_eq(process.name, "submitter");
    ck_assert_near(process.time, sim_truth(first)->numbers[NUMBER_DISK_REQUESTS], 64);
}
END_TEST

START_TEST(a_flood_that_is_too_deep_for_the_history_is_blamed_all_the_same)
{
    set_up(limited[0], 1);
    watch_start();
    start(victim, 1);
    uint64_t alone = measure(SECOND / 4);
    for (int i = 0; i < 200; i++) {
        start(first, 1);
        start(second, 1);
    }
    measure(20 * SECOND);
    ck_assert_near(behind(first), gain(alone) / 2, gain(alone) / 8);
    ck_assert_near(behind(first) + behind(second), gain(alone), gain(alone) / 20);
}
END_TEST

START_TEST(a_busy_neighbour_on_a_disk_with_room_is_not_blamed)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        set_up(roomy[_i], seed);
        watch_start();
        sim_start_load((struct sim_load){0, victim, 1, .pause = seed % 3 * roomy[_i].service});
        if (seed % 2)
            measure(200 * roomy[_i].service);
        start(first, 1 << seed / 4 % 5);
        measure(1000 * roomy[_i].service);
        ck_assert_near(behind(first), 0, truth(NUMBER_DISK_TIME) / 10);
    }
}
END_TEST

/* On a disk with a fixed service time, a neighbour's requests can drift into a rough beat. */
START_TEST(a_rough_beat_is_not_taken_for_a_limit)
{
    static const uint64_t gaps[] = {700, 1300, 1250, 750, 1000, 1300, 700, 1000};

    set_up((struct sim_disk){64, .service = 8 * MILLISECOND}, (uint64_t)_i);
    for (size_t i = 0; i < ARRAY_COUNT(gaps); i++) {
        start(first, 1);
        sim_serve(gaps[i] * MICROSECOND);
    }
    watch_start();
    sim_serve(SECOND / 4);
    sim_start_load((struct sim_load){0, victim, 1, .pause = 20 * MILLISECOND});
    measure(SECOND);
    ck_assert_near(behind(first), 0, truth(NUMBER_DISK_TIME) / 10);
}
END_TEST

START_TEST(nobody_is_blamed_for_a_hang_or_a_slower_medium)
{
    set_up(roomy[0], 1);
    watch_start();
    start(victim, 1);
    measure(SECOND);
    start(first, 8);
    measure(SECOND / 10);
    if (_i)
        sim_set_disk(0, (struct sim_disk){64, .service = 10 * MILLISECOND});
    else
        sim_hang(0, 5 * SECOND);
    measure(6 * SECOND);
    ck_assert_true(victim, NUMBER_DISK_TIME, 0);
    ck_assert_near(behind(first), 0, SECOND / 10);
}
END_TEST

START_TEST(nobody_is_blamed_when_the_storage_slows_down)
{
    for (uint64_t seed = 0; seed < 48; seed++) {
        struct sim_disk disk = roomy[_i];
        uint64_t pause = seed / 8 % 2 * 4 * disk.service;

        set_up(disk, seed);
        watch_start();
        sim_start_load((struct sim_load){0, victim, 1, .pause = pause});
        if (seed % 2)
            measure(200 * disk.service);
        sim_start_load((struct sim_load){0, first, 1 << seed / 2 % 4, .pause = pause});
        measure(2000 * disk.service);

        uint64_t time = truth(NUMBER_DISK_TIME), blamed = behind(first);
        disk.service *= 4ULL << seed / 16;
        sim_change_disk(0, disk);
        measure(300 * disk.service);
        ck_assert_near(behind(first), blamed, (truth(NUMBER_DISK_TIME) - time) / 10);
    }
}
END_TEST

/* It has many requests in flight then, and with its pauses it nearly keeps its pace. */
START_TEST(a_neighbour_with_many_threads_is_not_blamed_when_the_storage_slows_down)
{
    static const uint64_t pauses[] = {0, 1, 4, 16}, halves[] = {3, 4, 6, 8, 16};

    for (uint64_t seed = 0; seed < 40; seed++) {
        struct sim_disk disk = roomy[_i];
        uint64_t pause = pauses[seed / 2 % 4] * disk.service;

        set_up(disk, seed);
        watch_start();
        sim_start_load((struct sim_load){0, victim, 1, .pause = pause});
        if (seed % 2)
            measure(200 * disk.service);
        sim_start_load((struct sim_load){0, first, seed % 3 ? 32 : 16, .pause = pause});
        measure(500 * (disk.service + pause) + SECOND / 4);

        uint64_t time = truth(NUMBER_DISK_TIME), blamed = behind(first);
        disk.service = disk.service * halves[seed / 8] / 2;
        sim_change_disk(0, disk);
        measure(300 * (disk.service + pause));
        ck_assert_near(behind(first), blamed, (truth(NUMBER_DISK_TIME) - time) / 10);
    }
}
END_TEST

/* It had used up to all of the disk without delay, so it can hardly get faster. */
START_TEST(a_busy_neighbour_is_blamed_once_it_deepens_its_queue)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct sim_disk disk = {2L << _i, (seed % 2 ? 2000 : 200) * MICROSECOND, .varies = true};
        int depth = (int)disk.channels * (2 + (int)seed / 2) / 4;

        set_up(disk, seed);
        watch_start();
        sim_start_load((struct sim_load){0, victim, 1, .pause = 10 * disk.service});
        uint64_t alone = measure(2000 * disk.service);
        start(first, depth);
        measure(2000 * disk.service);
        start(first, 8 * (int)disk.channels);
        measure(2000 * disk.service);
        ck_assert_near(behind(first), gain(alone), gain(alone) / 4);
    }
}
END_TEST

/* Only its pace shows the flood, and only some of so many completions are sampled. */
START_TEST(a_fast_neighbour_is_blamed_once_it_fills_a_fast_disk)
{
    set_up((struct sim_disk){32, .service = 100 * MICROSECOND}, (uint64_t)_i);
    watch_start();
    start(victim, 1);
    uint64_t alone = measure(SECOND / 10);
    sim_start_load((struct sim_load){0, first, 16 + 4 * _i, .pause = 100 * MICROSECOND});
    measure(SECOND / 4);
    sim_start_load((struct sim_load){0, first, 200, .pause = 100 * MICROSECOND});
    measure(SECOND / 2);
    ck_assert_near(behind(first), gain(alone), gain(alone) / 4);
}
END_TEST

START_TEST(a_neighbour_is_blamed_once_its_burst_has_spent_the_budget)
{
    set_up((struct sim_disk){64, .service = MILLISECOND}, (uint64_t)_i);
    watch_start();
    start(victim, 1);
    uint64_t alone = measure(SECOND / 4);
    start(first, 8 << _i);
    measure(SECOND);
    ck_assert_uint_eq(behind(first), 0);
    sim_change_disk(0, limited[1]);
    measure(2 * SECOND);
    ck_assert_near(behind(first), gain(alone), gain(alone) / 10);
}
END_TEST

START_TEST(a_harmless_neighbour_is_blamed_once_it_floods)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t time = 2000 * limited[_i].service;

        set_up(limited[_i], seed);
        watch_start();
        sim_start_load((struct sim_load){0, victim, 1, .pause = 10 * limited[_i].service});
        uint64_t alone = measure(time);
        sim_start_load((struct sim_load){0, first, 1, .pause = seed * limited[_i].service});
        measure(time);
        start(first, 16);
        measure(4 * time);
        ck_assert_near(behind(first), gain(alone), gain(alone) / 4);
    }
}
END_TEST

TCase *disk_tests(void)
{
    TCase *tests = tcase_create("disks");

    tcase_add_loop_test(tests, requests_of_every_kind_count_once_and_both_sides_balance, 0, 2);
    tcase_add_loop_test(tests, two_floods_share_what_the_victim_lost, 0, ARRAY_COUNT(limited));
    tcase_add_loop_test(tests, a_flood_from_before_the_start_is_blamed_from_then_on, 0, 3);
    tcase_add_loop_test(tests, a_flood_of_any_kind_is_named_but_for_the_journal, 0, IO_KINDS);
    tcase_add_test(tests, a_flood_that_takes_no_cpu_time_has_its_process);
    tcase_add_test(tests, a_flood_that_is_too_deep_for_the_history_is_blamed_all_the_same);
    tcase_add_loop_test(tests, a_busy_neighbour_on_a_disk_with_room_is_not_blamed, 0,
                        ARRAY_COUNT(roomy));
    tcase_add_loop_test(tests, a_rough_beat_is_not_taken_for_a_limit, 0, SEEDS);
    tcase_add_loop_test(tests, nobody_is_blamed_for_a_hang_or_a_slower_medium, 0, 2);
    tcase_add_loop_test(tests, nobody_is_blamed_when_the_storage_slows_down, 0, ARRAY_COUNT(roomy));
    tcase_add_loop_test(tests,
                        a_neighbour_with_many_threads_is_not_blamed_when_the_storage_slows_down, 0,
                        ARRAY_COUNT(roomy));
    tcase_add_loop_test(tests, a_busy_neighbour_is_blamed_once_it_deepens_its_queue, 0, 4);
    tcase_add_loop_test(tests, a_fast_neighbour_is_blamed_once_it_fills_a_fast_disk, 0, 3);
    tcase_add_loop_test(tests, a_neighbour_is_blamed_once_its_burst_has_spent_the_budget, 0, 2);
    tcase_add_loop_test(tests, a_harmless_neighbour_is_blamed_once_it_floods, 0,
                        ARRAY_COUNT(limited));
    return tests;
}
