#include "../judge/scene.h"
#include "base/clock.h"
#include "cli/output/hierarchy.h"
#include "cli/why/names.h"
#include "cli/why/words.h"

#include <math.h>
#include <stdlib.h>

#define MOST_ROWS 16

static char text[8192];

static const char *answer(const struct frame *frame, const char *path, const double *counts)
{
    struct why_subject subject = {frame, scene_node(path), .own_only = false};
    FILE *stream = fmemopen(text, sizeof text, "w");
    struct verdict verdict;

    if (counts)
        memcpy(subject.counts, counts, sizeof subject.counts);
    ck_assert_int_eq(judge_node(&verdict, frame, subject.node, false, scene_facts), 0);
    why_write_answer(stream, path, &subject, &verdict);
    verdict_clear(&verdict);
    fclose(stream);
    return text;
}

#define UNSEEN "  a wait for a socket or for an application's lock looks like idling here\n"

static const char *const accounts[][2] = {
    {"/a run=1.21 cpu>/b=2.41 cpu>/=0.04 throttled=1.38 quota=2 self=0.11 wait=0.05 process:db=1",
     "/a lost 2.45 s in 10.00 s to a neighbour on its CPUs\n"
     "  it lost 1.38 s in 10.00 s to its CPU quota of 2 CPUs\n"
     "  waited for a CPU                        3.99 s   77 %\n"
     "    behind /b                             2.41 s\n"
     "    for its CPU quota of 2 CPUs           1.38 s\n"
     "    behind its own threads (db, pid 7)    0.11 s\n"
     "    cause unknown                        50.0 ms\n"
     "    behind the host's tasks              40.0 ms\n"
     "  ran                                     1.21 s   23 %\n"},
    {"/a run=0.1 disk=9 requests=1 disk>/b=0.9 device:vda=1 disk:fsync=1; /b writer:restic=1",
     "/a lost 8.10 s in 10.00 s to a neighbour's disk IO on vda\n"
     "  stalled on disk vda, in fsync    9.00 s   99 %\n"
     "    behind /b (restic, pid 7)      8.10 s\n"
     "  ran                              0.10 s    1 %\n"},
    {"/a run=2 reclaim=1 self=2 disk=6 limit=1024 used=1024 hits=1 reread=9",
     "/a lost 8.00 s in 10.00 s to its memory limit of 1 KiB\n"
     "  stalled on disk                                6.00 s   60 %\n"
     "    reading again what it had no memory to keep    6.00 s\n"},
    {"/a lock=5", "/a lost 5.00 s in 10.00 s to a stall in the kernel\n"
                  "  stalled in the kernel    5.00 s  100 %\n"
                  "    for a lock             5.00 s\n"},
    {"/a run=10 steal=4 included=4", "/a lost 4.00 s in 10.00 s to the hypervisor\n"
                                     "  ran                              6.00 s   60 %\n"
                                     "  was stopped by the hypervisor    4.00 s   40 %\n"},
    {"/a", "/a did not run in 10.00 s\n  nothing stands out\n" UNSEEN},
    {"/a run=9", "/a ran 9.00 s in 10.00 s\n  nothing stands out\n" UNSEEN},
    {"/a run=1 wait=9", "/a waited 9.00 s for a CPU, for a cause that was not measured\n"
                        "  waited for a CPU    9.00 s   90 %\n"
                        "    cause unknown     9.00 s\n"
                        "  ran                 1.00 s   10 %\n" UNSEEN},
};

static void squeeze(char *spaced)
{
    for (char *at = spaced; (at = strstr(at, "   "));)
        if (at[-1] == '\n')
            at += 4;
        else
            memmove(at, at + 1, strlen(at));
}

START_TEST(an_answer_has_its_causes_and_then_how_the_time_went)
{
    AUTO_FREE char *wanted = strdup(accounts[_i][1]);

    answer(scene_make(accounts[_i][0]), "/a", NULL);
    if (_i) {
        squeeze(wanted);
        squeeze(text);
    }
    ck_assert_msg(text_after(text, wanted), "%s", text);
}
END_TEST

static const struct {
    const char *scene;
    double counts[WHY_COUNTS];
    const char *start;
    bool stands_out;
} cases[] = {
    {"/a run=9",
     {[WHY_FAULTS] = 12345670},
     " took 1,234,567 page faults a second: it keeps touching new memory\n  ran ",
     true},
    {"/a run=320", {[WHY_FAULTS] = 200000}, " ran 320.00 s", false},
    {"/a", {[WHY_MAJOR_FAULTS] = 3000}, " took 300 major page faults a second", true},
    {"/a run=9",
     {[WHY_CYCLES] = 1e9, [WHY_INSTRUCTIONS] = 3e8, [WHY_CACHE_MISSES] = 9e6},
     " did only 0.30 instructions a cycle: the CPU mostly stalls\n"
     "  it missed the cache 30 times in 1,000 instructions",
     true},
    {"/a run=0.09", {[WHY_CYCLES] = 1e7, [WHY_INSTRUCTIONS] = 3e6}, " ran 90.0 ms", false},
    {"/a run=9", {[WHY_CYCLES] = 1e9}, " ran 9.00 s", false},
    {"/a run=0.5 waking=0.5", {0}, " ran 0.50 s", false},
};

START_TEST(the_first_line_has_what_stands_out)
{
    answer(scene_make(cases[_i].scene), "/a", cases[_i].counts);
    ck_assert_msg(text_after(text + strlen("/a"), cases[_i].start), "%s", text);
    ck_assert(!strstr(text, "nothing stands out") == cases[_i].stands_out);
}
END_TEST

START_TEST(the_start_of_a_short_command_is_no_finding)
{
    static const double counts[WHY_COUNTS] = {
        [WHY_FAULTS] = 51, [WHY_MAJOR_FAULTS] = 1, [WHY_CYCLES] = 3e6, [WHY_INSTRUCTIONS] = 1e6};
    struct frame *frame = scene_make("/a run=0.0015");

    frame->end = frame->start + 2 * MILLISECOND;
    ck_assert_contains(answer(frame, "/a", counts), "nothing stands out");
}
END_TEST

START_TEST(what_was_not_measured_is_not_called_calm)
{
    struct frame *frame = scene_make("/a run=5");

    frame->gaps = 1 << GAP_SCHED_EXT;
    ck_assert_contains(answer(frame, "/a", NULL), "nothing stands out in what could be measured");
    frame->measured = frame->gaps = 0;
    ck_assert_contains(answer(frame, "/a", NULL), "ran for a time that was not measured");
}
END_TEST

START_TEST(no_answer_prints_what_is_not_a_number)
{
    static const char *const keys[] = {"run",      "wait",    "self",    "throttled",
                                       "cpu>/b",   "disk",    "stall",   "memory",
                                       "requests", "disk>/b", "reclaim", "irq"};
    uint64_t seed = 1;

    for (int i = 0; i < 2000; i++) {
        char scene[512] = "/a";
        double counts[WHY_COUNTS];

        for (size_t key = 0; key < ARRAY_COUNT(keys); key++)
            if (unit_random(&seed) % 2)
                text_append(scene, sizeof scene, " %s=%g", keys[key],
                            ldexp(1, 12 - (int)(unit_random(&seed) % 45)));
        for (int count = 0; count < WHY_COUNTS; count++) {
            uint64_t draw = unit_random(&seed);

            counts[count] = draw % 5 == 0 ? NAN : (double)(draw >> 1 >> draw % 64 >> i % 40);
        }
        answer(scene_make(scene), "/a", counts);
        if (strstr(text, "nan") || strstr(text, "inf") || strchr(text, '-'))
            ck_abort_msg("%s", text);
    }
}
END_TEST

START_TEST(those_that_yield_share_a_line_and_are_not_told_of_elsewhere)
{
    const struct frame *frame =
        scene_make("/jobs idle=1; /jobs/1 cpu>/a=9; /other idle=1 cpu>/a=8; /jobs/2 cpu>/a=7;"
                   "/a run=1 throttled=2 quota=1; /b self=9");
    FILE *stream = fmemopen(text, sizeof text, "w");
    struct verdicts host = {0};

    ck_assert_int_eq(judge_host(&host, frame, scene_facts, false), 0);
    why_write_yielders(
        stream, (const struct verdict *[]){host.items + 2, host.items + 3, host.items + 4}, 3);
    why_write_elsewhere(stream, frame, &host, scene_node("/b"));
    why_write_elsewhere(stream, frame, &host, scene_node("/a"));
    fclose(stream);
    ck_assert_str_eq(text, "/other lost 8.00 s to being set to yield (cpu.idle)\n"
                           "2 cgroups in /jobs lost 16.00 s to being set to yield (cpu.idle)\n"
                           "\nElsewhere on the host:\n"
                           "  /a lost 2 s in 10 s to its CPU quota of 1 CPU\n");
    verdicts_clear(&host);
}
END_TEST

#define REDIS "/system.slice/docker-0123456789abcdef.scope"

static const char *const host_paths[] = {(REDIS "/init.scope"),
                                         "/",
                                         "/system.slice",
                                         "/system.slice/hog.service",
                                         REDIS,
                                         "/user.slice/user@1.service",
                                         "/user.slice/user@1.service/app.slice/a.service",
                                         "/system.slice-x/redis"};

/* Each row has only its page faults, which are those of the root's tasks and of two leaves. */
static const struct why_watch *stage_host(uint64_t roots_faults)
{
    static const uint64_t faults[] = {2e5, 5e5, 5e5, 3e5, 2e5, 0, 0, 0};
    static const struct frame_node *nodes[MOST_ROWS];
    static const struct report_row *rows_of_nodes[MOST_ROWS];
    static struct report_row rows[MOST_ROWS];
    static struct sample samples[MOST_ROWS];
    static struct report report = {.rows = rows, .samples = samples};
    static struct why_watch watch = {.report = &report, .rows = rows_of_nodes, .nodes = nodes};

    watch.sum = scene_make(REDIS " container=redis;" REDIS "/init.scope; /system.slice/hog.service;"
                                 "/user.slice/user@1.service/app.slice/a.service cpu>/=5;"
                                 "/system.slice-x/redis idle=1 cpu>/=9");
    for (size_t i = 0; i < ARRAY_COUNT(host_paths); i++) {
        nodes[i] = scene_node(host_paths[i]);
        rows[i] = (struct report_row){.first = i, .count = 1, .identity = nodes[i]->who.identity};
        samples[i] = (struct sample){"page-faults", .growth = faults[i] + (i == 1) * roots_faults};
        rows_of_nodes[nodes[i]->index] = &rows[i];
    }
    report.row_count = ARRAY_COUNT(host_paths) + 1;
    ck_assert_int_eq(judge_host(&watch.host, watch.sum, scene_facts, false), 0);
    return &watch;
}

START_TEST(leaves_are_containers_services_and_childless_cgroups)
{
    const struct report *report = stage_host(0)->report;
    struct hierarchy_node *nodes = hierarchy_make(report);
    char leaves[MOST_ROWS] = "", depths[MOST_ROWS] = "";

    for (size_t i = 0; i < report->row_count; i++) {
        leaves[i] = nodes[i].leaf ? 'L' : '.';
        depths[i] = (char)('0' + nodes[i].depth);
    }
    ck_assert_str_eq(leaves, "...LL.LL.");
    ck_assert_str_eq(depths, "301221210");
    free(nodes);
}
END_TEST

START_TEST(causes_come_first_then_findings_of_leaves_and_of_parents_and_then_yielders)
{
    struct why_list list = {0};

    ck_assert_int_eq(why_list_worst(&list, stage_host(_i ? 900000 : 0), false), 0);
    *text = '\0';
    for (size_t i = 0; i < list.count; i++)
        text_append(text, sizeof text, "%s ",
                    strrchr(list.items[i].node->who.identity->title, '/'));
    ck_assert_str_eq(text, _i ? "/a.service /hog.service /redis / /redis "
                              : "/a.service /hog.service /redis /redis ");
    free(list.items);
}
END_TEST

static const char *called(const char *given)
{
    const struct frame *frame = stage_host(0)->sum;
    AUTO_STRINGS struct strings patterns = {0};
    AUTO_FREE char *copy = strdup(given);
    struct why_name name = why_name_read(copy, "/");
    bool marks[MOST_ROWS] = {0};
    static struct error error;

    ck_assert_int_eq(why_name_select(&name, &patterns), 0);
    int result = why_name_find(&name, frame, marks, &error);
    free(name.path);
    *text = '\0';
    for (size_t i = 0; i < frame->node_count; i++)
        if (marks[i])
            text_append(text, sizeof text, "%s%s", *text ? " " : "",
                        frame->nodes[i]->who.identity->title);
    return result < 0 ? error.message : text;
}

START_TEST(a_cgroup_answers_to_each_of_its_names)
{
    static const char *const names[][2] = {
        {"docker/redis", "docker/redis"},
        {"docker__redis", "docker/redis"},
        {REDIS "//", "docker/redis"},
        {"0123456789ab", "docker/redis"},
        {"root", "/"},
        {"/system.slice/*", "docker/redis /system.slice/hog.service"},
        {"redis", "docker/redis /system.slice-x/redis"},
    };

    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        ck_assert_str_eq(called(names[i][0]), names[i][1]);
    ck_assert_contains(called(""), "no cgroup");
    ck_assert_contains(called("3456789abc"), "no cgroup");
    ck_assert_contains(called("docker/redsi"), "did you mean \"docker/redis\"");
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("why");
    TCase *tests = tcase_create("why");

    tcase_add_loop_test(tests, an_answer_has_its_causes_and_then_how_the_time_went, 0,
                        ARRAY_COUNT(accounts));
    tcase_add_test(tests, the_start_of_a_short_command_is_no_finding);
    tcase_add_test(tests, what_was_not_measured_is_not_called_calm);
    tcase_add_test(tests, those_that_yield_share_a_line_and_are_not_told_of_elsewhere);
    tcase_add_loop_test(tests, the_first_line_has_what_stands_out, 0, ARRAY_COUNT(cases));
    tcase_add_test(tests, no_answer_prints_what_is_not_a_number);
    tcase_add_test(tests, leaves_are_containers_services_and_childless_cgroups);
    tcase_add_loop_test(
        tests, causes_come_first_then_findings_of_leaves_and_of_parents_and_then_yielders, 0, 2);
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, a_cgroup_answers_to_each_of_its_names);
    suite_add_tcase(suite, tests);
    return suite;
}
