/* Which containers, pods and sums get series. */
#include "containers.h"

static const char *const with_ids[][2] = {
    {"/kata_overhead/" ID_A, "kata_overhead"},
    {"/vc/kata_" ID_A, "vc"},
    {"/x/buildkit/" STEP_ID " /x/system.slice:docker:" STEP_ID, "x x__buildkit"},
    {"/e/ecstasks-409b8b89ccd746bdb9b5e03418406d96.slice/docker-" ID_A ".scope",
     "docker__aaaaaaaaaaaa e"},
    {"/m/machine-libpod_pod_" ID_A ".slice /m/" ID_A "-5d2c1e7b9a3f4c60.service", "m"},
    {"/m/run-r409b8b89ccd746bdb9b5e03418406d96.service /m/vte-spawn-" UID ".scope", "m"},
    {"/m/run-p4242-i4243.scope/below /m/run-p1-i2.service /m/run-u17.service /m/run-812.scope "
     "/m/run-u17-s2.service /m/run-parts.service /m/run-b2b.service",
     "m m__run-b2b_service m__run-parts_service"},
    {"/app.slice/app-gnome-firefox-4242.scope /app.slice/app-org.kde.konsole@"
     "409b8b89ccd746bdb9b5e03418406d96.service "
     "/app.slice/app-a@autostart.service /app.slice/dbus-:1.2-org.a11y@0.service "
     "/m/app-web-1.scope",
     "app_slice app_slice__app-a@autostart_service m m__app-web-1_scope"},
    {"/nomad.slice/" UID ".web.scope", "nomad_slice nomad_slice__web_scope"},
    {"/c/ceph-" UID "@mgr.service", "c c__ceph-" UID "@mgr_service"},
};

START_TEST(by_default_no_series_holds_a_random_id)
{
    host_patterns(&host.options.ignore_cgroups, "/");
    host_make(with_ids[_i][0]);
    start_with_old_cgroups();
    ck_assert_series(with_ids[_i][1]);
}
END_TEST

static const char *const selections[][3] = {
    {"", "",
     "k8s__shop__web-0__app kubepods kubepods__burstable namespace__shop pod__shop__web-0 "
     "workload__shop__web"},
    {"/kubepods/*/*", "", "namespace__shop pod__shop__web-0 workload__shop__web"},
    {"namespace__*", "", "namespace__shop"},
    {"pod__shop__*", "", "pod__shop__web-0"},
    {"/kubepods/*/*", "pod__*", "namespace__shop workload__shop__web"},
    {"/kubepods/*/*", "namespace__*", "pod__shop__web-0 workload__shop__web"},
    {"/kubepods/*/*", "workload__*", "namespace__shop pod__shop__web-0"},
    {"workload__shop__w*", "", "workload__shop__web"},
    {KINDS, "/kubepods/*/*", "k8s__shop__web-0__app"},
    {"k8s__*", "k8s__shop__*", ""},
};

static void make_shop(void)
{
    host_make(POD "/" ID_A "/inside " POD "/" ID_B);
    unit_write(TASK("/run", ID_A), CRI_APP);
    unit_write(TASK("/run", ID_B), CRI_SANDBOX);
}

START_TEST(patterns_select_containers_pods_and_sums)
{
    make_shop();
    host_patterns(&host.options.cgroups, selections[_i][0]);
    host_patterns(&host.options.ignore_cgroups, selections[_i][1]);
    host_patterns(&host.options.ignore_cgroups, "/");
    host_start();
    ck_assert_series(selections[_i][2]);
    ck_assert_uint_eq(host.dropped, 0);
}
END_TEST

START_TEST(without_container_names_paths_are_used)
{
    host.options.container_names = false;
    host_make("/s/docker-" ID_A ".scope/inside");
    unit_write(DOCKER_A, DOCKER_WEB);
    host_start();
    ck_assert_series("root s s__docker-" ID_A "_scope");
}
END_TEST

/* Makes or removes a pod (role 0), its container inside (1) or its container outside (2). */
static void toggle(uint64_t ids[static 3], unsigned pod, unsigned role, uint64_t id)
{
    AUTO_FREE char *slice = text_format("kubepods-pod%032x.slice", pod);
    AUTO_FREE char *inside = text_format("cri-containerd-%064x.scope", 2 * pod);
    AUTO_FREE char *outside = text_format("%s:cri-containerd:%064x", slice, 2 * pod + 1);
    const char *components[] = {slice, inside, outside};

    if (ids[role]) {
        cgroup_tree_remove(host.tree, ids[role], host.now);
        ids[role] = ids[role ?: 1] = 0;
    } else if (role != 1 || ids[0]) {
        ids[role] = id;
        cgroup_tree_add(host.tree, id, role == 1 ? ids[0] : host_id("/"), components[role],
                        host.now);
    }
}

START_TEST(whatever_pods_do_the_cap_holds_and_nothing_stays)
{
    uint64_t ids[6][3] = {0}, seed = _i, id = UINT64_C(1) << 60;

    for (unsigned pod = 0; pod < ARRAY_COUNT(ids); pod += 2) {
        AUTO_FREE char *log = text_format("/var/log/pods/shop_p%u_%032x/log", pod, pod);
        unit_write(log, "");
    }
    host.options.max_cgroups = 2 + _i;
    host.options.min_age = _i % 2 * 5;
    host_patterns(&host.options.cgroups, _i % 3 ? KINDS " workload__*" : "namespace__*");
    host_start();
    for (int step = 0; step < 300; step++) {
        unsigned pod = unit_random(&seed) % ARRAY_COUNT(ids);

        host.wanted_result = unit_random(&seed) % 8 ? 0 : -EMFILE;
        toggle(ids[pod], pod, unit_random(&seed) % 3, id++);
        if (unit_random(&seed) % 4 == 0)
            host_wait(3);
        ck_assert_uint_le(cgroup_tree_census(host.tree).named, host.options.max_cgroups);
    }
    while (--id >= UINT64_C(1) << 60)
        cgroup_tree_remove(host.tree, id, host.now);
    host_wait(10);
    struct cgroup_census census = cgroup_tree_census(host.tree);
    ck_assert_uint_eq(census.waiting + census.skipped + census.unnamed, 0);
    ck_assert_series("root");
}
END_TEST

TCase *container_tests(void)
{
    TCase *tests = host_case("containers");

    tcase_add_loop_test(tests, by_default_no_series_holds_a_random_id, 0, ARRAY_COUNT(with_ids));
    tcase_add_loop_test(tests, patterns_select_containers_pods_and_sums, 0,
                        ARRAY_COUNT(selections));
    tcase_add_test(tests, without_container_names_paths_are_used);
    tcase_add_loop_test(tests, whatever_pods_do_the_cap_holds_and_nothing_stays, 0, 8);
    return tests;
}
