#include "suite.h"

static const char *const good_lists[][2] = {
    {"a", "a"},
    {"a,{b,c},d", "a|b c|d"},
    {" a , { b , c } ", "a|b c"},
    {"cpu/event=1,umask=2/u,cycles", "cpu/event=1,umask=2/u|cycles"},
    {"{cpu/event=1,umask=2/,msr/tsc/}", "cpu/event=1,umask=2/ msr/tsc/"},
    {"cpu/event=1,name='a,b/{c}'/,d", "cpu/event=1,name='a,b/{c}'/|d"},
    {"uncore_imc/cas_count_read,uncore_imc/cas_count_write",
     "uncore_imc/cas_count_read|uncore_imc/cas_count_write"},
    {"uncore_imc/cas_count_read,msr/tsc/", "uncore_imc/cas_count_read|msr/tsc/"},
    {"uprobe:/bin/sh:main,msr/tsc/", "uprobe:/bin/sh:main|msr/tsc/"},
    {"{cycles,msr/tsc/,a:k,sched:sched_switch}:u", "cycles:u msr/tsc/u a:ku sched:sched_switch:u"},
    {"{a:u,b}:uD", "a:uD b:u"},
    {"a,named{b,c}:W", "a|b:W c:W"},
};

START_TEST(events_split_as_in_perf)
{
    ck_assert_int_eq(strings_add(&options.event_lists, good_lists[_i][0]), 0);
    ck_assert_int_eq(load(), 0);
    ck_assert_str_eq(groups_of(&document->core), good_lists[_i][1]);
    ck_assert(document->any_section && !document->has_metrics && !document->built_in);
}
END_TEST

static const char *const bad_lists[][2] = {
    {"", "name is missing"},    {"a,,b", "name is missing"},  {"a,", "name is missing"},
    {"{}", "name is missing"},  {"{a,b", "never closed"},     {"{a,{b}}", "nested"},
    {"a}", "expected a comma"}, {"{a}b", "expected a comma"}, {"{a}:", "expected modifiers"},
};

START_TEST(a_bad_list_names_its_cause)
{
    ck_assert_int_eq(strings_add(&options.event_lists, bad_lists[_i][0]), 0);
    ck_assert_int_eq(load(), -EINVAL);
    ck_assert_contains(failure.message, bad_lists[_i][1]);
}
END_TEST

START_TEST(metrics_alone_bring_no_events_and_exclude_a_document)
{
    ck_assert_int_eq(strings_add(&options.metric_lists, "ipc, TopdownL1"), 0);
    ck_assert_int_eq(load(), 0);
    ck_assert_uint_eq(document->core.group_count, 0);
    ck_assert(document->has_metrics);
    ck_assert_str_eq(document->metrics[1].name, "TopdownL1");

    set_option("Config", "{'events': ['a']}");
    ck_assert_int_eq(load(), -EINVAL);
}
END_TEST

void add_list_tests(TCase *tests)
{
    add_table_test(tests, events_split_as_in_perf, good_lists);
    add_table_test(tests, a_bad_list_names_its_cause, bad_lists);
    tcase_add_test(tests, metrics_alone_bring_no_events_and_exclude_a_document);
}
