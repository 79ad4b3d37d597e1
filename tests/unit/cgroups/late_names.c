/* Containers and pods whose names come late, or never. */
#include "containers.h"

START_TEST(a_container_that_goes_by_its_id_still_takes_its_name)
{
    host_make("/s/docker-" ID_A ".scope");
    start_with_old_cgroups();
    ck_assert_series("docker__aaaaaaaaaaaa root s");
    unit_write(DOCKER_A, DOCKER_WEB);
    host_wait(1);
    ck_assert_series("docker__web root s");
    ck_assert_uint_eq(cgroup_tree_census(host.tree).unnamed, 0);
}
END_TEST

#define DOCKER "/docker/" ID_A

/* No file has a name. */
static const struct {
    const char *cgroup, *selected, *ignored;
    unsigned unnamed;
} nameless[] = {
    {POD, "", "", 1},
    {POD, "workload__* namespace__*", "", 1},
    {POD, "pod__shop__*", "", 1},
    {POD, "/kubepods/**", "pod__*", 1},
    {POD, "/", "", 1},
    {POD, "namespace__*", "/kubepods/**", 0},
    {POD "/" ID_A, "workload__* namespace__*", "", 1},
    {POD "/" ID_A, "k8s__shop__*", "", 2},
    {POD "/" ID_A, "k8s/shop/*", "", 2},
    {POD "/" ID_A, "", "", 2},
    {DOCKER, "docker__web", "", 1},
    {DOCKER, "*web", "", 1},
    {DOCKER, "my.web", "", 1},
    {DOCKER, "*", "docker__*", 0},
    {DOCKER, "/", "", 0},
    {DOCKER, "k8s/shop/* system_slice__*", "", 0},
    {DOCKER POD "/" ID_B, "pod__* k8s__* namespace__*", "", 0},
    {"/lxc/a" DOCKER, "docker__web", "", 0},
};

START_TEST(what_lacks_a_name_shows_after_ten_seconds_whatever_is_selected)
{
    host.options.min_age = _i % 2 * 3600;
    host_patterns(&host.options.cgroups, nameless[_i / 2].selected);
    host_patterns(&host.options.ignore_cgroups, nameless[_i / 2].ignored);
    host_start();
    host_make(nameless[_i / 2].cgroup);
    host_scan();
    host_wait(9);
    ck_assert_uint_eq(cgroup_tree_census(host.tree).unnamed, 0);
    for (int seconds = 1; seconds <= 1000; seconds *= 1000) {
        host_wait(seconds);
        ck_assert_uint_eq(cgroup_tree_census(host.tree).unnamed, nameless[_i / 2].unnamed);
    }

    AUTO_FREE char *top =
        strndup(nameless[_i / 2].cgroup, 1 + strcspn(nameless[_i / 2].cgroup + 1, "/"));
    cgroup_tree_remove(host.tree, host_id(top), host.now);
    host_wait(10);
    ck_assert_uint_eq(cgroup_tree_census(host.tree).unnamed, 0);
}
END_TEST

START_TEST(a_removed_container_waits_for_its_name_only_so_long)
{
    host_start();
    cgroup_tree_remove(host.tree, host_announce("/docker-" ID_A ".scope")->id, host.now);
    ck_assert_uint_eq(host.dropped, 1);
    host_wait(9);
    ck_assert_uint_eq(cgroup_tree_census(host.tree).waiting, 1);
    host_wait(1);
    ck_assert_uint_eq(cgroup_tree_census(host.tree).waiting, 0);
    ck_assert_series("root");
}
END_TEST

START_TEST(a_late_name_leaves_no_stray_series)
{
    host_make("/s");
    host_patterns(&host.options.cgroups, "docker__web");
    host_start();
    struct cgroup *web = host_announce("/s/docker-" ID_A ".scope");
    host_announce("/s/docker-" ID_B ".scope");
    ck_assert_uint_eq(host.wanted, 3);
    host_wait(9);
    ck_assert_series("root");

    unit_write(DOCKER_A, DOCKER_WEB);
    unit_write(DOCKER_FILE("/var/lib/docker", ID_B), "{\"Name\": \"/other\"}");
    host_wait(9);
    ck_assert_series("docker__web root");
    ck_assert_ptr_eq(host_cgroup("docker__web"), web);
    ck_assert_str_eq(web->identity->title, "docker/web");
    ck_assert_uint_eq(host.dropped, 1);
}
END_TEST

START_TEST(a_pod_waits_for_its_name_as_long_as_it_is_empty)
{
    host_make("/kubepods/burstable");
    host_patterns(&host.options.cgroups, KINDS);
    host_start();
    host_announce(POD);
    host_wait(120);
    host_announce(POD "/" ID_B);
    host_wait(5);
    ck_assert_series("root");
    unit_write(TASK("/run", ID_B), CRI_SANDBOX);
    host_wait(5);
    ck_assert_series("namespace__shop pod__shop__web-0 root");
}
END_TEST

START_TEST(a_pod_that_is_made_during_the_first_scan_waits_too)
{
    host_make(POD);
    host_set_age(POD, -1);
    host_patterns(&host.options.cgroups, KINDS);
    host_start();
    host_wait(120);
    ck_assert_series("root");
    unit_write(TASK("/run", ID_B), CRI_SANDBOX);
    host_announce(POD "/" ID_B);
    host_wait(5);
    ck_assert_series("namespace__shop pod__shop__web-0 root");
    ck_assert_str_eq(host.log.text, "");
}
END_TEST

TCase *late_name_tests(void)
{
    TCase *tests = host_case("late names");

    tcase_add_test(tests, a_container_that_goes_by_its_id_still_takes_its_name);
    tcase_add_loop_test(tests, what_lacks_a_name_shows_after_ten_seconds_whatever_is_selected, 0,
                        2 * ARRAY_COUNT(nameless));
    tcase_add_test(tests, a_removed_container_waits_for_its_name_only_so_long);
    tcase_add_test(tests, a_late_name_leaves_no_stray_series);
    tcase_add_test(tests, a_pod_waits_for_its_name_as_long_as_it_is_empty);
    tcase_add_test(tests, a_pod_that_is_made_during_the_first_scan_waits_too);
    return tests;
}
