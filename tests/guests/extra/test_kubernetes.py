"""The image and the DaemonSet, applied as the manual says, under a real kubelet and containerd."""

import json
import re
import shutil
import time

import pytest
from guests.bed.debian import Debian, run
from guests.bed.kubernetes import BOX, IMAGE, NODE, NODE_ADDRESS, PATIENCE, PROGRAMS, Cluster
from support import SOURCE, wait_for

CART, REPORT = "workload__shop__cart", "workload__batch__report"
SPIN = ["busybox", "taskset", "2", "busybox", "sh", "-c", "while :; do :; done"]
# Each pod of a namespace: its owner's kind and name, and its command.
PODS = {
    "shop": [("Deployment", "cart", SPIN), ("StatefulSet", "db", None)],
    "batch": [("Deployment", "report", SPIN)],
}


def start_workloads(cluster):
    """cart and report want the same CPU all the time, and db sleeps. With a request, they
    are not set to yield."""
    request = {"resources": {"requests": {"cpu": "100m"}}}
    for namespace, owners in PODS.items():
        cluster.kubectl("create", "namespace", namespace)
        for kind, name, command in owners:
            pod = {
                "automountServiceAccountToken": False,
                "terminationGracePeriodSeconds": 1,
                "containers": [{"name": name, "image": BOX, "command": command} | request],
            }
            template = {"metadata": {"labels": {"app": name}}, "spec": pod}
            spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
            owner = {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}}
            path = cluster.write("owner.json", owner | {"spec": spec})
            cluster.kubectl("-n", namespace, "apply", "-f", path)
    for namespace, owners in PODS.items():
        for kind, name, _ in owners:
            cluster.roll_out(namespace, f"{kind}/{name}")


@pytest.fixture(scope="module")
def cluster(root, store, testrun_uid, tmp_path_factory):
    programs = {name: shutil.which(name) for name in PROGRAMS}
    if missing := [name for name, path in programs.items() if not path]:
        pytest.skip(f"not on the PATH: {', '.join(missing)}")
    folder, debian = tmp_path_factory.mktemp("cluster"), Debian(store, "amd64", testrun_uid)
    run(SOURCE / "scripts/package", folder / "debs")
    with Cluster(debian, folder, "6.1", programs, folder / "debs") as started:
        started.guest.run("systemd-run busybox nc -ll -p 2003 -e sh -c 'cat >/dev/output'")
        deploy(started, tmp_path_factory.mktemp("conf"), "kubernetes")
        start_workloads(started)
        yield started


def deploy(cluster, folder, variant):
    """Sets what an operator sets, and a shorter interval."""
    shutil.copytree(SOURCE / "conf", folder / "conf")
    for path in [
        folder / "conf/kubernetes/daemonset.yaml",
        folder / "conf/prometheus/collectd.conf",
    ]:
        text = path.read_text().replace("carbon.monitoring.svc", NODE_ADDRESS)
        path.write_text(text.replace("Interval 30", "Interval 5"))
    name, tag = IMAGE.split(":")
    image = {"name": "collectd-perf", "newName": name, "newTag": tag}
    overlay = {"resources": [f"conf/{variant}"], "images": [image]}
    (folder / "kustomization.yaml").write_text(json.dumps(overlay))
    cluster.kubectl("apply", "-k", folder)
    cluster.roll_out("collectd-perf", "daemonset/collectd-perf")


def assert_log_is_calm(guest):
    log = guest.run("cat $(ls -t /var/log/containers/collectd-perf-* | head -n 1)")
    print(log)
    (line,) = re.findall("perf plugin: .*", log)
    assert "counting on the bpf engine" in line


def run_delay(guest):
    """The nanoseconds for which cart's one task has waited, by the kernel's own account."""
    script = "cd $(dirname $(grep -ls HOSTNAME=cart- /proc/[0-9]*/environ)); cat schedstat"
    return int(guest.run(script).split()[1])


def test_graphite_gets_the_noisy_workload_as_the_culprit(cluster, tmp_path):
    guest = cluster.guest

    def values(pattern):
        lines = re.findall(
            rf"(?m)^collectd\.{NODE}\.({pattern}) (\S+) (\d+)", guest.output.read_text()
        )
        return [(name, float(value), int(stamp)) for name, value, stamp in lines]

    def culprits_since(start):
        def recent():
            return [line for line in values(rf"perf_culprit\.{CART}\.\S+") if line[2] > start]

        wait_for(lambda: len({line[2] for line in recent()}) > 2, "three intervals", PATIENCE)
        return recent()

    def assert_report_is_the_culprit():
        """Two equal tasks share a CPU, so each has half of what the node's daemons leave."""
        culprits = culprits_since(guest.now() + 5)
        print(*culprits, sep="\n")
        shares = [value for name, value, _ in culprits if name.endswith(REPORT)]
        assert 0.3 < max(shares) < 0.55
        assert not [name for name, _, _ in culprits if "workload__shop" in name.split(".")[-1]]

    deploy(cluster, tmp_path, "kubernetes")
    assert_report_is_the_culprit()
    series = {name for name, _, _ in values(r"perf(?:_metric)?\.\S+")}
    old = cluster.kubectl("-n", "shop", "get", "pods", "-l", "app=cart", "-o", "name").strip()
    cluster.kubectl("-n", "shop", "rollout", "restart", "deployment/cart")
    cluster.roll_out("shop", "deployment/cart")
    cluster.kubectl("-n", "shop", "wait", "--for=delete", f"--timeout={PATIENCE}s", old)
    assert_report_is_the_culprit()

    assert {name for name, _, _ in values(r"perf(?:_metric)?\.\S+")} == series
    assert {name.split(".")[1] for name in series} == {
        *("root", "system_slice", CART, REPORT, "workload__shop__db"),
        *(f"namespace__{name}" for name in [*PODS, "collectd-perf"]),
        "workload__collectd-perf__collectd-perf",
    }
    print(*sorted(name for name in series if CART in name), sep="\n")
    assert {value for _, value, _ in values(r"perf_health\.gauge\.bpf")} == {1}
    assert_log_is_calm(guest)


def test_a_node_remembers_its_incidents_when_the_pod_is_replaced(cluster, tmp_path):
    deploy(cluster, tmp_path, "kubernetes")

    def incidents():
        """As `kubectl exec` would ask, which needs a way from the API server to the kubelet."""
        why = "nsenter -a -t $(pidof collectd) collectd-perf why --since 1h --json"
        status, output = cluster.guest.attempt(why)
        found = json.loads(output)["incidents"] if status == 0 else []
        return [each for each in found if "/cart-" in each["name"] and each["cause"] == "neighbour"]

    first = min(each["start"] for each in wait_for(incidents, "an incident", PATIENCE))
    cluster.kubectl("-n", "collectd-perf", "rollout", "restart", "daemonset/collectd-perf")
    cluster.roll_out("collectd-perf", "daemonset/collectd-perf")
    assert min(each["start"] for each in wait_for(incidents, "the log", PATIENCE)) == first


def test_the_pod_is_confined_as_the_manifest_says(cluster, tmp_path):
    deploy(cluster, tmp_path, "kubernetes")
    guest = cluster.guest
    process = "/proc/" + wait_for(lambda: guest.attempt("pidof collectd")[1].strip(), "collectd")
    status = dict(re.findall(r"(\w+):\s*(.*)", guest.run(f"cat {process}/status")))
    assert (int(status["CapEff"], 16), status["Seccomp"]) == (1 << 21, "2")
    assert len(status["NSpid"].split()) == 1
    assert guest.run(f"cat {process}/attr/current").endswith("(enforce)")
    for path in ["etc/x", "host/var/log/pods/x", "host/sys/fs/cgroup/x"]:
        assert "Read-only" in guest.attempt(f"mkdir {process}/root/{path}")[1]


def test_the_prometheus_overlay_serves_the_kernels_own_waiting_time(cluster, tmp_path):
    guest = cluster.guest
    deploy(cluster, tmp_path, "prometheus")
    place = (
        "jsonpath={.items[0].status.podIP}:{.items[0].spec.containers[0].ports[0].containerPort}"
    )
    address = cluster.kubectl("-n", "collectd-perf", "get", "pods", "-o", place)

    def scrape(pattern):
        time.sleep(0.5)  # a scrape takes CPU time from the pods
        return re.search(pattern, guest.attempt(f"wget -qO- http://{address}/metrics")[1])

    def bracket():
        """A total of wait-time, with the kernel's account from before and after it was read."""
        before, start = run_delay(guest), guest.now()

        def later():
            found = scrape(rf'{CART}_perf_total.*type="wait-time,.*}} (\d+) (\d+)')
            return found and int(found[2]) / 1000 > start + 1 and found

        total = int(wait_for(later, "a new value", PATIENCE)[1])
        return before, total, run_delay(guest)

    pattern = rf'collectd_perf_culprit__{CART}.*{REPORT}.*"shop,cart,batch,report,".*'
    print(wait_for(lambda: scrape(pattern), "the culprit, with both sides' labels", PATIENCE)[0])
    first = bracket()
    wait_for(lambda: time.sleep(2) or run_delay(guest) > first[2] + 15e9, "more waiting", PATIENCE)
    last = bracket()
    print(first, last)
    assert last[0] - first[2] <= last[1] - first[1] <= last[2] - first[0]
    assert_log_is_calm(guest)
