#include "host.h"

#define V2(path) "30 20 0:26 / " path " rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1(path, controllers) "31 20 0:27 / " path " rw - cgroup cgroup rw," controllers "\n"

static const struct {
    const char *table, *path;
    int version;
} layouts[] = {
    {V2(MOUNT), "", 2},
    {V1(MOUNT "/cpu", "cpu") V1(MOUNT "/perf", "perf_event"), "/perf", 1},
    {V2(MOUNT "/unified") V1(MOUNT "/perf", "cpu,perf_event"), "/perf", 1},
    {V1(MOUNT "/perf", "perf_event") V2(MOUNT "/unified"), "/perf", 1},
    {V1(MOUNT "/cpu", "cpu") V2(MOUNT "/unified"), "/unified", 2},
    {V1(MOUNT "/cpu", "name=perf_event") V2(MOUNT "/unified"), "/unified", 2},
    {V2("/out/of/reach") V2(MOUNT "/unified"), "/unified", 2},
    {V2(MOUNT "/a\\040b") "nonsense\n", "/a b", 2},
};

START_TEST(the_mount_is_v1_perf_event_or_else_v2)
{
    host_make("/cpu /perf /unified");
    unit_write(MOUNT "/a b/cgroup.procs", "");
    unit_write("proc/self/mountinfo", layouts[_i].table);
    host_start();
    ck_assert_str_eq(cgroup_tree_mount(host.tree)->path, host_folder(layouts[_i].path));
    ck_assert_int_eq(cgroup_tree_mount(host.tree)->version, layouts[_i].version);
    ck_assert_uint_eq(host_cgroup("root")->id, host_id(layouts[_i].path));
    ck_assert_str_eq(host.log.text, "");
}
END_TEST

START_TEST(the_table_of_the_hosts_init_comes_before_our_own)
{
    host_make("/perf");
    unit_write("proc/1/mountinfo", V1(MOUNT "/perf", "perf_event"));
    host_open();
    ck_assert_int_eq(cgroup_tree_mount(host.tree)->version, 1);
}
END_TEST

START_TEST(without_a_mount_the_error_names_the_remedy)
{
    struct error error;

    unit_write("proc/self/mountinfo", _i ? V1(MOUNT, "cpu") : "");
    ck_assert_int_eq(cgroup_tree_new(&host.tree, &host.options, &(struct cgroup_listener){0},
                                     &host.log.log, &error),
                     -ENOENT);
    ck_assert_contains(error.message, "mount -t cgroup2");
}
END_TEST

TCase *mount_tests(void)
{
    TCase *tests = host_case("mounts");

    tcase_add_loop_test(tests, the_mount_is_v1_perf_event_or_else_v2, 0, ARRAY_COUNT(layouts));
    tcase_add_test(tests, the_table_of_the_hosts_init_comes_before_our_own);
    tcase_add_loop_test(tests, without_a_mount_the_error_names_the_remedy, 0, 2);
    return tests;
}
