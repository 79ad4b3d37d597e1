/* From verdicts to lines of the log, gauges and notifications. */
#include "base/file.h"
#include "rig.h"

#define assert_span(span, from, to)                                                                \
    ck_assert_msg((span).start == RIG_EPOCH + (from) && (span).end == RIG_EPOCH + (to),            \
                  "from %f to %f", (span).start - RIG_EPOCH, (span).end - RIG_EPOCH)

static void suffer(size_t cgroup, enum cause_kind kind, unsigned seconds)
{
    while (seconds--) {
        rig_blame(rig_lose(cgroup, kind, 0.5), "/hog", 0.5, "xz");
        rig_pass(1);
    }
}

START_TEST(a_calm_host_writes_once_a_minute)
{
    rig_pass(3601);
    ck_assert_uint_eq(rig.writes, 61);
    ck_assert_uint_eq(rig_log()->count, 0);
    ck_assert_uint_eq(rig.log.watched.count, 1);
    assert_span(rig.log.watched.items[0], 0, 3601);
}

START_TEST(only_a_long_gap_ends_an_incident)
{
    rig_pass(5);
    suffer(1, CAUSE_NEIGHBOUR, 2);
    rig_pass(INCIDENT_GAP - 1);
    suffer(1, CAUSE_NEIGHBOUR, 1);
    rig_pass(INCIDENT_GAP);
    suffer(1, CAUSE_NEIGHBOUR, 1);

    const struct logged_incident *found = rig_log()->incidents;
    ck_assert_uint_eq(rig.log.count, 2);
    assert_span(found[0], 5, 17);
    assert_span(found[1], 27, 28);
    ck_assert(found[0].seconds == 1.5 && !found[0].is_open && found[1].is_open);
}

START_TEST(each_cgroup_and_cause_is_an_incident_unless_the_judge_says_not)
{
    rig_lose(1, CAUSE_QUOTA, 1);
    rig_lose(1, CAUSE_STEAL, 1);
    rig_lose(2, CAUSE_QUOTA, 1);
    rig_lose(3, CAUSE_THREADS, 1)->is_incident = false;
    rig_pass(1);
    ck_assert_uint_eq(rig_log()->count, 3);
    ck_assert_ptr_null(strstr(rig.text, "threads"));
}

START_TEST(an_open_incident_is_never_far_behind)
{
    for (int second = 1; second <= 600; second++) {
        suffer(1, CAUSE_QUOTA, 1);

        double logged = rig_log()->incidents[0].end - RIG_EPOCH;
        ck_assert(2 * logged > second && second - logged < INCIDENT_LOG_PERIOD);
    }
    ck_assert_uint_lt(rig.writes, 20);
    ck_assert_int_eq(tracker_flush(&rig.tracker, rig.lines), 0);
    assert_span(rig_log()->incidents[0], 0, 600);
    assert_span(rig.log.watched.items[0], 0, 600);
}

START_TEST(the_heaviest_culprit_leads_among_many_that_pass)
{
    char names[3][32];
    struct cause whole;

    for (int second = 0; second < 300; second++) {
        struct cause *cause = rig_lose(1, CAUSE_NEIGHBOUR, 1);

        for (int i = 0; i < 3; i++) {
            snprintf(names[i], sizeof names[i], "/job%d-%d", second, i);
            rig_blame(cause, names[i], 0.3, NULL);
        }
        if (second >= 100)
            rig_blame(cause, "/steady", 0.1, second % 10 ? "xz" : names[0]);
        rig_pass(1);
    }
    incident_cause(rig.tracker.incidents, &whole);
    ck_assert_str_eq(whole.culprits[0].name, "/steady");
    ck_assert_double_eq_tol(whole.culprits[0].seconds, 20, 1e-6);
    ck_assert_str_eq(whole.culprits[0].processes[0].name, "xz");
    ck_assert_double_eq(whole.seconds, 300);
}

START_TEST(a_step_of_the_clock_or_a_lost_frame_is_not_claimed_as_watched)
{
    rig_pass(30);
    rig.wall_offset += 1000 * SECOND;
    rig_pass(30);
    rig.now += 5 * SECOND;
    rig_pass(10);
    rig.wall_offset -= 2000 * SECOND;
    suffer(1, CAUSE_QUOTA, 1);

    const struct logged_span *watched = rig_log()->watched.items;
    ck_assert_uint_eq(rig.log.watched.count, 4);
    assert_span(watched[0], -925, -924);
    assert_span(watched[1], 0, 30);
    assert_span(watched[2], 1030, 1060);
    assert_span(watched[3], 1065, 1075);
    assert_span(rig.log.incidents[0], -925, -924);
}

/* The sample never changes. If keys are added, compare with a newer one. */
START_TEST(the_lines_are_those_of_the_sample_of_version_1)
{
    AUTO_FREE char *sample = NULL;
    struct cause *cause;

    rig_identify(1, (struct identity){.kind = KIND_DOCKER,
                                      .path = "/docker/3f2a9c1d5e7b40aa",
                                      .container = "postgres"});
    rig_identify(2, (struct identity){KIND_POD, "/kubepods/pod1/c1", NULL, "shop", "web",
                                      "web-5d78c9869d-b2k4p", .container = "app"});
    rig_identify(3, (struct identity){.path = "/system.slice/caf\xc3\xa9\\x2d\"1\"\x1b.service"});
    rig_pass(10);
    for (int second = 0; second < 3; second++) {
        rig_blame(cause = rig_lose(1, CAUSE_DISK_NEIGHBOUR, 0.92), "/backup.service", 0.9,
                  "restic");
        cause->culprits[0].series = "backup_service";
        snprintf(cause->device, sizeof cause->device, "nvme0n1");
        rig_pass(1);
    }
    rig_pass(100);
    cause = rig_lose(2, CAUSE_MEMORY_LIMIT, 0.4);
    cause->limit = (struct cause_limit){"/kubepods/pod1", "pod/shop/web-5d78c9869d-b2k4p",
                                        256 << 20, UNIT_BYTES};
    cause->kills = 1;
    rig_lose(4, CAUSE_LOW_WEIGHT, 0.8)->setting = "cpu.idle";
    rig_pass(20);
    rig.now += 600 * SECOND;
    snprintf(rig_lose(3, CAUSE_KERNEL, 1)->function, DETAIL_NAME_SIZE, "fuse_simple_request");
    rig_pass(1);
    ck_assert_int_eq(file_read(TESTS_DIR "/cli/samples/incidents-1.jsonl", 1 << 20, &sample, NULL),
                     0);
    /* Its first line is a "thinned" one. */
    ck_assert_msg(strcmp(rig.text, strchr(sample, '\n') + 1) == 0, "%.4000s", rig.text);
}

START_TEST(whatever_is_in_a_pod_is_logged_with_its_workload)
{
    struct identity fields = {KIND_POD, .namespace = "shop", .workload = "web", .pod = "web-1"};

    rig_identify(0, fields);
    fields.kind = KIND_K8S;
    fields.container = "app";
    rig_identify(1, fields);
    rig.nodes[1].parent = rig.nodes[2].parent = rig.nodes[3].pod = &rig.nodes[0];
    for (size_t cgroup = 0; cgroup <= 4; cgroup++)
        rig_lose(cgroup, CAUSE_QUOTA, 1);
    rig_pass(1);

    const struct incident_log *log = rig_log();
    ck_assert_uint_eq(log->count, 5);
    for (size_t i = 0; i < 4; i++)
        ck_assert_contains(log->incidents[i].line, "\"workload\":\"workload/shop/web\","
                                                   "\"workload_series\":\"workload__shop__web\"");
    ck_assert_ptr_null(log->incidents[4].workload);
}

static const char *report_gauges(void)
{
    static char text[256];
    struct report report = {0};

    ck_assert_int_eq(gauges_report(&rig.gauges, &report), 0);
    *text = '\0';
    for (size_t i = 0; i < report.row_count; i++)
        text_append(text, sizeof text, "%s %s %g;", report.rows[i].title, report.samples[i].name,
                    report.samples[i].gauge);
    report_clear(&report);
    return text;
}

START_TEST(a_gauge_is_the_mean_of_its_interval_and_ends_with_one_zero)
{
    rig_pass(10);
    ck_assert_str_eq(report_gauges(), "");
    suffer(1, CAUSE_QUOTA, 2);
    rig_pass(8);
    ck_assert_str_eq(report_gauges(), "/c1 quota 0.1;");
    ck_assert_str_eq(report_gauges(), "/c1 quota 0.1;");
    rig_pass(10);
    ck_assert_str_eq(report_gauges(), "/c1 quota 0;");
    rig_pass(10);
    ck_assert_str_eq(report_gauges(), "");
}

START_TEST(a_gauge_is_for_the_narrowest_series_and_the_workload)
{
    struct identity fields = {KIND_POD, .namespace = "shop", .workload = "web", .pod = "web-1"};
    struct frame_node *root = &rig.nodes[0], *pod = &rig.nodes[1];
    bool pod_is_sent = _i & 1, workload_is_selected = _i & 2;

    rig_identify(1, fields);
    fields.kind = KIND_K8S;
    fields.container = "app";
    rig_identify(2, fields);
    fields.container = "log";
    rig_identify(3, fields);
    rig_identify(4, (struct identity){KIND_WORKLOAD, .namespace = "shop", .workload = "web"});
    rig.nodes[2].parent = rig.nodes[3].parent = pod;
    rig.nodes[5].parent = pod->parent = root;
    rig.nodes[3].who.is_sent = rig.nodes[5].who.is_sent = false;
    pod->sums[0] = workload_is_selected ? &rig.nodes[4] : NULL;
    pod->who.is_sent = pod_is_sent;
    rig_lose(5, CAUSE_QUOTA, 1);
    rig_lose(2, CAUSE_QUOTA, 0.5);
    rig_lose(3, CAUSE_QUOTA, 0.25);
    rig_pass(1);

    const char *rest = text_after(
        report_gauges(), "/c0 quota 1;k8s/shop/web-1/app quota 0.5;workload/shop/web quota 0.75;");
    ck_assert_pstr_eq(rest, pod_is_sent ? "pod/shop/web-1 quota 0.25;" : "");
}

START_TEST(a_warning_comes_after_its_time_and_an_okay_at_the_end)
{
    suffer(2, CAUSE_QUOTA, 4);
    suffer(3, CAUSE_LOW_WEIGHT, 20);
    suffer(1, CAUSE_NEIGHBOUR, 4);
    ck_assert_uint_eq(rig.news_count, 0);
    suffer(1, CAUSE_NEIGHBOUR, 96);
    rig_pass(100);
    ck_assert_uint_eq(rig.news_count, 2);
    ck_assert(!rig.news[0].is_over && rig.news[1].is_over);
    ck_assert_str_eq(rig.news[1].series, "c1");
    ck_assert_contains(rig.news[0].message, "/c1 lost 2.5 s in 5 s to a neighbour");
    ck_assert_contains(rig.news[0].message, "behind /hog (xz, pid 42)");
    ck_assert_contains(rig.news[1].message, "Over: /c1 lost 50 s in 100 s");
}

START_TEST(a_storm_is_a_handful_and_hides_nothing_later)
{
    for (int second = 0; second < 300; second++) {
        for (int victim = 0; victim < 100 && victim <= 20 * second; victim++)
            rig_blame(rig_lose(victim, CAUSE_NEIGHBOUR, 0.5 + victim / 1000.0), "/hog", 0.5, NULL);
        if (second >= 200)
            rig_lose(200, CAUSE_NEIGHBOUR, 0.2);
        rig_pass(1);
    }
    ck_assert_uint_eq(rig.news_count, 5);
    ck_assert_str_eq(rig.news[1].series, "c20");
    ck_assert_str_eq(rig.news[3].series, "");
    ck_assert_contains(rig.news[3].message, "18 more");
    ck_assert_str_eq(rig.news[4].series, "c200");
    if (_i)
        announcer_run(&rig.announcer, &rig.tracker, true);
    else
        rig_pass(100);
    ck_assert_uint_eq(rig.news_count, 10);
    for (size_t i = 5; i < 10; i++)
        ck_assert(rig.news[i].is_over);
}

START_TEST(flapping_is_at_most_two_warnings_a_minute_and_each_gets_its_okay)
{
    uint64_t seed = 1;
    unsigned open[RIG_CGROUPS + 1] = {0}, warnings = 0;

    rig.announcer.after = 0;
    for (int second = 0; second < 3600; second++) {
        if (unit_random(&seed) % 8 == 0)
            rig_lose(unit_random(&seed) % RIG_CGROUPS, CAUSE_QUOTA, 0.5);
        rig_pass(1);
    }
    rig_pass(INCIDENT_GAP);
    for (const struct announcement *news = rig.news; news < rig.news + rig.news_count; news++) {
        unsigned *state = &open[*news->series ? strtol(news->series + 1, NULL, 10) : RIG_CGROUPS];

        ck_assert_uint_eq(*state, news->is_over);
        warnings += *state = !news->is_over;
    }
    ck_assert_uint_eq(2 * (size_t)warnings, rig.news_count);
    ck_assert(warnings > 60 && warnings <= 123);
}

START_TEST(long_names_leave_room_for_the_cause_and_the_culprit)
{
    char victim[1024] = "/", culprit[1024] = "/";

    for (int i = 0; i < 300; i++) {
        text_append(victim, sizeof victim, i < 299 ? "\xc3\xa9" : "\nvictim");
        text_append(culprit, sizeof culprit, i < 299 ? "x" : "hog");
    }
    rig_identify(1, (struct identity){.path = victim});
    rig.announcer.after = 0;

    struct cause *cause = rig_lose(1, CAUSE_QUOTA, 1);
    cause->limit = (struct cause_limit){culprit, culprit, 2, UNIT_CPUS};
    rig_blame(cause, culprit, 1, "xz");
    rig_pass(1);
    ck_assert_contains(rig.news[0].message, "?victim lost 1 s in 1 s to the CPU quota of 2 CPUs");
    ck_assert_contains(rig.news[0].message, "xxhog");
}

TCase *tracker_cases(void)
{
    TCase *cases = rig_case("tracker");

    tcase_add_test(cases, a_calm_host_writes_once_a_minute);
    tcase_add_test(cases, only_a_long_gap_ends_an_incident);
    tcase_add_test(cases, each_cgroup_and_cause_is_an_incident_unless_the_judge_says_not);
    tcase_add_test(cases, an_open_incident_is_never_far_behind);
    tcase_add_test(cases, the_heaviest_culprit_leads_among_many_that_pass);
    tcase_add_test(cases, a_step_of_the_clock_or_a_lost_frame_is_not_claimed_as_watched);
    tcase_add_test(cases, the_lines_are_those_of_the_sample_of_version_1);
    tcase_add_test(cases, whatever_is_in_a_pod_is_logged_with_its_workload);
    tcase_add_test(cases, a_gauge_is_the_mean_of_its_interval_and_ends_with_one_zero);
    tcase_add_loop_test(cases, a_gauge_is_for_the_narrowest_series_and_the_workload, 0, 4);
    tcase_add_test(cases, a_warning_comes_after_its_time_and_an_okay_at_the_end);
    tcase_add_loop_test(cases, a_storm_is_a_handful_and_hides_nothing_later, 0, 2);
    tcase_add_test(cases, flapping_is_at_most_two_warnings_a_minute_and_each_gets_its_okay);
    tcase_add_test(cases, long_names_leave_room_for_the_cause_and_the_culprit);
    return cases;
}
