/* Filling in the slices that were not read, from entries that the hook's own code makes. */
#include <math.h>

#include "counters/bpf/estimate.h"
#include "maps.h"
#include "watch.h"

#define DEVICES 2
#define FIRST_DEVICE (1 + PLACE_COUNT)
#define WIDTH (FIRST_DEVICE + (1 + SLICE_KINDS) * DEVICES)

static struct hook_settings settings;
static struct device_rate own[DEVICES], host[DEVICES];
static uint64_t entry[WIDTH];

static void set_up(void)
{
    settings =
        (struct hook_settings){.budget = 1, .first_reader = FIRST_DEVICE, .readers = DEVICES};
    for (int number = 0; number < PLACE_COUNT; number++)
        settings.at[number] = (__u16)(1 + number);
    *sim_maps.settings = settings;
    memset(own, 0, sizeof own);
    memset(host, 0, sizeof host);
    memset(entry, 0, sizeof entry);
}

/* Gives the first device's count, and starts a new entry. */
static uint64_t drain(struct device_rate *rates)
{
    uint64_t read = entry[FIRST_DEVICE];

    if (estimate_was_sampled(&settings, entry))
        estimate_unread(&settings, entry, NULL, rates, host);
    uint64_t count = entry[FIRST_DEVICE];
    ck_assert_uint_ge(count, read);
    /* Or a group's time running would fall behind its time enabled. */
    ck_assert_uint_eq(entry[FIRST_DEVICE + 1], count);
    memset(entry, 0, sizeof entry);
    return count;
}

/* Rates, lengths and chances are all random, and the last change from slice to slice. */
START_TEST(random_loads_are_estimated_closely_and_without_bias)
{
    uint64_t seed = 14;
    double bias = 0;

    for (int load = 0; load < 100; load++) {
        uint64_t rates[] = {1 + unit_random(&seed) % 8, 1 + unit_random(&seed) % 8};
        uint64_t most_weight = 2 + unit_random(&seed) % 30, truth = 0, total = 0;

        set_up();
        for (int slice = 1; slice <= 50000; slice++) {
            int kind = unit_random(&seed) % 25 == 0;
            uint64_t time = (1000 + unit_random(&seed) % 1000) * (kind ? 30 : 1);
            uint64_t count = time * rates[kind] * (90 + unit_random(&seed) % 21) / 100;
            uint64_t weight = 1 + unit_random(&seed) % most_weight;

            sim_add_slice(entry, kind, unit_random(&seed) % weight ? 0 : weight, time, count);
            truth += count;
            total += slice % 5000 ? 0 : drain(own);
        }
        double error = (double)total / (double)truth - 1;
        ck_assert_msg(fabs(error) < 0.02, "load %d is off by %f", load, error);
        bias += error / 100;
    }
    ck_assert_double_lt(fabs(bias), 0.001);
}
END_TEST

START_TEST(fractions_of_a_count_add_up)
{
    uint64_t total = 0;

    sim_add_slice(entry, 0, 2, 1024, 1);
    for (int interval = 0; interval < 1000; interval++) {
        sim_add_slice(entry, 0, 0, 128, 0);
        total += drain(own);
    }
    ck_assert_uint_eq(total, 1 + 125);
}
END_TEST

START_TEST(a_row_goes_by_its_own_slices_before_those_of_others)
{
    struct device_rate other[DEVICES] = {0};

    sim_add_slice(entry, 0, 50, 100, 900);
    drain(other);
    sim_add_slice(entry, 0, 0, 100, 0);
    ck_assert_uint_eq(drain(own), 900);
    sim_add_slice(entry, 1, 1, 100, 200);
    sim_add_slice(entry, 0, 0, 100, 0);
    ck_assert_uint_eq(drain(own), 400);
    sim_add_slice(entry, 0, 0, 100, 0);
    ck_assert_uint_eq(drain(NULL), 900);
}
END_TEST

START_TEST(a_change_shows_soon_even_in_few_samples)
{
    uint64_t count = 0;

    for (int interval = 0; interval < 110; interval++) {
        sim_add_slice(entry, 0, 10, 100, interval < 100 ? 100 : 200);
        sim_add_slice(entry, 0, 0, 900, 0);
        count = drain(own);
    }
    ck_assert_uint_gt(count, 1900);
}
END_TEST

START_TEST(no_entry_makes_a_count_fall)
{
    uint64_t seed = 15;

    for (int round = 0; round < 10000; round++) {
        uint64_t time = unit_random(&seed) >> unit_random(&seed) % 64;

        sim_add_slice(entry, round % 2, unit_random(&seed) % 3, time, 0);
        for (int place = FIRST_DEVICE + DEVICES; place < WIDTH; place++)
            entry[place] = time * (uint64_t)(round % 3 - 1);
        ck_assert_uint_le(drain(own), 1ULL << 62);
    }
}
END_TEST

START_TEST(a_device_that_the_cpu_lacks_gets_nothing)
{
    struct hook_reader readers[DEVICES] = {[1].absent = 1};

    sim_add_slice(entry, 0, 2, 100, 100);
    drain(own);
    sim_add_slice(entry, 0, 0, 100, 0);
    estimate_unread(&settings, entry, readers, own, host);
    ck_assert_uint_eq(entry[FIRST_DEVICE], 100);
    ck_assert_uint_eq(entry[FIRST_DEVICE + 1], 0);
}
END_TEST

TCase *estimate_tests(void)
{
    TCase *tests = tcase_create("estimates");

    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, random_loads_are_estimated_closely_and_without_bias);
    tcase_add_test(tests, fractions_of_a_count_add_up);
    tcase_add_test(tests, a_row_goes_by_its_own_slices_before_those_of_others);
    tcase_add_test(tests, a_change_shows_soon_even_in_few_samples);
    tcase_add_test(tests, no_entry_makes_a_count_fall);
    tcase_add_test(tests, a_device_that_the_cpu_lacks_gets_nothing);
    return tests;
}
