#include "host.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"

#define UID "0c5e3b1a-7f2d-4c8e-9a61-3d2f8b7c4e10"
#define SLICE_UID "0c5e3b1a_7f2d_4c8e_9a61_3d2f8b7c4e10"
#define POD "/kubepods/burstable/pod" UID
#define POD_SLICE "/kubepods.slice/kubepods-pod" SLICE_UID ".slice"
#define USER "/user.slice/user-1000.slice/user@1000.service"
#define PASSWORDS "root:x:0:0::/root:/bin/sh\nshort\nu:x:1000:1000::/home/u:/bin/sh\n"

#define DOCKER_FILE(root, id) root "/containers/" id "/config.v2.json"
#define DOCKER_A DOCKER_FILE("/var/lib/docker", ID_A)
#define DOCKER_WEB "{\"Name\": \"/web\"}"
#define STORAGE "/containers/storage/overlay-containers/"
#define PODMAN_LIST "[{\"id\": \"" ID_B "\"}, {\"id\": \"" ID_A "\", \"names\": [\"web\", \"x\"]}]"
#define TASK(run, id) run "/containerd/io.containerd.runtime.v2.task/k8s.io/" id "/config.json"
#define CRI(more)                                                                                  \
    "{\"annotations\": {\"io.kubernetes.cri.sandbox-namespace\": \"shop\", "                       \
    "\"io.kubernetes.cri.sandbox-name\": \"web-0\", \"io.kubernetes.cri." more "}}"
#define CRI_APP CRI("container-name\": \"app\"")
#define CRI_SANDBOX CRI("container-type\": \"sandbox\"")
#define LABELS(name)                                                                               \
    "{\"io.kubernetes.pod.namespace\": \"shop\", \"io.kubernetes.pod.name\": \"web-0\", "          \
    "\"io.kubernetes.container.name\": \"" name "\"}"
#define POD_LOG "/var/log/pods/shop_web-0_" UID "/app/0.log"
#define APP_LOG "/var/log/containers/web-0_shop_app-" ID_A ".log"

#define STEP_ID "x7k2m9q4w1z8r5t3y6u0i2o4p"
#define TASK_NAME(name, label)                                                                     \
    "{\"Name\": \"/" name "\", \"Config\": {\"Labels\": {\"" label "\": \"x\"}}}"
#define BUNDLE(space, id)                                                                          \
    "/run/containerd/io.containerd.runtime.v2.task/" space "/" id "/config.json"
#define NERDCTL_WEB "{\"annotations\": {\"nerdctl/name\": \"web\"}}"

#define KINDS "docker__* podman__* nerdctl__* lxc__* vm__* k8s__* pod__* namespace__*"
#define SHOP "k8s__shop__web-0__app namespace__shop pod__shop__web-0"

static const struct {
    const char *series, *cgroups, *files[2][2];
} runtimes[] = {
    {"docker__web", "/system.slice/docker-" ID_A ".scope", {{DOCKER_A, DOCKER_WEB}}},
    {"docker__web", "/docker/" ID_A "/docker/" ID_B, {{DOCKER_A, DOCKER_WEB}}},
    {"docker__web", "/ecs/task/" ID_A " /ecs/task/" ID_B, {{DOCKER_A, DOCKER_WEB}}},
    {"docker__web", "/docker/" ID_A, {{DOCKER_A, "\357\273\277" DOCKER_WEB "\r\n"}}},
    {"docker__web",
     "/docker/" ID_A,
     {{"/etc/docker/daemon.json", "{\"data-root\": \"/srv/d\"}"},
      {DOCKER_FILE("/srv/d", ID_A), DOCKER_WEB}}},
    {"docker__u__web",
     USER "/user.slice/docker-" ID_A ".scope",
     {{"/etc/passwd", PASSWORDS}, {DOCKER_FILE("/home/u/.local/share/docker", ID_A), DOCKER_WEB}}},
    {"docker__web",
     "/docker/" ID_A,
     {{DOCKER_A, "{\"State\": {\"Health\": {\"Log\": [{\"Output\": \"J\\u0000\\\\\\u0000\"}]}}, "
                 "\"Name\": \"/web\"}"}}},
    {"docker__web",
     "/docker/" ID_A,
     {{DOCKER_FILE("/var/lib/docker/165536.165536", ID_A), DOCKER_WEB}}},
    {"docker__web", "/system.slice:docker:" ID_A, {{DOCKER_A, DOCKER_WEB}}},
    {"docker__1000__web docker__web",
     USER "/docker-" ID_A ".scope /docker/" ID_A,
     {{DOCKER_A, DOCKER_WEB}}},
    {"docker__web", "/user.slice/user-0.slice/docker-" ID_A ".scope", {{DOCKER_A, DOCKER_WEB}}},
    {"docker__u__aaaaaaaaaaaa lxc__u__box",
     USER "/docker-" ID_A ".scope " USER "/lxc.payload.box",
     {{"/etc/passwd", PASSWORDS}}},
    {"docker__ecs-shop-3-web",
     "/docker/" ID_A,
     {{DOCKER_A, TASK_NAME("ecs-shop-3-web-e4f1c0a8b2d6f3e59c01", "com.amazonaws.ecs.task-arn")}}},
    {"docker__web",
     "/docker/" ID_A,
     {{DOCKER_A, TASK_NAME("web-" UID, "com.hashicorp.nomad.alloc_id")}}},
    {"docker__web",
     "/docker/" ID_A,
     {{DOCKER_A, TASK_NAME("web." STEP_ID, "com.docker.swarm.task.id")}}},
    {"nerdctl__web",
     "/system.slice/nerdctl-" ID_A ".scope/inner",
     {{BUNDLE("default", ID_A), NERDCTL_WEB}}},
    {"nerdctl__bbbbbbbbbbbb nerdctl__web",
     "/apps/" ID_A " /apps/" ID_B,
     {{BUNDLE("apps", ID_A), NERDCTL_WEB}, {BUNDLE("apps", ID_B), "{}"}}},
    {"nerdctl__u__web",
     USER "/user.slice/nerdctl-" ID_A ".scope",
     {{"/etc/passwd", PASSWORDS},
      {"/home/u/.local/share/nerdctl/1935db59/names/default/web", ID_A}}},
    {"podman__web",
     "/machine.slice/libpod-" ID_A ".scope",
     {{"/etc/containers/storage.conf",
       "[storage]\n# graphroot = \"/no\"\n graphroot=\"/srv/p\" # here\n"},
      {"/srv/p/overlay-containers/containers.json", PODMAN_LIST}}},
    {"docker__aaaaaaaaaaaa", "/docker/" ID_A, {{NULL}}},
    {"podman__web",
     "/machine.slice/libpod-" ID_A ".scope/container /machine.slice/libpod-conmon-" ID_A ".scope",
     {{"/var/lib" STORAGE "containers.json", PODMAN_LIST}}},
    {"podman__bbbbbbbbbbbb podman__web",
     "/libpod_parent/libpod-" ID_A " /a.service/libpod-payload-" ID_B,
     {{"/var/lib" STORAGE "volatile-containers.json", PODMAN_LIST}}},
    {"podman__u__web",
     USER "/user.slice/libpod-" ID_A ".scope",
     {{"/etc/passwd", PASSWORDS}, {"/home/u/.local/share" STORAGE "containers.json", PODMAN_LIST}}},
    {"podman__u__web",
     USER "/user.slice/libpod-" ID_A ".scope",
     {{"/etc/passwd", PASSWORDS},
      {"/home/u/.local/share/containers/storage/vfs-containers/containers.json", PODMAN_LIST}}},
    {"podman__web",
     "/machine.slice/libpod-" ID_A ".scope",
     {{"/var/lib/containers/storage/zfs-containers/containers.json", PODMAN_LIST}}},
    {SHOP,
     POD_SLICE "/crio-" ID_A ".scope/container",
     {{"/run/containers/storage/btrfs-containers/" ID_A "/userdata/config.json",
       "{\"annotations\": " LABELS("app") "}"}}},
    {"lxc__101 lxc__web",
     "/lxc.payload.web/lxc.payload.in /lxc.monitor.web /lxc/101 /jobs/lxc/build",
     {{NULL}}},
    {"lxc__web_socket vm__1-2-3",
     "/lxc/lxc.payload.web.socket /lxc/lxc.monitor.web.socket "
     "/machine.slice/systemd-nspawn@1-2-3.service",
     {{NULL}}},
    {"lxc__box vm__db-1 vm__mail",
     "/machine.slice/machine-qemu\\x2d3\\x2ddb\\x2d1.scope/libvirt/vcpu0 "
     "/machine/qemu-4-mail.libvirt-qemu /machine.slice/machine-lxc\\x2d812\\x2dbox.scope",
     {{NULL}}},
    {"vm__my_long_name",
     "/machine.slice/machine-qemu\\x2d3\\x2dmylong.scope",
     {{"/run/libvirt/qemu/my_long_name.xml", "<domstatus pid='4'>\n<domain type='kvm' id='3'>"},
      {"/run/libvirt/qemu/other.xml", "<domain type='kvm' id='31'>"}}},
    {"vm__4 vm__@@",
     "/machine.slice/machine-qemu\\x2d3.scope /machine/qemu-4.libvirt-qemu",
     {{"/run/libvirt/qemu/@@.xml", "<domstatus pid='4'>\n<domain type='kvm' id='3'>"}}},
    {"vm__a-b vm__c",
     "/machine.slice/machine-a\\x2db.scope /machine.slice/systemd-nspawn@c.service "
     "/machine.slice/other.service",
     {{NULL}}},
    {SHOP,
     POD_SLICE "/cri-containerd-" ID_A ".scope " POD_SLICE "/cri-containerd-" ID_B ".scope",
     {{TASK("/run", ID_A), CRI_APP}, {TASK("/run", ID_B), CRI_SANDBOX}}},
    {SHOP, "/docker/" ID_C POD "/" ID_A, {{TASK("/run/k3s", ID_A), CRI_APP}}},
    {SHOP,
     "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/"
     "kubelet-kubepods-besteffort-pod" SLICE_UID ".slice/cri-containerd-" ID_A ".scope",
     {{TASK("/run", ID_A), CRI_APP}}},
    {SHOP,
     POD_SLICE " /containerd.service/kubepods-pod" SLICE_UID ".slice:cri-containerd:" ID_A,
     {{TASK("/run", ID_A), CRI_APP}, {POD_LOG, ""}}},
    {SHOP,
     POD "/crio-" ID_A " " POD "/crio-" ID_B " " POD "/crio-conmon-" ID_A,
     {{"/run" STORAGE ID_A "/userdata/config.json", "{\"annotations\": " LABELS("app") "}"},
      {"/var/lib" STORAGE ID_B "/userdata/config.json", "{\"annotations\": " LABELS("POD") "}"}}},
    {SHOP,
     POD_SLICE "/docker-" ID_A ".scope",
     {{DOCKER_A, "{\"Name\": \"/k8s_app\", \"Config\": {\"Labels\": " LABELS("app") "}}"}}},
    {SHOP, POD "/" ID_A " " POD "/" ID_B, {{APP_LOG, ""}, {POD_LOG, ""}}},
    {SHOP,
     "/kubepods/burstable/podmy-lb/" ID_A,
     {{APP_LOG, ""}, {"/var/log/pods/shop_web-0_my-lb/log", ""}}},
    {"namespace__shop pod__shop__web-0",
     "/kubepods/podMy_LB.1 /kubepods/other/podium /kubepods.slice/a-podium.slice",
     {{"/var/log/pods/shop_web-0_My_LB.1/log", ""}}},
    {SHOP,
     "/kubepods.slice/kubepods-podmy_pod_lb.slice "
     "/containerd.service/kubepods-podmy_pod_lb.slice:cri-containerd:" ID_A,
     {{APP_LOG, ""}, {"/var/log/pods/shop_web-0_my-pod-lb/log", ""}}},
    {"namespace__shop pod__shop__web-0",
     "/kubepods/besteffort/pod" ID_C "/" ID_B,
     {{"/var/log/containers/x", ""}, {"/var/log/pods/shop_web-0_" ID_C "/log", ""}}},
    {"k8s__aaaaaaaaaaaa k8s__bbbbbbbbbbbb pod__static-lb-a pod__static-lb-b",
     "/kubepods/podstatic-lb-a/" ID_A " /kubepods.slice/kubepods-podstatic_lb_b.slice/" ID_B,
     {{NULL}}},
    {"",
     "/docker/" ID_C POD "/" ID_A " /docker/" ID_C "/kubepods-pod1.slice:cri-containerd:" ID_B,
     {{NULL}}},
    {"lxc__ci", "/lxc.payload.ci" POD_SLICE "/cri-containerd-" ID_A ".scope", {{NULL}}},
    {SHOP, POD "/" ID_A POD "/" ID_B, {{APP_LOG, ""}, {POD_LOG, ""}}},
    {"namespace__shop pod__shop__web-0",
     POD "/" ID_B,
     {{"/var/log/containers/x", ""}, {POD_LOG, ""}}},
    {"pod__0c5e3b1a",
     POD "/" ID_B,
     {{TASK("/run", ID_B), "{\"annotations\": {\"io.kubernetes.container.name\": \"POD\"}}"}}},
    {"k8s__aaaaaaaaaaaa pod__0c5e3b1a", POD "/" ID_A, {{NULL}}},
};

/* A folder's time would have the tree wait for names that are missing. */
static void start_with_old_cgroups(void)
{
    host_start();
    host_wait(60);
}

START_TEST(each_runtime_gives_its_names)
{
    host_patterns(&host.options.cgroups, KINDS);
    host_patterns(&host.options.ignore_cgroups, "root docker__ccc*");
    host_make(runtimes[_i].cgroups);
    for (size_t i = 0; i < 2 && runtimes[_i].files[i][0]; i++)
        unit_write(runtimes[_i].files[i][0], runtimes[_i].files[i][1]);
    start_with_old_cgroups();
    ck_assert_series(runtimes[_i].series);
}
END_TEST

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

START_TEST(machined_names_the_unit_of_a_machine)
{
    AUTO_FREE char *link = text_format("%s/run/systemd/machines/unit:a.service", unit_folder());

    unit_write("/run/systemd/machines/guest", "");
    ck_assert_int_eq(symlink("guest", link), 0);
    host_make("/machine.slice/a.service");
    host_start();
    ck_assert_series("machine_slice root vm__guest");
}
END_TEST

/* The link, what it says, and the file that it leads to. */
static const char *const links[][4] = {
    {"/var/lib/docker", "/mnt/disk", DOCKER_FILE("/mnt/disk", ID_A), "docker__web"},
    {"/var/lib/docker", "../../../../../mnt", DOCKER_FILE("/mnt/1.1", ID_A), "docker__web"},
    {"/var/log/pods", "/mnt/pods", "/mnt/pods/shop_web-0_" UID "/log", "pod__shop__web-0"},
    {"/run/systemd", "/mnt", "/mnt/machines/guest", "vm__guest"},
};

START_TEST(links_resolve_inside_the_root)
{
    AUTO_FREE char *link = text_format("%s%s", unit_folder(), links[_i][0]);
    AUTO_FREE char *unit = text_format("%s/mnt/machines/unit:a.service", unit_folder());

    unit_write(links[_i][0], "");
    unit_write(links[_i][2], DOCKER_WEB);
    unit_write("/mnt/machines/guest", "");
    unlink(link);
    ck_assert_int_eq(symlink(links[_i][1], link) ?: symlink("guest", unit), 0);
    host_make("/docker/" ID_A " " POD " /machine.slice/a.service");
    start_with_old_cgroups();
    ck_assert_contains(host_series(), links[_i][3]);
}
END_TEST

START_TEST(a_log_whose_name_is_cut_still_names_its_container)
{
    static const int digits[] = {63, 12, 6};
    const int pod_length = NAME_MAX - (int)strlen("_shop_app-.log") - digits[_i];
    AUTO_FREE char *log =
        text_format("/var/log/containers/%0*d_shop_app-%.*s.log", pod_length, 0, digits[_i], ID_A);
    AUTO_FREE char *title = text_format("k8s/shop/%0*d/app", pod_length, 0);

    unit_write(log, "");
    unit_write(POD_LOG, "");
    host_patterns(&host.options.cgroups, "k8s__*");
    host_patterns(&host.options.ignore_cgroups, "/");
    host_make(POD "/" ID_A " " POD "/" ID_B);
    start_with_old_cgroups();
    ck_assert_ptr_nonnull(text_after(host_series(), "k8s__shop__000"));
    ck_assert_str_eq(host_cgroup(host.text)->identity->title, title);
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

static const char *const broken[] = {
    "",
    "{\"Name\": \"/we",
    "[\"Name\"]",
    "{\"Name\": 7}",
    "{\"Name\": \"/\"}",
    "{\"Name\": \"/a\\u0000b\"}",
    "{\"Name\": \"/" ID_A ID_A ID_A ID_A "\"}",
    "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[",
};

static void expect_no_name(void)
{
    host_make("/s/docker-" ID_A ".scope");
    start_with_old_cgroups();
    ck_assert_series("docker__aaaaaaaaaaaa root s");
    ck_assert_uint_eq(cgroup_tree_census(host.tree).unnamed, 1);
    ck_assert_contains(host.log.text, "CAP_DAC_READ_SEARCH");
}

START_TEST(a_broken_file_gives_the_short_id)
{
    unit_write(DOCKER_A, broken[_i]);
    expect_no_name();
}
END_TEST

START_TEST(a_pipe_or_device_is_not_read)
{
    AUTO_FREE char *path = text_format("%s" DOCKER_A, unit_folder());

    unit_write(DOCKER_A, "");
    unlink(path);
    ck_assert_int_eq(_i ? mkfifo(path, 0600) : symlink("/dev/zero", path), 0);
    expect_no_name();
}
END_TEST

START_TEST(a_file_with_too_many_bytes_or_values_is_not_parsed)
{
    const size_t size = _i ? 1 << 20 : 5 << 20;
    AUTO_FREE char *text = malloc(size + 64);
    char *end = stpcpy(text, "{\"Name\": \"/web\", \"more\": [");

    while (end < text + size)
        end = stpcpy(end, _i ? "{}," : "   ");
    stpcpy(end, "1]}");
    unit_write(DOCKER_A, text);
    expect_no_name();
}
END_TEST

START_TEST(a_name_cannot_add_components_or_steer_a_terminal)
{
    host_make("/s/docker-" ID_A ".scope");
    host_patterns(&host.options.cgroups, KINDS);
    host_patterns(&host.options.ignore_cgroups, "/");
    unit_write(DOCKER_A, "{\"Name\": \"/a__b/c\\u001b\\n\"}");
    host_start();
    ck_assert_ptr_nonnull(text_after(host_series(), "docker__a_b_c_-"));
    ck_assert_str_eq(host_cgroup(host.text)->identity->title, "docker/a__b/c??");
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

    tcase_add_loop_test(tests, each_runtime_gives_its_names, 0, ARRAY_COUNT(runtimes));
    tcase_add_loop_test(tests, by_default_no_series_holds_a_random_id, 0, ARRAY_COUNT(with_ids));
    tcase_add_test(tests, a_container_that_goes_by_its_id_still_takes_its_name);
    tcase_add_loop_test(tests, what_lacks_a_name_shows_after_ten_seconds_whatever_is_selected, 0,
                        2 * ARRAY_COUNT(nameless));
    tcase_add_test(tests, a_removed_container_waits_for_its_name_only_so_long);
    tcase_add_test(tests, machined_names_the_unit_of_a_machine);
    tcase_add_loop_test(tests, links_resolve_inside_the_root, 0, ARRAY_COUNT(links));
    tcase_add_loop_test(tests, a_log_whose_name_is_cut_still_names_its_container, 0, 3);
    tcase_add_loop_test(tests, patterns_select_containers_pods_and_sums, 0,
                        ARRAY_COUNT(selections));
    tcase_add_test(tests, without_container_names_paths_are_used);
    tcase_add_test(tests, a_late_name_leaves_no_stray_series);
    tcase_add_test(tests, a_pod_waits_for_its_name_as_long_as_it_is_empty);
    tcase_add_test(tests, a_pod_that_is_made_during_the_first_scan_waits_too);
    tcase_add_loop_test(tests, a_broken_file_gives_the_short_id, 0, ARRAY_COUNT(broken));
    tcase_add_loop_test(tests, a_pipe_or_device_is_not_read, 0, 2);
    tcase_add_loop_test(tests, a_file_with_too_many_bytes_or_values_is_not_parsed, 0, 2);
    tcase_add_loop_test(tests, whatever_pods_do_the_cap_holds_and_nothing_stays, 0, 8);
    tcase_add_test(tests, a_name_cannot_add_components_or_steer_a_terminal);
    return tests;
}
