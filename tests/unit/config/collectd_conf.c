#include "suite.h"

#include "cli/collectd_conf/reader.h"

#define BLOCK(lines) "LoadPlugin perf\n<Plugin perf>\n" lines "\n</Plugin>\n"
#define CGROUP(name) "<Plugin perf>\nCgroup " name "\n</Plugin>\n"

static int read_conf(const char *text)
{
    __attribute__((cleanup(outline_clear))) struct outline outline = {0};

    unit_write("c.conf", text);
    ck_assert_int_eq(chdir(unit_folder()), 0);
    return collectd_conf_read(&options, &outline, "c.conf", &messages.log, &failure);
}

static const char *patterns(void)
{
    struct document_group group = {.events = options.cgroups};

    return groups_of(&(struct document_section){.groups = &group, .group_count = 1});
}

START_TEST(only_the_plugins_blocks_are_read)
{
    ck_assert_int_eq(
        read_conf("\xef\xbb\xbf<LoadPlugin \"perf\">\r\n Interval 5\r\n</LoadPlugin>\r\n"
                  "<Plugin other>\n Cgroup x-y\n <Plugin perf>\n  Cgroup z\n"
                  " </Plugin>\n</Plugin>\n"
                  "<plugin \"PERF\"> # one\n cgroup \"/a#\\\\b\" \\\r\n  c\n"
                  " Config \"{\\\"a\\\":\n1, \\\n   2}\"\n MinAge 1.5\n</plugin>\n"
                  "# Cgroup no\n" CGROUP("d")),
        0);
    ck_assert_str_eq(patterns(), "/a#\\b c d");
    ck_assert_str_eq(options.config, "{\"a\":\n1, 2}");
    ck_assert_double_eq(options.min_age, 1.5);
    ck_assert_uint_eq(messages.warnings, 0);
}
END_TEST

START_TEST(includes_are_followed_in_order)
{
    unit_write("d/9.conf", CGROUP("b"));
    unit_write("d/10.conf", CGROUP("a"));
    unit_write("d/sub/x.conf", CGROUP("c"));
    unit_write("d/x.conf.bak", CGROUP("no"));
    unit_write("d/.hidden.conf", CGROUP("no"));
    unit_write("e/one", "Include \"e/two\"\n");
    unit_write("e/two", CGROUP("d"));
    ck_assert_int_eq(read_conf("LoadPlugin perf\n<Include \"d\">\n Filter \"*.conf\"\n</Include>\n"
                               "Include \"e/o*\"\nInclude \"none/*\"\n" CGROUP("e")),
                     0);
    ck_assert_str_eq(patterns(), "a b c d e");
    ck_assert_uint_eq(messages.warnings, 0);
}
END_TEST

START_TEST(an_include_is_read_as_by_a_shell)
{
    unit_write("a.conf", CGROUP("a"));
    unit_write("b.conf", CGROUP("b"));
    unit_write("x y/c.conf", CGROUP("c"));
    unit_write("d/a copy.conf", CGROUP("no"));
    ck_assert_int_eq(read_conf("LoadPlugin perf\nInclude \"b.conf a.conf\"\n"
                               "Include \"'x y/c.conf'\"\nInclude \"x y/c.conf\"\nInclude \"d\"\n"
                               "Include \"a.conf\" \"b.conf\"\n"),
                     0);
    ck_assert_str_eq(patterns(), "a b c");
    ck_assert_contains(messages.text, "c.conf:4: there is no y/c.conf");
    ck_assert_contains(messages.text, "cannot include d/a copy.conf");
    ck_assert_contains(messages.text, "c.conf:6: collectd ignores an Include");
}
END_TEST

START_TEST(stray_characters_and_numbers_are_read_as_by_the_daemon)
{
    ck_assert_int_eq(read_conf("Interval=5\nLoadPlugin 'perf'\n<Plugin other>\nHost ::\n</Plugin>\n"
                               "<Plugin 'perf'>\n;\n\xc2\xa0 Cgroup 007 1e3\nMaxCgroups +50.0\n"
                               "MinAge .25e+1\nCPUs 0x3\n</Plugin>\n# no newline"),
                     0);
    ck_assert_str_eq(patterns(), "7 1e3");
    ck_assert_uint_eq(options.max_cgroups, 50);
    ck_assert_double_eq(options.min_age, 2.5);
    ck_assert_int_eq(cpuset_next(&options.cpus, 0), 3);
    ck_assert_uint_eq(messages.warnings, 0);
}
END_TEST

START_TEST(flags_win_over_the_file)
{
    set_option("Cgroup", "flag");
    set_option("Config", "{}");
    ck_assert_int_eq(read_conf(BLOCK("Cgroup a\nConfigFile \"/f\"\nPerCPU true")), 0);
    ck_assert_str_eq(patterns(), "flag");
    ck_assert(!options.config_file && options.per_cpu);
}
END_TEST

static const char *const mistakes[][2] = {
    {BLOCK("Config \"a\nb\"\nEngin bpf"), "c.conf:5: unknown option \"Engin\""},
    {BLOCK("Cgroup docker__*"), "c.conf:3: Cgroup: collectd splits a word"},
    {BLOCK("PerCPU"), "c.conf:3: PerCPU needs a value"},
    {BLOCK("CPUs 0-3"), "c.conf:3: CPUs: collectd splits a word"},
    {BLOCK("Config \"{\"a\": 1}\""), "c.conf:3: Config takes one value"},
    {BLOCK("Config \"{\\\n  \\\"a\\\": 1}\""), "c.conf:3: Config: collectd breaks a string"},
    {BLOCK("<Inner>\n</Inner>"), "c.conf:3: <Inner>: the plugin has no inner blocks"},
    {BLOCK("Cgroup \"a"), "c.conf:3: a string is never closed"},
    {"LoadPlugin perf\n<Plugin perf>\n", "c.conf:2: <Plugin> is never closed"},
    {"<Plugin perf>\n</plugin>\n", "c.conf:2: expected </Plugin> for line 1"},
    {"</Plugin>\n", "c.conf:1: </Plugin> closes no block"},
    {"\n<Plugin perf\n", "c.conf:2: expected '>'"},
    {"# a\rLoadPlugin perf\r", "LF or CRLF"},
    {"LoadPlugin cpu\n", "has no \"LoadPlugin perf\""},
    {CGROUP("a") "LoadPlugin perf\n", "comes before"},
    {"LoadPlugin perf", "c.conf:1: collectd refuses a file whose last line"},
    {"LoadPlugin perf\n<Plugin perf>\n</Plugin> # end", "c.conf:3: collectd refuses a file whose"},
    {"Include /etc/a\n", "c.conf:1: collectd refuses a '/'"},
    {BLOCK("MinAge 1.5e3"), "c.conf:3: MinAge: collectd splits a word"},
    {BLOCK(";PerCPU true"), "c.conf:3: PerCPU: collectd splits a word"},
    {BLOCK("Cgroup *"), "c.conf:3: Cgroup needs a value in double quotes"},
    {"Include \"{a,b}\"\n", "c.conf:1: collectd reads \"{a,b}\" as a shell would"},
    {"<Include \"c.*\">\nFilter \"*.cf\"\n</Include>\n", "c.conf:1: collectd refuses to include"},
    {"Include \"c.conf\"\n", "c.conf:1: Include is nested 8 deep"},
};

START_TEST(a_mistake_in_the_file_gives_its_line_and_cause)
{
    ck_assert_int_lt(read_conf(mistakes[_i][0]), 0);
    ck_assert_contains(failure.message, mistakes[_i][1]);
}
END_TEST

START_TEST(a_block_needs_the_plugin_loaded)
{
    ck_assert_int_eq(read_conf("AutoLoadPlugin true\n" CGROUP("a")), 0);
    ck_assert_uint_eq(messages.warnings, 0);
    ck_assert_int_eq(read_conf(CGROUP("a")), 0);
    ck_assert_contains(messages.text, "does not load the plugin");
}
END_TEST

void add_conf_tests(TCase *tests)
{
    tcase_add_test(tests, only_the_plugins_blocks_are_read);
    tcase_add_test(tests, includes_are_followed_in_order);
    tcase_add_test(tests, an_include_is_read_as_by_a_shell);
    tcase_add_test(tests, stray_characters_and_numbers_are_read_as_by_the_daemon);
    tcase_add_test(tests, flags_win_over_the_file);
    add_table_test(tests, a_mistake_in_the_file_gives_its_line_and_cause, mistakes);
    tcase_add_test(tests, a_block_needs_the_plugin_loaded);
}
