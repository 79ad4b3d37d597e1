/* Where each runtime keeps its containers, and their names. */
#include "containers.h"

#include <limits.h>

#define SLICE_UID "0c5e3b1a_7f2d_4c8e_9a61_3d2f8b7c4e10"
#define POD_SLICE "/kubepods.slice/kubepods-pod" SLICE_UID ".slice"
#define USER "/user.slice/user-1000.slice/user@1000.service"
#define PASSWORDS "root:x:0:0::/root:/bin/sh\nshort\nu:x:1000:1000::/home/u:/bin/sh\n"

#define STORAGE "/containers/storage/overlay-containers/"
#define PODMAN_LIST "[{\"id\": \"" ID_B "\"}, {\"id\": \"" ID_A "\", \"names\": [\"web\", \"x\"]}]"
#define LABELS(name)                                                                               \
    "{\"io.kubernetes.pod.namespace\": \"shop\", \"io.kubernetes.pod.name\": \"web-0\", "          \
    "\"io.kubernetes.container.name\": \"" name "\"}"
#define POD_LOG "/var/log/pods/shop_web-0_" UID "/app/0.log"
#define APP_LOG "/var/log/containers/web-0_shop_app-" ID_A ".log"

#define TASK_NAME(name, label)                                                                     \
    "{\"Name\": \"/" name "\", \"Config\": {\"Labels\": {\"" label "\": \"x\"}}}"
#define BUNDLE(space, id)                                                                          \
    "/run/containerd/io.containerd.runtime.v2.task/" space "/" id "/config.json"
#define NERDCTL_WEB "{\"annotations\": {\"nerdctl/name\": \"web\"}}"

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

TCase *runtime_tests(void)
{
    TCase *tests = host_case("runtimes");

    tcase_add_loop_test(tests, each_runtime_gives_its_names, 0, ARRAY_COUNT(runtimes));
    tcase_add_test(tests, machined_names_the_unit_of_a_machine);
    tcase_add_loop_test(tests, a_log_whose_name_is_cut_still_names_its_container, 0, 3);
    return tests;
}
