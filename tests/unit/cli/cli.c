#include "base/clock.h"
#include "cli/output/command_totals.h"
#include "cli/output/series_lines.h"
#include "cli/output/table_text.h"
#include "cli/trials/pmu_sanity.h"
#include "counters/perf_group.h"
#include "unit.h"

#include <locale.h>
#include <math.h>
#include <sched.h>

static struct sample samples[] = {
    {"cycles_u", SAMPLE_COUNT, .total = INT64_MAX, .growth = 2469000},
    {"cycles_u__cpu10", SAMPLE_CPU_COUNT, .total = 7, .growth = 6},
    {"ipc", SAMPLE_METRIC, .gauge = 1.25},
    {"cycles_u", SAMPLE_RUNNING, .gauge = 50},
    {"cycles_u", SAMPLE_COUNT, .total = 0},
    {"cas", SAMPLE_UNCORE_COUNT, .total = 9, .growth = 8},
    {"up", SAMPLE_HEALTH, .gauge = 1},
};
static struct report_row report_rows[] = {{"b", "/b", 0, 0, 4, NULL},
                                          {"a", "/a", 0, 4, 1, NULL},
                                          {"socket0", "socket 0", 0, 5, 1, NULL},
                                          {"", "", 0, 6, 1, NULL}};
static const struct report report = {1798761600 * SECOND + 5 * MILLISECOND,
                                     2,
                                     report_rows,
                                     ARRAY_COUNT(report_rows),
                                     samples,
                                     ARRAY_COUNT(samples)};

static struct plan_count counts[] = {{"cycles_u", "cycles:u", {&(unsigned){0}, 1}, 1, .part = 0},
                                     {"cas", "cas", {&(unsigned){0}, 1}, 1, .part = 0}};
static const struct plan plan = {
    .counters = &(struct plan_counter){0},
    .cgroup_counts = {&counts[0], 1},
    .socket_counts = {&counts[1], 1},
    .metrics[SCOPE_CGROUP] = {.items = &(struct plan_metric){.name = "ipc"}, .count = 1},
};

START_TEST(rows_hold_each_series_once)
{
    struct series_lines rows = {0};

    ck_assert_int_eq(series_lines_format(&rows, &report, &(size_t){0}), 0);
    rows.text[rows.length] = '\0';
    ck_assert_str_eq(rows.text, "1798761600.005,perf,b,cycles_u,9223372036854775807\n"
                                "1798761600.005,perf_cpu,b,cycles_u__cpu10,7\n"
                                "1798761600.005,perf_metric,b,ipc,1.25\n"
                                "1798761600.005,perf_running,b,cycles_u,50\n"
                                "1798761600.005,perf,a,cycles_u,0\n"
                                "1798761600.005,perf_uncore,socket0,cas,9\n"
                                "1798761600.005,perf_health,,up,1\n");
    rows.json = true;
    ck_assert_int_eq(series_lines_format(&rows, &report, &(size_t){0}), 0);
    rows.text[rows.length] = '\0';
    ck_assert_contains(rows.text, "}\n{\"time\": 1798761600.005, \"plugin\": \"perf_metric\", "
                                  "\"instance\": \"b\", \"name\": \"ipc\", \"value\": 1.25}\n");
    free(rows.text);
}
END_TEST

START_TEST(any_gauge_reads_back_to_14_digits)
{
    static const double edges[] = {0, 1e-4, 0.1, 0.9999999999999999, 999999999999999.9, 1e300};
    uint64_t seed = 1;

    for (size_t i = 0; i < 20000; i++) {
        double value = i < ARRAY_COUNT(edges)
                           ? edges[i]
                           : ldexp((double)(int64_t)unit_random(&seed), (int)(i % 100) - 100);
        char text[ROWS_NUMBER_SIZE], *end;

        *series_lines_put_gauge(text, value) = '\0';
        if (fabs(text_to_double(text, &end) - value) > 1e-14 * fabs(value) || *end ||
            end[-1] == '.')
            ck_abort_msg("%.17g became %s", value, text);
    }
}
END_TEST

static const char *cell(const struct table_text *layout, size_t row, size_t column)
{
    static char text[TABLE_TEXT_SIZE];

    table_text_cell(layout, &layout->grid->rows[row], column, text);
    return text + strspn(text, " ");
}

START_TEST(a_grid_shows_rates_parts_and_time_counted)
{
    static const char *const expected[][3] = {
        {"-", "0", "100"}, {"1.25", "1.23M", "50.0"}, {"-", "3.00", "-"}};
    struct grid grid = {0};

    ck_assert_int_eq(grid_fill(&grid, &plan, &report, false), 0);
    struct table_text layout = table_text_make(&grid, 80);
    ck_assert(grid.row_count == 3 && grid.column_count == 3);
    ck_assert_str_eq(grid.rows[2].part, "cpu10");
    for (size_t row = 0; row < 3; row++)
        for (size_t column = 0; column < 3; column++)
            ck_assert_str_eq(cell(&layout, row, column), expected[row][column]);

    ck_assert_int_eq(grid_fill(&grid, &plan, &report, true), 0);
    ck_assert(grid.row_count == 1 && grid.column_count == 1);
    ck_assert_str_eq(cell(&layout, 0, 0), "4.00");
    grid_clear(&grid);
}
END_TEST

START_TEST(a_culprit_is_not_taken_for_the_metric_of_its_name)
{
    struct identity culprit = {.title = "/ipc"};
    struct sample blamed[] = {{"ipc", SAMPLE_METRIC, .gauge = 1.25},
                              {"ipc", SAMPLE_CULPRIT, .gauge = 0.5, .culprit = &culprit}};
    struct report one = {0, 1, &(struct report_row){"a", "/a", 0, 0, 2, NULL}, 1, blamed, 2};
    struct grid grid = {0};
    struct plan_count others = {"wait-others", "wait-others", {&(unsigned){0}, 1}, 1, .part = 0};
    struct plan waiting = plan;

    waiting.cgroup_counts.items = &others;
    ck_assert_int_eq(grid_fill(&grid, &waiting, &one, false), 0);
    struct table_text layout = table_text_make(&grid, 80);
    ck_assert_uint_eq(grid.column_count, 3);
    ck_assert_str_eq(cell(&layout, 0, 0), "1.25");
    ck_assert(text_after(cell(&layout, 0, 2), "/ipc "));
    grid_clear(&grid);
}
END_TEST

START_TEST(a_count_that_has_not_grown_is_not_called_uncounted)
{
    struct plan_count listed[] = {
        counts[0], counts[1], {"stall", "stall", {&(unsigned){0}, 1}, 1, .is_sparse = true}};
    struct report_row rows[] = {{COMMAND_INSTANCE, "", 0, 0, 1, &(struct identity){0}}, {0}};
    struct plan stalling = {.counters = plan.counters, .cgroup_counts = {listed, 3}};
    char text[1024];
    FILE *stream = fmemopen(text, sizeof text, "w");

    command_totals_print(stream, (char *[]){"true", NULL}, &stalling,
                         &(struct report){0, 1, rows, 2, samples, 1}, NULL);
    fclose(stream);
    ck_assert_contains(text, " 2,469,000      cycles:u\n     <not counted>      cas\n\n");
}
END_TEST

START_TEST(any_value_fits_its_column)
{
    double value;
    struct grid_column column = {"m", "m", "", (enum grid_format)_i};
    struct grid grid = {"cgroup", &column, 1, &(struct grid_row){"/", "root", "", .values = &value},
                        1};
    struct table_text layout = table_text_make(&grid, 80);
    uint64_t seed = 1;

    for (int i = 0; i < 5000; i++) {
        value = ldexp((double)(int64_t)unit_random(&seed), i % 160 - 120);
        if ((int)strlen(cell(&layout, 0, 0)) > table_text_column_width(&layout, 0))
            ck_abort_msg("%g became %s", value, cell(&layout, 0, 0));
    }
}
END_TEST

START_TEST(a_long_title_keeps_its_end_in_whole_characters)
{
    struct grid_row row = {"/a/日本語/éb", "", "", .values = NULL};
    struct table_text layout = {&(struct grid){0}, 80, 8, .broken = false};
    char text[TABLE_TEXT_SIZE];

    ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
    ck_assert_str_eq(table_text_title(&layout, &row, text), "..語/éb ");
}
END_TEST

START_TEST(a_title_of_any_length_fills_its_room_and_no_more)
{
    static const char *const pieces[] = {"k8s/", "/", "web", "-5d78c9869d", "-b2k4p", "日", "-"};
    char title[256], text[TABLE_TEXT_SIZE];
    uint64_t seed = 1;

    ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
    for (int i = 0; i < 5000; i++) {
        struct table_text layout = {&(struct grid){0}, 80, 4 + i % 30, .broken = false};

        *title = '\0';
        for (uint64_t left = unit_random(&seed) % 12; left; left--)
            text_append(title, sizeof title, "%s",
                        pieces[unit_random(&seed) % ARRAY_COUNT(pieces)]);
        table_text_title(&layout, &(struct grid_row){title, "", "", .indent = i % 7}, text);
        if (table_text_width(text) != layout.title_width)
            ck_abort_msg("\"%s\" in %d became \"%s\"", title, layout.title_width, text);
    }
}
END_TEST

static int open_nothing(void *context, const struct perf_event_attr *attr, int cgroup_fd, int cpu,
                        int leader_fd)
{
    (void)context, (void)attr, (void)cgroup_fd, (void)cpu, (void)leader_fd;
    return 2000;
}

static ssize_t read_one_second(void *instructions, int fd, void *buffer, size_t size)
{
    uint64_t reading[] = {1, SECOND, SECOND, *(uint64_t *)instructions};

    (void)fd, (void)size;
    memcpy(buffer, reading, sizeof reading);
    return sizeof reading;
}

static int accept_request(void *context, int fd, unsigned long request, void *argument)
{
    (void)context, (void)fd, (void)request, (void)argument;
    return 0;
}

static void close_nothing(void *context, int fd, bool slow)
{
    (void)slow;
    (void)context, (void)fd;
}

START_TEST(a_busy_cpu_with_few_instructions_is_flagged)
{
    uint64_t instructions = 395;
    struct perf_calls calls = {open_nothing,  read_one_second, accept_request,
                               close_nothing, perf_kernel.now, NULL,
                               &instructions};
    struct pmu pmu = {.name = "cpu", .kind = PMU_CORE};
    struct machine machine = {.root = "/", .calls = &calls, .pmus = &pmu, .pmu_count = 1};
    struct unit_log log;

    unit_log_init(&log);
    cpuset_add(&pmu.cpus, sched_getcpu());
    machine.online = pmu.cpus;
    ck_assert_uint_eq(pmu_sanity_check(&machine, &pmu.cpus, &log.log), 1);
    ck_assert_contains(log.text, "counted only 395 instructions in 1000 ms");
    ck_assert_uint_eq(pmu_sanity_check(&machine, &(struct cpuset){0}, &log.log), 0);
    instructions = 300000000;
    ck_assert_uint_eq(pmu_sanity_check(&machine, &pmu.cpus, &log.log), 0);
    ck_assert_uint_eq(log.warnings, 1);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("cli");
    TCase *tests = tcase_create("cli");

    tcase_add_test(tests, rows_hold_each_series_once);
    tcase_add_test(tests, any_gauge_reads_back_to_14_digits);
    tcase_add_test(tests, a_grid_shows_rates_parts_and_time_counted);
    tcase_add_test(tests, a_culprit_is_not_taken_for_the_metric_of_its_name);
    tcase_add_test(tests, a_count_that_has_not_grown_is_not_called_uncounted);
    tcase_add_loop_test(tests, any_value_fits_its_column, FORMAT_METRIC, FORMAT_COUNTED);
    tcase_add_test(tests, a_long_title_keeps_its_end_in_whole_characters);
    tcase_add_test(tests, a_title_of_any_length_fills_its_room_and_no_more);
    tcase_add_test(tests, a_busy_cpu_with_few_instructions_is_flagged);
    suite_add_tcase(suite, tests);
    return suite;
}
