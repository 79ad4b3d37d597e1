#include "host.h"

#include <limits.h>
#include <stdio.h>

static const char *const selections[][3] = {
    {"", "", "a a__b a__b__c a__b__c__d a__web b b__web root"},
    {"/", "", "root"},
    {"/*", "", "a b root"},
    {"/*/web", "", "a__web b__web root"},
    {"/a/**", "", "a a__b a__b__c a__b__c__d a__web root"},
    {"//a/b/ /b", "", "a__b b root"},
    {"/**/web /**/c/**", "", "a__b__c a__b__c__d a__web b__web root"},
    {"/**/**/b", "", "a__b b root"},
    {"/[b-z]/?eb", "", "b__web root"},
    {"*__web", "", "a__web b__web root"},
    {"", "/a/**", "b b__web root"},
    {"/a/*", "*web", "a__b root"},
    {"/b", "/", "b"},
    {"/b", "root", "b"},
    {"/b", "/**", ""},
};

START_TEST(patterns_select_by_path_and_by_name)
{
    host_make("/a/web /b/web /a/b/c/d");
    host_patterns(&host.options.cgroups, selections[_i][0]);
    host_patterns(&host.options.ignore_cgroups, selections[_i][1]);
    host_start();
    ck_assert_series(selections[_i][2]);
    ck_assert_uint_eq(host.dropped, 0);
    ck_assert_str_eq(host.log.text, "");
}
END_TEST

#define MINOR                                                                                      \
    "/s/boot.mount /s/dbus.socket /s/dev-dm\\x2d1.swap /s/session-3.scope /s/sshd@7.service "      \
    "/s/ftp@12-10.0.0.1:21-10.0.0.2:4711.service /s/coredump@0-812-0.service /s/lxc.monitor.a "    \
    "/s/crio-conmon-" ID_A ".scope /s/libpod-conmon-" ID_A ".scope /s/session-3.scope/child"

START_TEST(a_double_star_passes_over_what_only_adds_series)
{
    host_make(MINOR " /s/user@1000.service /s/postgresql@15-main.service /s/lxc.payload.a/init");
    host_start();
    ck_assert_series("lxc__a root s s__postgresql@15-main_service s__user@1000_service");
}
END_TEST

START_TEST(what_is_passed_over_can_be_asked_for_and_ignored)
{
    host_make(MINOR " /t/a.mount /s/lxc.payload.a/init/x.socket");
    host_patterns(&host.options.cgroups, "/**/*.mount /**/*.socket /s/lxc.payload.a/* /s/*\\x2d*");
    host_patterns(&host.options.ignore_cgroups, "/t/** *swap*");
    host_start();
    ck_assert_uint_eq(cgroup_tree_census(host.tree).named, 4);
    ck_assert_contains(host_series(), "root s__boot_mount s__dbus_socket s__lxc_payload_a-");
    ck_assert(!cgroup_tree_has_unmatched(host.tree));
}
END_TEST

START_TEST(patterns_that_match_nothing_are_known)
{
    host_make("/a.service");
    host_patterns(&host.options.cgroups,
                  "/** b.service a.service /a* /sys/fs/cgroup/a.service a_*");
    host_start();
    ck_assert(cgroup_tree_has_unmatched(host.tree));
    for (size_t i = 0; i < host.tree->selected.count; i++)
        ck_assert_int_eq(host.tree->selected.items[i].matched, i != 1 && i != 4);
    ck_assert_contains(host.log.text, "leave that part out");
}
END_TEST

START_TEST(empty_and_endless_patterns_are_refused)
{
    char pattern[256] = "", *end = pattern;
    struct error error;

    for (int i = 0; i < 64 * _i; i++)
        end = stpcpy(end, "/**");
    strings_add(&host.options.ignore_cgroups, pattern);
    ck_assert_int_eq(cgroup_tree_new(&host.tree, &host.options, &(struct cgroup_listener){0},
                                     &host.log.log, &error),
                     -EINVAL);
    ck_assert_contains(error.message, _i ? "more than 63" : "IgnoreCgroup: the pattern is empty");
}
END_TEST

START_TEST(a_title_is_plain_text)
{
    host_make("/a\033[2J\377");
    host_start();
    *strchr(host_series(), ' ') = '\0';
    ck_assert_str_eq(host_cgroup(host.text)->identity->title, "/a?[2J?");
}
END_TEST

START_TEST(a_young_cgroup_is_counted_but_waits_for_its_series)
{
    host.options.min_age = 30;
    host_start();
    host_announce("/stays");
    uint64_t brief = host_announce("/brief")->id;
    ck_assert_uint_eq(host.wanted, 3);
    host_wait(29);
    ck_assert_series("root");
    cgroup_tree_remove(host.tree, brief, host.now);
    host_wait(1);
    ck_assert_series("root stays");
}
END_TEST

START_TEST(at_start_the_folders_tell_the_age)
{
    host.options.min_age = 100;
    host_make("/old /young /unknown");
    host_set_age("/old", 5000);
    host_set_age("/young", 50);
    host_set_age("/unknown", -60);
    host_start();
    ck_assert_series("old root unknown");
    host_wait(60);
    ck_assert_series("old root unknown young");
}
END_TEST

START_TEST(past_the_cap_shallow_and_existing_cgroups_win)
{
    host.options.max_cgroups = 4;
    host_make("/a/1/x /a/2 /z");
    host_start();
    ck_assert_series("a a__1 root z");
    host_announce("/new");
    host_wait(1);
    ck_assert_series("a a__1 root z");
    ck_assert_uint_eq(cgroup_tree_census(host.tree).skipped, 3);

    cgroup_tree_remove(host.tree, host_id("/z"), host.now);
    host_wait(1);
    ck_assert_series("a a__1 a__2 root");
    ck_assert_uint_eq(cgroup_tree_census(host.tree).skipped, 2);
    ck_assert_uint_eq(host.log.warnings, 1);
    ck_assert_contains(host.log.text, "MaxCgroups");
}
END_TEST

START_TEST(a_refused_cgroup_is_offered_again_only_when_one_goes)
{
    host_make("/a");
    host_start();
    host.wanted_result = -EMFILE;
    host_announce("/b");
    host.wanted_result = 0;
    host_wait(1);
    ck_assert_series("a root");
    ck_assert_uint_eq(cgroup_tree_census(host.tree).skipped, 1);
    cgroup_tree_remove(host.tree, host_id("/a"), host.now);
    host_wait(1);
    ck_assert_series("b root");
}
END_TEST

START_TEST(a_newcomer_does_not_take_what_a_refused_cgroup_waits_for)
{
    host_make("/job0");
    host_start();
    host.wanted_result = -EMFILE;
    host_announce("/service");
    cgroup_tree_remove(host.tree, host_id("/job0"), host.now);
    host.wanted_result = 0;
    unsigned wanted = host.wanted;
    host_announce("/job1");
    ck_assert_uint_eq(host.wanted, wanted);
    host_wait(1);
    ck_assert_series("job1 root service");
}
END_TEST

START_TEST(a_listener_that_was_out_of_memory_is_asked_again)
{
    *(_i ? &host.wanted_result : &host.named_result) = -ENOMEM;
    host_make("/a");
    host_start();
    ck_assert_series("root");
    host.wanted_result = host.named_result = 0;
    host_wait(1);
    ck_assert_series("a root");
}
END_TEST

START_TEST(cgroups_that_are_out_of_reach_count_as_skipped_if_they_may_be_selected)
{
    static const char *const patterns[] = {"/**", "docker__*", "/other"};
    char component[NAME_MAX + 1];
    uint64_t top = UINT64_C(1) << 60, id = top;

    host_patterns(&host.options.cgroups, patterns[_i]);
    host_start();
    memset(component, 'x', NAME_MAX);
    component[NAME_MAX] = '\0';
    while (cgroup_tree_add(host.tree, id, id == top ? host_id("/") : id - 1, component, host.now))
        id++;
    host_wait(1);
    ck_assert_uint_eq(cgroup_tree_census(host.tree).skipped, _i < 2);
    cgroup_tree_remove(host.tree, top, host.now);
    ck_assert_uint_eq(cgroup_tree_census(host.tree).skipped, 0);
}
END_TEST

TCase *selection_tests(void)
{
    TCase *tests = host_case("selection");

    tcase_add_loop_test(tests, patterns_select_by_path_and_by_name, 0, ARRAY_COUNT(selections));
    tcase_add_test(tests, a_double_star_passes_over_what_only_adds_series);
    tcase_add_test(tests, what_is_passed_over_can_be_asked_for_and_ignored);
    tcase_add_test(tests, patterns_that_match_nothing_are_known);
    tcase_add_loop_test(tests, empty_and_endless_patterns_are_refused, 0, 2);
    tcase_add_test(tests, a_title_is_plain_text);
    tcase_add_test(tests, a_young_cgroup_is_counted_but_waits_for_its_series);
    tcase_add_test(tests, at_start_the_folders_tell_the_age);
    tcase_add_test(tests, past_the_cap_shallow_and_existing_cgroups_win);
    tcase_add_test(tests, a_refused_cgroup_is_offered_again_only_when_one_goes);
    tcase_add_test(tests, a_newcomer_does_not_take_what_a_refused_cgroup_waits_for);
    tcase_add_loop_test(tests, a_listener_that_was_out_of_memory_is_asked_again, 0, 2);
    tcase_add_loop_test(
        tests, cgroups_that_are_out_of_reach_count_as_skipped_if_they_may_be_selected, 0, 3);
    return tests;
}
