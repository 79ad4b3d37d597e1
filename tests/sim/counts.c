/* Perf counters, which the hook reads beside its own numbers. */
#include "watch.h"

static uint64_t growth_of(const char *instance, const char *name)
{
    return watch_sent(SAMPLE_COUNT, instance, name)->growth;
}

START_TEST(children_that_take_turns_add_up_in_each_interval)
{
    watch_boot(&sim_models[_i], 1, 1);
    int parent = watch_mkdir("p");
    watch_start();
    int first = watch_spawn(sim_mkdir(parent, "a", 0), 0, 0);
    watch_spawn(sim_mkdir(parent, "b", 0), 0, 0);

    for (int reads = 0; reads < 20; reads++) {
        uint64_t began = sim_now();

        for (uint64_t turns = 2 + sim_random(50); turns--;) {
            watch_take_turns(first, 2, 1 + sim_random(MILLISECOND), MILLISECOND);
            sim_fault(0, sim_random(100));
        }
        watch_report();
        ck_assert_uint_eq(growth_of("p", "cpu-clock"), sim_now() - began);
        ck_assert_uint_eq(growth_of("p__a", "cpu-clock") + growth_of("p__b", "cpu-clock"),
                          sim_now() - began);
        ck_assert_uint_eq(growth_of("p__a", "page-faults") + growth_of("p__b", "page-faults"),
                          growth_of("p", "page-faults"));
    }
}
END_TEST

/* A read takes a fifth of a slice. In the odd scenes the
 * counter is on the PMU for half of the time. */
START_TEST(a_sample_of_the_slices_gives_the_counts_within_the_budget)
{
    watch_boot(&sim_models[LINUX_7_3], 1, (uint64_t)_i);
    unit_write("sys/bus/event_source/devices/cpu/type", "4");
    free(watch.options.config);
    watch.options.config = strdup("{'events': ['cycles']}");
    const char *names[] = {"one", "other"};
    int cgroups[] = {watch_mkdir(names[0]), watch_mkdir(names[1])};
    int first = watch_spawn(cgroups[0], 0, 0);
    uint64_t totals[2] = {0}, slices = 0;

    watch_spawn(cgroups[1], 0, 0);
    sim_share_pmu(_i % 2);
    watch_start();
    for (int reads = 0; reads < 2; reads++) {
        for (uint64_t end = sim_now() + SECOND; sim_now() < end; slices++) {
            uint64_t slice = 2000 + sim_random(6000);

            watch_take_turns(first, 2, slice, slice);
        }
        watch_report();
        for (int i = 0; i < 2; i++)
            totals[i] += growth_of(names[i], "cycles");
    }
    for (int i = 0; i < 2; i++)
        ck_assert_near(totals[i], sim_truth(cgroups[i])->cycles,
                       sim_truth(cgroups[i])->cycles / 50);
    /* MaxOverhead is 1 % of two seconds, beside what is saved up at the start. */
    ck_assert_uint_le(sim_device_reads() * SIM_READ_TIME, 25 * MILLISECOND);
    ck_assert_uint_lt(sim_device_reads(), slices / 4);
}
END_TEST

TCase *count_tests(void)
{
    TCase *tests = tcase_create("counts");

    tcase_add_loop_test(tests, children_that_take_turns_add_up_in_each_interval, 0, LINUX_7_3 + 1);
    tcase_add_loop_test(tests, a_sample_of_the_slices_gives_the_counts_within_the_budget, 0, 4);
    return tests;
}
