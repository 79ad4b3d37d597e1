"""Containers' series in real collectd, with made-up runtime files under a HostRoot."""

import secrets
import subprocess

import pytest
import yaml

from live import GETPPID, GETPPID_EVENT, growth, traced
from support import BUILD
from support.cgroups import Cgroup
from support.examples import CONF, code_blocks, make_old, replace
from support.hosts import Host, contain

FAULTS = "page-faults"


@pytest.fixture
def host(tmp_path, mount, tracefs, cgroup):
    return Host(tmp_path / "host", mount, cgroup)


@pytest.fixture
def monitor(collectd, host):
    def start(**settings):
        settings = {"HostRoot": host.root, "Cgroup": host.cgroup.pattern, **settings}
        return collectd(events=[GETPPID_EVENT], **settings)

    return start


def assert_calls(daemon, expected):
    daemon.settle()
    assert {series: daemon.total(series, GETPPID) for series in expected} == expected


def assert_faults_count(daemon, series, cgroup):
    """For a daemon that has the default events. The workload has a few faults of its own."""
    assert 1000 <= growth(daemon, series, FAULTS, lambda: cgroup.run("touch", 1000)) <= 1100


def test_pods_and_namespaces_sum_their_containers(host, monitor, engine):
    app, proxy, sandbox = host.pod("shop", "web-0", "app", "proxy")
    database, _ = host.pod("shop", "db-0", "db")
    dns, _ = host.pod("kube-system", "dns", "dns")
    inside = app.make("inside")
    daemon = monitor(Engine=engine)
    for cgroup, calls in (inside, 1000), (proxy, 2000), (sandbox, 4000), (database, 8000):
        cgroup.run("getppid", calls)
    dns.run("getppid", 500)

    expected = {
        "k8s__shop__web-0__app": 1000,
        "k8s__shop__web-0__proxy": 2000,
        "k8s__shop__db-0__db": 8000,
        "k8s__kube-system__dns__dns": 500,
        "pod__shop__web-0": 7000,
        "pod__shop__db-0": 8000,
        "pod__kube-system__dns": 500,
        "workload__shop__web": 7000,
        "workload__shop__db": 8000,
        "workload__kube-system__dns": 500,
        "namespace__shop": 15000,
        "namespace__kube-system": 500,
        f"{host.cgroup.series}__kubepods_slice": 15500,
    }
    assert_calls(daemon, expected)
    assert daemon.cgroups() == {*expected, "root", host.cgroup.series}
    assert daemon.health("cgroups_unnamed") == 0
    assert not daemon.complaints


def test_the_sum_of_containers_never_exceeds_root(host, monitor, engine):
    outer, _ = host.pod("ci", "runner", "node")
    # A cluster inside a pod, whose containers would count twice if they had such names too.
    inner, _ = Host(host.root, None, outer, folders=()).pod("nested", "job", "step")
    daemon = monitor(Engine=engine, Cgroup="k8s__*")
    inner.run("getppid", 50000)
    daemon.settle()
    daemon.stop()

    assert daemon.cgroups() == {"root", "k8s__ci__runner__node"}
    roots = dict(daemon.counts("root", GETPPID))
    points = daemon.counts("k8s__ci__runner__node", GETPPID)
    assert points[-1].value >= 50000
    assert all(point.value <= roots[point.time] for point in points[1:])


def test_a_late_name_loses_no_count_and_leaves_no_stray_series(host, monitor, engine):
    daemon = monitor(Engine=engine)
    container_id = secrets.token_hex(32)
    container = host.cgroup.make(f"docker-{container_id}.scope")
    daemon.settle()
    container.run("getppid", 3000)
    daemon.settle()
    host.name_docker(container_id, "late")

    daemon.watch("docker__late")
    assert_calls(daemon, {"docker__late": 3000})
    assert daemon.counts("docker__late", GETPPID)[0].value == 0
    assert daemon.cgroups() == {"root", host.cgroup.series, "docker__late"}


def test_a_restarted_container_keeps_its_series(host, monitor, engine):
    first = host.docker("web")
    daemon = monitor(Engine=engine, Cgroup="docker__web")
    first.run("getppid", 1000)
    second = host.docker("web")
    daemon.settle()
    first.remove()
    second.run("getppid", 2000)

    assert_calls(daemon, {"docker__web": 3000})
    values = [point.value for point in daemon.counts("docker__web", GETPPID)]
    assert values == sorted(values)


def test_a_namespace_keeps_the_counts_of_a_removed_pod(host, monitor, engine):
    stays, _ = host.pod("shop", "web-0", "app")
    goes, sandbox = host.pod("shop", "job", "app")
    daemon = monitor(Engine=engine, Cgroup="namespace__shop")
    goes.run("getppid", 1000)
    for folder in goes.folder, sandbox.folder, goes.folder.parent:
        folder.rmdir()
    daemon.settle()
    stays.run("getppid", 2000)

    assert_calls(daemon, {"namespace__shop": 3000})
    assert daemon.cgroups() == {"root", "namespace__shop"}


def test_a_workload_outlasts_a_rollout_whatever_the_limits(host, monitor, engine):
    old = [host.pod("shop", f"cart-5d78c9869d-{end}", "app")[0] for end in ("x7k2p", "9xk2w")]
    shell, _ = host.pod("shop", "debug-shell", "sh")
    daemon = monitor(Engine=engine, Cgroup="workload__*", MaxCgroups=1, MinAge=3600)
    for app in *old, shell:
        app.run("getppid", 1000)
    for app in old:
        Cgroup(app.mount, app.path.rpartition("/")[0]).remove()
    daemon.settle()
    new, _ = host.pod("shop", "cart-6f7d8c4b9-qq4zt", "app")
    daemon.settle()
    new.run("getppid", 300)

    expected = {"workload__shop__cart": 2300, "workload__shop__debug-shell": 1000}
    assert_calls(daemon, expected)
    assert daemon.cgroups() == {"root", *expected}
    values = [point.value for point in daemon.counts("workload__shop__cart", GETPPID)]
    assert values == sorted(values)


def test_a_pod_too_brief_for_series_is_in_its_namespace(host, monitor, engine):
    daemon = monitor(Engine=engine, Cgroup=["pod__*", "namespace__*"], MinAge=3600)
    app, _ = host.pod("batch", "job", "app")
    daemon.settle()
    app.run("getppid", 1000)
    (host.cgroup / "kubepods.slice").remove()

    assert_calls(daemon, {"namespace__batch": 1000})
    assert daemon.cgroups() == {"root", "namespace__batch"}


def test_a_pod_that_lives_between_two_reads_is_in_its_namespace(host, monitor):
    daemon = monitor(Engine="bpf", Cgroup="namespace__*", interval=2)
    daemon.settle(reads=1)
    app, _ = host.pod("batch", "job", "app")
    app.run("getppid", 1000)
    (host.cgroup / "kubepods.slice").remove()

    daemon.watch("namespace__batch")
    daemon.wait(lambda: daemon.total("namespace__batch", GETPPID) == 1000, "the count")


@pytest.mark.parametrize("pattern", ["namespace__*", ["namespace__*", "pod__*"]])
def test_a_namespace_is_whole_with_more_pods_than_the_cap(host, monitor, engine, pattern):
    apps = [host.pod("shop", f"web-{number}", "app")[0] for number in range(4)]
    daemon = monitor(Engine=engine, Cgroup=pattern, MaxCgroups=3)
    apps.append(host.pod("shop", "late", "app")[0])
    daemon.settle()
    for app in apps:
        app.run("getppid", 1000)

    assert_calls(daemon, {"namespace__shop": 5000})
    assert sum(name.startswith("pod__") for name in daemon.cgroups()) in (0, 2)


def test_a_namespace_is_not_sent_while_direct_cannot_count_a_pod(host, monitor, tmp_path):
    host.pod("shop", "web-0", "app")
    host.pod("other", "web-0", "app")
    daemon = monitor(Engine="direct", Cgroup=["namespace__*", "workload__*"])
    refuse = ["--trace=perf_event_open", "--inject=perf_event_open:error=EMFILE"]
    with traced(daemon, tmp_path / "trace", *refuse):
        app, _ = host.pod("shop", "web-1", "app")
        daemon.settle(reads=4)
        assert is_sent(daemon, "namespace__other") and not is_sent(daemon, "namespace__shop")
        assert is_sent(daemon, "workload__other__web")
        assert not is_sent(daemon, "workload__shop__web")
    Cgroup(app.mount, app.path.rpartition("/")[0]).remove()
    daemon.wait(lambda: is_sent(daemon, "namespace__shop"), "the sum to be whole again")


def is_sent(daemon, series):
    daemon.settle()
    return daemon.counts(series, GETPPID)[-1].time >= daemon.counts("root", GETPPID)[-2].time


@pytest.mark.parametrize("own_series", [False, True])
def test_a_pod_without_a_name_holds_no_sum_back_and_joins_later(host, monitor, engine, own_series):
    app, _ = host.pod("shop", "web-0", "app")
    uid = "0c5e3b1a-7f2d-4c8e-9a61-3d2f8b7c4e10"
    pod = host.cgroup.make(f"kubepods/pod{uid}")
    make_old(host.cgroup)
    patterns = ["namespace__*", "workload__*"] + ["pod__*"] * own_series
    daemon = monitor(Engine=engine, Cgroup=patterns)
    for cgroup in app, pod, app, pod:
        cgroup.run("getppid", 500)
        daemon.settle()
    assert_calls(daemon, {"namespace__shop": 1000, "workload__shop__web": 1000})
    assert_has_no_gap(daemon, "namespace__shop")
    assert daemon.health("cgroups_unnamed") == 1

    host.write(f"/var/log/pods/shop_late_{uid}/log")
    daemon.watch("workload__shop__late")
    pod.run("getppid", 7)
    expected = {"workload__shop__late": 1007, "namespace__shop": 2007}
    if own_series:
        expected |= {"pod__0c5e3b1a": 1000, "pod__shop__late": 7}
    assert_calls(daemon, expected)
    assert daemon.health("cgroups_unnamed") == 0


def assert_has_no_gap(daemon, series):
    times = [point.time for point in daemon.counts(series, GETPPID)]
    roots = [point.time for point in daemon.counts("root", GETPPID)]
    assert len(times) > 4 and len(times) >= len(roots) - 1


def test_a_cluster_in_a_container_is_not_this_nodes(host, monitor, engine, tmp_path):
    app, _ = host.pod("shop", "web-0", "app")
    node = host.cgroup.make(f"docker/{secrets.token_hex(32)}/kubelet.slice")
    inner, _ = Host(tmp_path / "kind", None, node, folders=()).pod("shop", "web-1", "app")
    make_old(host.cgroup)
    daemon = monitor(Engine=engine, Cgroup=["namespace__*", "pod__*"])
    for cgroup in app, inner, app, inner:
        cgroup.run("getppid", 500)
        daemon.settle()

    assert_calls(daemon, {"namespace__shop": 1000})
    assert_has_no_gap(daemon, "namespace__shop")
    assert daemon.cgroups() == {"root", "namespace__shop", "pod__shop__web-0"}
    assert daemon.health("cgroups_unnamed") == 0


@pytest.mark.parametrize("selected", [True, False])
def test_a_container_outside_its_pods_cgroup_counts_in_the_pod(host, monitor, engine, selected):
    sandbox = host.pod("shop", "web-0")[0]
    pod = sandbox.folder.parent.name

    def stray(name):
        container_id = secrets.token_hex(32)
        host.write(f"/var/log/containers/web-0_shop_{name}-{container_id}.log")
        return host.cgroup.make(f"containerd.service/{pod}:cri-containerd:{container_id}")

    early = stray("early")
    patterns = [f"{host.cgroup.path}/*", "pod__*", "namespace__*", "workload__*"]
    patterns += ["k8s__*"] * selected
    daemon = monitor(Engine=engine, Cgroup=patterns)
    late = stray("late")
    daemon.settle()
    for cgroup, calls in (early, 1000), (late, 200), (sandbox, 30):
        cgroup.run("getppid", calls)
    late.remove()

    expected = {"pod__shop__web-0": 1230, "workload__shop__web": 1230, "namespace__shop": 1230}
    expected[f"{host.cgroup.series}__kubepods_slice"] = 30
    expected[f"{host.cgroup.series}__containerd_service"] = 1200
    if selected:
        expected |= {"k8s__shop__web-0__early": 1000, "k8s__shop__web-0__late": 200}
    assert_calls(daemon, expected)
    assert daemon.cgroups() == {"root", *expected}


def test_a_pod_that_had_to_wait_for_room_includes_its_outside_container(host, monitor, engine):
    uid, container_id = secrets.token_hex(16), secrets.token_hex(32)
    pod = f"kubepods-pod{uid}.slice"
    host.write(f"/var/log/containers/web-0_shop_app-{container_id}.log")
    app = host.cgroup.make(f"containerd.service/{pod}:cri-containerd:{container_id}")
    filler = host.docker("filler")
    daemon = monitor(Engine=engine, Cgroup=["k8s__*", "pod__*", "docker__*"], MaxCgroups=3)
    host.cgroup.make(f"kubepods.slice/{pod}")
    daemon.settle()
    app.run("getppid", 1)
    daemon.settle()
    host.write(f"/var/log/pods/shop_web-0_{uid}/log")
    daemon.wait(lambda: daemon.health("cgroups_skipped") == 1, "the pod's name")
    filler.remove()
    daemon.watch("pod__shop__web-0")
    app.run("getppid", 1000)

    assert_calls(daemon, {"k8s__shop__web-0__app": 1001, "pod__shop__web-0": 1000})


def test_in_a_container_the_series_are_those_of_the_host(host, monitor, engine):
    app, _ = host.pod("shop", "web-0", "app")
    prefix = contain(host.cgroup)
    daemons = [monitor(Engine=engine), monitor(Engine=engine, prefix=prefix)]
    web = host.docker("web")
    for daemon in daemons:
        daemon.watch("docker__web")
    app.run("getppid", 1000)
    web.run("getppid", 2000)

    for daemon in daemons:
        assert_calls(daemon, {"k8s__shop__web-0__app": 1000, "docker__web": 2000})
        assert not daemon.complaints
    assert daemons[0].series.keys() == daemons[1].series.keys()
    assert len({daemon.total("docker__web", GETPPID) for daemon in daemons}) == 1


def test_in_a_container_without_hostroot_a_warning_names_the_remedy(cgroup, collectd, engine):
    daemon = collectd(events=[FAULTS], Engine=engine, prefix=contain(cgroup))
    inner = cgroup.make("container/inner")
    daemon.watch("inner")

    assert_faults_count(daemon, "inner", inner)
    assert daemon.cgroups() == {"root", "inner"}
    (complaint,) = daemon.complaints
    assert "only this container's cgroups" in complaint and "HostRoot" in complaint


def test_the_daemonset_counts_sums_with_its_own_mounts(tmp_path, mount, cgroup, collectd, carbon):
    _, settings, daemonset = yaml.safe_load_all((CONF / "kubernetes/daemonset.yaml").read_text())
    template = daemonset["spec"]["template"]
    (container,) = template["spec"]["containers"]
    volumes = {volume["name"]: volume for volume in template["spec"]["volumes"]}
    assert daemonset["spec"]["selector"]["matchLabels"] == template["metadata"]["labels"]
    assert volumes["config"]["configMap"]["name"] == settings["metadata"]["name"]
    assert template["spec"]["hostPID"]
    assert container["image"] in (CONF / "kubernetes/Dockerfile").read_text()

    node = Host(tmp_path / "node", mount, cgroup)
    app, _ = node.pod("shop", "web-0", "app")
    make_old(cgroup)
    for use in container["volumeMounts"]:
        if source := volumes[use["name"]].get("hostPath"):
            if source.get("type") == "DirectoryOrCreate":
                node.path(source["path"]).mkdir(parents=True)
            target = tmp_path / use["mountPath"].lstrip("/")
            target.mkdir(parents=True, exist_ok=True)
            mount("--rbind", "--read-only", node.path(source["path"]), target)
    (tmp_path / "hostname.conf").touch()
    changes = {
        '"/tmp': f'"{tmp_path}',
        '"/host"': f'"{tmp_path}/host"',
        '"/etc/collectd': f'"{tmp_path}',
    }
    writer = {
        "carbon.monitoring.svc": "127.0.0.1",
        '"2003"': f'"{carbon.port}"',
        "Interval 30": "Interval 0.1",
    }
    (tmp_path / "writer.conf").write_text(replace(settings["data"]["writer.conf"], writer))
    conf = replace(settings["data"]["collectd.conf"], changes)
    rights = container["securityContext"]["capabilities"]["add"]
    only = "--bounding-set=-all," + ",".join(f"+{right.lower()}" for right in rights)
    daemon = collectd(conf=conf, prefix=[*contain(cgroup), "setpriv", only])

    assert_faults_count(daemon, "namespace__shop", app)
    assert_faults_count(daemon, "workload__shop__web", app)
    assert daemon.cgroups() - {"system_slice"} == {"root", "namespace__shop", "workload__shop__web"}
    assert daemon.health("bpf") == 1
    daemon.wait(
        lambda: carbon.values(f"collectd.host.perf.namespace__shop.perf.{FAULTS}"), "carbon"
    )


def test_the_docker_command_mounts_what_the_plugin_reads(tmp_path, mount, cgroup, collectd):
    (command,) = code_blocks("containers.md", "sh")
    node = Host(tmp_path / "node", mount, cgroup)
    web = node.docker("web")
    for source, target, _ in (word.split(":") for word in command.split() if ":/host" in word):
        (tmp_path / target[1:]).mkdir(parents=True)
        mount("--rbind", "--read-only", node.path(source), tmp_path / target[1:])
    daemon = collectd(HostRoot=tmp_path / "host", Cgroup="docker__*", prefix=contain(cgroup))

    assert_faults_count(daemon, "docker__web", web)


def test_no_failed_allocation_loses_or_changes_a_name(tmp_path, mount, cgroup):
    host = Host(tmp_path, mount, cgroup, folders=())
    host.path("/cgroup").mkdir()
    mount("--bind", cgroup, host.path("/cgroup"))
    host.docker("web")
    host.pod("shop", "web-0", "app")
    make_old(cgroup)
    output = subprocess.check_output([BUILD / "faults-containers", tmp_path], text=True)

    runs = [" ".join(sorted(line.split())) for line in output.splitlines()]
    assert len(runs) > 50
    assert set(runs) == {
        "docker__web k8s__shop__web-0__app kubepods_slice namespace__shop pod__shop__web-0 root "
        "workload__shop__web"
    }


def test_a_cgroup_below_one_of_many_siblings_is_found(cgroup, collectd):
    leaves = [cgroup.make(f"{parent}/{number}") for parent in "ab" for number in range(20)]
    deep = leaves[7].make("deep")
    daemon = collectd(events=[FAULTS], Cgroup=[f"{cgroup.path}/*/*/**"], IgnoreCgroup="/")
    assert daemon.cgroups() == {each.series for each in (*leaves, deep)}
