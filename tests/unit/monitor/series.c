/* What is opened, and the life of a series. */
#include "base/clock.h"
#include "fake_kernel.h"

START_TEST(a_custom_event_gives_its_attr_and_shadows_a_named_one)
{
    unsigned found = 0;

    fake_setup(2);
    fake_start("{\"core\": {\"events\": [\"cycles\"], \"custom_events\": [{\"name\": \"cycles\","
               "\"type\": 1, \"config\": [\"2\", \"0x3\", 4]}]}}");
    for (const struct fake_event *event = fake.events; event->open; event++) {
        ck_assert_uint_eq(event->attr.type, 1);
        found += event->attr.config == 2 && event->attr.config1 == 3 && event->attr.config2 == 4;
    }
    ck_assert_uint_eq(found, 2);
    fake_count("/", 1, 2, 7, 1, 1);
    fake_read(1);
    ck_assert_uint_eq(fake_total(SAMPLE_COUNT, "root", "cycles"), 7);
    fake_stop();
}
END_TEST

START_TEST(a_steady_interval_opens_nothing_and_reads_each_group_once)
{
    fake_setup(4);
    fake_mkdir("/a");
    fake_mkdir("/a/b");
    ck_assert_int_eq(cpuset_parse(&fake.options.cpus, "0,2-3"), 0);
    fake_start(CYCLES_AND_IPC);
    fake.opens = fake.reads = 0;
    fake_read(1);

    ck_assert_uint_eq(fake.opens, 0);
    /* Three cgroups and the check for hotplug, on three CPUs. */
    ck_assert_uint_eq(fake.reads, (3 + 1) * 3);
    for (const struct fake_event *event = fake.events; event->open; event++)
        ck_assert_int_ne(event->cpu, 1);
    fake_stop();
}
END_TEST

START_TEST(what_only_the_root_needs_is_not_opened_for_other_cgroups)
{
    fake_setup(2);
    fake_mkdir("/a");
    fake_start(
        "{\"metrics\": [{\"name\": \"m\", \"expr\": \"instructions if #core_wide else cycles\"}]}");
    for (const struct fake_event *event = fake.events; event->open; event++)
        ck_assert(!event->cgroup || event->attr.config == CYCLES);
    fake_count("/a", 0, CYCLES, 5, 1, 1);
    fake_count("/", 0, INSTRUCTIONS, 7, 1, 1);
    fake_read(1);
    ck_assert_double_eq(fake_gauge(SAMPLE_METRIC, "a", "m"), 5);
    ck_assert_double_eq(fake_gauge(SAMPLE_METRIC, "root", "m"), 7);
    fake_stop();
}
END_TEST

START_TEST(a_count_starts_with_a_zero_at_its_beginning)
{
    fake_setup(2);
    fake_start(CYCLES_AND_IPC);
    ck_assert_int_eq(monitor_begin(fake.monitor, &fake.frame, &fake.error), 0);
    fake.report = &fake.frame->report;
    ck_assert_uint_eq(fake_total(SAMPLE_COUNT, "root", "cycles"), 0);

    fake_mkdir("/a");
    fake_read(0);
    ck_assert_uint_eq(fake_total(SAMPLE_COUNT, "a", "cycles"), 0);
    fake_count("/a", 0, CYCLES, 5, 1, 1);
    fake_read(4);
    ck_assert_uint_eq(fake_row("root")->start_time, 0);
    ck_assert_uint_eq(fake_total(SAMPLE_COUNT, "a", "cycles"), 5);
    fake_stop();
}
END_TEST

START_TEST(a_count_that_is_withheld_at_first_still_starts_with_zero)
{
    fake_setup(2);
    fake_mkdir("/a");
    fake_start(CYCLES_ALONE);
    fake_count("/a", 0, CYCLES, 5, 1, 1);
    fake_unplug(1);
    fake_read(1);
    ck_assert_ptr_null(fake_row("a"));

    fake_read(2);
    const struct sample *count = fake_sample(SAMPLE_COUNT, "a", "cycles");
    ck_assert(count->starts);
    ck_assert_uint_eq(count->start, 0);
    ck_assert_uint_eq(count->total, 5);
    ck_assert_uint_eq(fake.report->time - fake_row("a")->start_time, 3 * SECOND);

    fake_read(1);
    ck_assert(!fake_sample(SAMPLE_COUNT, "a", "cycles")->starts);
    ck_assert_uint_eq(fake_row("a")->start_time, 0);
    fake_stop();
}
END_TEST

static const struct {
    double absence;
    uint64_t start;
} returns[] = {{590, 12}, {610, 0}};

START_TEST(a_name_that_is_back_within_ten_minutes_continues)
{
    fake_setup(2);
    fake_mkdir("/a");
    fake_start(CYCLES_ALONE);
    fake_count("/a", 0, CYCLES, 5, 1, 1);
    fake_read(10);
    ck_assert_uint_eq(fake.report->time - fake_row("a")->start_time, 10 * SECOND);

    fake_count("/a", 1, CYCLES, 7, 1, 1);
    fake_rmdir("/a");
    fake_read(10);
    ck_assert_uint_eq(fake_total(SAMPLE_COUNT, "a", "cycles"), 12);
    fake_read(returns[_i].absence);
    ck_assert_ptr_null(fake_row("a"));

    fake_mkdir("/a");
    fake_read(0);
    ck_assert_uint_eq(fake_sample(SAMPLE_COUNT, "a", "cycles")->start, returns[_i].start);
    fake_count("/a", 0, CYCLES, 100, 1, 1);
    fake_read(1);
    ck_assert_uint_eq(fake_total(SAMPLE_COUNT, "a", "cycles"), returns[_i].start + 100);
    fake_stop();
}
END_TEST

/* Direct opens a new cgroup's counters at once, and at the latest in the next read. */
static void live_through_a_read(const char *cgroup, uint64_t cycles)
{
    fake_mkdir(cgroup);
    fake_read(1);
    fake_count(cgroup, 0, CYCLES, cycles, 1, 1);
    fake_rmdir(cgroup);
}

START_TEST(a_young_name_is_remembered_for_ten_minutes)
{
    fake_setup(2);
    fake.options.min_age = 30;
    fake_start(CYCLES_ALONE);
    live_through_a_read("/a", 12);
    fake_read(1);
    fake_read(returns[_i].absence);
    ck_assert_ptr_null(fake_row("a"));

    fake_mkdir("/a");
    fake_read(1);
    ck_assert_uint_eq(fake_row("a") ? fake_total(SAMPLE_COUNT, "a", "cycles") : 0,
                      returns[_i].start);
    ck_assert(!fake_row("a") == !returns[_i].start);
    fake_stop();
}
END_TEST

START_TEST(a_series_that_waited_for_its_age_starts_with_its_first_interval)
{
    fake_setup(2);
    fake.options.min_age = 25;
    fake_start("{\"core\": {\"events\": [\"cycles\"]}, \"metrics\": [{\"name\": \"m\", "
               "\"expr\": \"cycles / duration_time\"}]}");
    fake_read(10);
    __atomic_add_fetch(&fake.now, 7 * SECOND, __ATOMIC_RELAXED);
    fake_mkdir("/a");
    fake_read(3);
    for (int i = 0; i < 3; i++) {
        ck_assert_ptr_null(fake_row("a"));
        fake_count("/a", 0, CYCLES, 50, 1, 1);
        fake_read(10);
    }
    ck_assert_uint_eq(fake_total(SAMPLE_COUNT, "a", "cycles"), 150);
    ck_assert_uint_eq(fake.report->time - fake_row("a")->start_time, 40 * SECOND);
    ck_assert_double_eq(fake_gauge(SAMPLE_METRIC, "a", "m"), 5);
    fake_stop();
}
END_TEST

static void write_idle_ticks(int ticks)
{
    AUTO_FREE char *text =
        text_format("cpu  9 9 9 9 9\ncpu0 1 1 1 %d 10 0\ncpu1 1 1 1 0 0 0\nintr 0\n", ticks);

    unit_write("proc/stat", text);
}

START_TEST(the_roots_clock_leaves_out_idle_time_and_covers_its_cgroups)
{
    fake_setup(2);
    fake_mkdir("/a");
    write_idle_ticks(1000);
    fake_start("{\"core\": {\"events\": [\"cpu-clock\"]}}");

    /* Idle time that was rounded up leaves less than the cgroup has used. */
    write_idle_ticks(1070);
    fake_count("/", 0, PERF_COUNT_SW_CPU_CLOCK, SECOND, SECOND, SECOND);
    fake_count("/a", 0, PERF_COUNT_SW_CPU_CLOCK, 305 * MILLISECOND, 1, 1);
    fake_read(1);
    ck_assert_uint_eq(fake_total(SAMPLE_COUNT, "root", "cpu-clock"), 305 * MILLISECOND);

    write_idle_ticks(1120);
    fake_count("/", 0, PERF_COUNT_SW_CPU_CLOCK, SECOND, SECOND, SECOND);
    fake_read(1);
    ck_assert_uint_eq(fake_total(SAMPLE_COUNT, "root", "cpu-clock"), 800 * MILLISECOND);
    fake_stop();
}
END_TEST

TCase *series_tests(void)
{
    TCase *tests = tcase_create("series");

    tcase_add_test(tests, a_custom_event_gives_its_attr_and_shadows_a_named_one);
    tcase_add_test(tests, a_steady_interval_opens_nothing_and_reads_each_group_once);
    tcase_add_test(tests, what_only_the_root_needs_is_not_opened_for_other_cgroups);
    tcase_add_test(tests, a_count_starts_with_a_zero_at_its_beginning);
    tcase_add_test(tests, a_count_that_is_withheld_at_first_still_starts_with_zero);
    tcase_add_loop_test(tests, a_name_that_is_back_within_ten_minutes_continues, 0,
                        ARRAY_COUNT(returns));
    tcase_add_loop_test(tests, a_young_name_is_remembered_for_ten_minutes, 0, ARRAY_COUNT(returns));
    tcase_add_test(tests, a_series_that_waited_for_its_age_starts_with_its_first_interval);
    tcase_add_test(tests, the_roots_clock_leaves_out_idle_time_and_covers_its_cgroups);
    return tests;
}
