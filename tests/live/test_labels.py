"""Labels: as collectd's meta data, in the command's JSON, and on their way through the writers."""

import http.server
import json
import threading

import pytest

from support import wait_for
from support.backends import Prometheus, http_get
from support.examples import make_old, skip_under_sanitizer
from support.hosts import Host

POD = "cart-5d78c9869d-x7k2p"
FAULTS = ["page-faults"]


@pytest.fixture
def host(tmp_path, mount, cgroup):
    return Host(tmp_path / "host", mount, cgroup)


@pytest.fixture
def posted(monkeypatch):
    """The values that write_http has posted. Its attribute `conf` is for collectd.conf."""

    class Values(list):
        pass

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            values.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    values = Values()
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        values.conf = (
            "<LoadPlugin write_http>\nFlushInterval 0.1\n</LoadPlugin>\n<Plugin write_http>\n"
            f'<Node "test">\nURL "http://127.0.0.1:{server.server_port}"\nFormat "JSON"\n'
            "</Node>\n</Plugin>\n"
        )
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield values
        server.shutdown()


def known_cgroups(host):
    """Makes one of each kind, and gives their labels by series name."""
    app, _ = host.pod("shop", POD, "app")
    dotted, _ = host.pod("shop", "db.eu-0", "main")
    web, job = host.docker("web.1"), host.cgroup.make("job")
    cart = {"namespace": "shop", "workload": "cart"}
    pod_path = app.path.rpartition("/")[0]
    return {
        "root": {"kind": "cgroup", "name": "/", "path": "/"},
        job.series: {"kind": "cgroup", "name": job.path, "path": job.path},
        "docker__web_1-": {"kind": "docker", "name": "docker/web.1", "path": web.path}
        | {"container": "web.1"},
        f"k8s__shop__{POD}__app": {"kind": "k8s", "name": f"k8s/shop/{POD}/app", "path": app.path}
        | {**cart, "pod": POD, "container": "app"},
        "k8s__shop__db_eu-0-": {"kind": "k8s", "name": "k8s/shop/db.eu-0/main", "path": dotted.path}
        | {"namespace": "shop", "workload": "db.eu", "pod": "db.eu-0", "container": "main"},
        f"pod__shop__{POD}": {"kind": "pod", "name": f"pod/shop/{POD}", "path": pod_path}
        | {**cart, "pod": POD},
        "workload__shop__cart": {"kind": "workload", "name": "workload/shop/cart", **cart},
        "namespace__shop": {"kind": "namespace", "name": "namespace__shop", "namespace": "shop"},
    }


def assert_labeled(expected, found):
    """`found` has a series name and labels for each value. A name's hash is not compared."""
    for start, labels in expected.items():
        seen = [each for name, each in found if name.startswith(start)]
        assert seen and all(each == labels for each in seen), (start, seen)


def test_each_value_has_its_labels_as_meta_data(collectd, host, posted):
    expected = known_cgroups(host)
    daemon = collectd(conf=posted.conf, HostRoot=host.root, Labels=True)
    daemon.settle()
    daemon.stop()
    assert_labeled(expected, [(value["plugin_instance"], value["meta"]) for value in posted])
    health = [value["meta"] for value in posted if value["plugin"] == "perf_health"]
    assert health and all(meta == {"kind": "health", "name": "health"} for meta in health)


def test_there_are_no_labels_by_default(cli, collectd, posted):
    collectd(conf=posted.conf, Cgroup="/").stop()
    assert posted and not any("meta" in value for value in posted)
    rows = cli("stat", "--json", "--count", 1, "--interval", 0.01, "--cgroup", "/").rows
    assert rows and not any("labels" in row for row in rows)


def test_stat_has_the_same_labels(cli, host):
    expected = known_cgroups(host)
    flags = "--labels", "--host-root", host.root, "--count", 1, "--interval", 0.1
    rows = cli("stat", "--json", *flags).rows
    assert_labeled(expected, [(row["instance"], row["labels"]) for row in rows])
    assert {line.count(",") for line in cli("stat", "--csv", *flags).stdout.splitlines()} == {4}


def test_a_culprit_has_the_labels_of_both_sides(collectd, host, posted, two_cpus):
    victim, hog = host.pod("shop", POD, "app")[0], host.docker("backup")
    daemon = collectd(conf=posted.conf, HostRoot=host.root, Labels=True, Engine="bpf")
    for cgroup in victim, hog:
        cgroup.start("pin", two_cpus[0], "spin", 60000)
    name = f"k8s__shop__{POD}__app"

    def sent(plugin, last):
        key = "plugin", "plugin_instance", "type_instance"
        return [each["meta"] for each in posted if [*map(each.get, key)] == [plugin, name, last]]

    meta = daemon.wait(lambda: sent("perf_culprit", "docker__backup"), "the culprit")[0]
    daemon.stop()
    culprit = {"kind": "docker", "name": "docker/backup", "path": hog.path, "container": "backup"}
    assert meta == sent("perf", "wait-time")[0] | {f"culprit_{k}": v for k, v in culprit.items()}
    assert not any("culprit_kind" in meta for meta in sent("perf_metric", "wait_percent"))


def test_a_culprit_in_prometheus_has_its_victims_labels(collectd, host, two_cpus, tmp_path):
    skip_under_sanitizer("the work here is the servers' and their configuration's")
    pod = host.pod("shop", "db.eu-0", "main")[0]
    for cgroup in host.cgroup.make("shop/web.service"), host.docker("a,b"), pod:
        cgroup.start("pin", two_cpus[0], "spin", 60000)
    with Prometheus(tmp_path) as server:
        daemon = collectd(conf=server.conf, interval=0.5, HostRoot=host.root)
        for victim in f'name="{host.cgroup.path}/shop/web.service"', 'pod="db.eu-0", kind="k8s"':
            query = f'perf_culprit_wait_ratio{{{victim}, culprit_kind="docker"}}'
            ((labels, _),) = daemon.wait(lambda: server.query(query), victim, 10)
            ((counters, _),) = server.query(f"perf_page_faults_total{{{victim}}}")
            own = {key: value for key, value in labels.items() if not key.startswith("culprit")}
            assert own | {"__name__": counters["__name__"]} == counters


# What a container is called, and its label.
ODD_NAMES = {
    'say "hi" \\': 'say "hi" \\',
    "two\nlines\x1b[2J": "two?lines?[2J",
    "bad\udcff\udcc3": "bad??",
    "a,b;c=d e": "a,b;c=d e",
    "%{meta:name}": "%{meta:name}",
    "büro": "büro",
    "é" * 120: "é" * 120,
    "x" + "é" * 120: "x" + "é" * 120,
    "x" * 250: "x" * 250,
}


def make_odd_names(host):
    """A container and a pod for each, a long path, and a plain container after them."""
    for name in ODD_NAMES:
        text = json.dumps({"Name": f"/{name}"}, ensure_ascii=False)
        container_id = host.docker("").path[-70:-6]
        config = host.path(f"/var/lib/docker/containers/{container_id}/config.v2.json")
        config.write_bytes(text.encode(errors="surrogateescape"))
        host.pod("shop", name[:80], "app")
    host.cgroup.make("/".join(['"' * 250] * 8))
    host.docker("plain")
    make_old(host.cgroup)


def test_odd_names_are_plain_text_in_json(cli, host):
    make_odd_names(host)
    flags = "--labels", "--host-root", host.root, "--count", 1, "--interval", 0.1
    labels = [row["labels"] for row in cli("stat", "--json", *flags, "-e", "page-faults").rows]
    found = {each["container"] for each in labels if each["kind"] == "docker"}
    assert found == {*ODD_NAMES.values(), "plain"}
    assert all(value.isprintable() for each in labels for value in each.values())


def test_odd_names_cost_no_series_in_any_writer(collectd, host, posted, carbon, influxdb):
    make_odd_names(host)
    writers = posted.conf, carbon.write_graphite("StoreRates false"), influxdb.network
    conf = "".join(writers) + influxdb.write_influxdb_udp
    daemon = collectd(events=FAULTS, conf=conf, interval=0.5, HostRoot=host.root, Labels=True)
    daemon.settle()
    daemon.stop()
    sent = daemon.cgroups()
    assert sum(name.startswith("docker__") for name in sent) == len(ODD_NAMES) + 1
    assert {value["plugin_instance"] for value in posted if value["plugin"] == "perf"} == sent
    for route in "network", "write_influxdb_udp":
        query = "SELECT count(value) FROM /^perf(_value)?$/ GROUP BY instance"
        wait_for(lambda: {row["instance"] for row in influxdb.query(route, query)} == sent, route)
    files = [carbon.storage / f"host/perf-{name}/perf-page-faults.wsp" for name in sent]
    wait_for(lambda: all(file.exists() for file in files), "carbon's files")
    assert not daemon.complaints


def test_prometheus_gets_exact_labels_or_none(collectd, host, tmp_path):
    skip_under_sanitizer("the work here is the servers' and their configuration's")
    expected = known_cgroups(host)
    long = {"namespace": "n" * 63, "workload": "w" * 52, "pod": "w" * 52 + "-0"}
    host.pod(long["namespace"], long["pod"], "c" * 50, "d" * 63)
    make_odd_names(host)
    events = [*FAULTS, "cpu-clock", "software/config=3,name=a-b-c-d-e-f-g-h/"]
    with Prometheus(tmp_path) as server:
        daemon = collectd(
            events=events, conf=server.conf, interval=0.5, HostRoot=host.root, PerCPU=True
        )
        daemon.wait(lambda: server.query("perf_health_up"), "a scrape")
        found = [labels for labels, _ in server.query("perf_page_faults_total")]
        assert len(found) == server.query("perf_health_cgroups")[0][1] + sum(
            labels["kind"] in ("workload", "namespace") for labels in found
        )
        names = {labels["__name__"] for labels, _ in server.query('{cgroup="root"}')}
        assert {"perf_cpu_clock_nanoseconds_total", "perf_percpu_page_faults_total"} < names
        assert server.query('perf_percpu_page_faults_total{cgroup="root", cpu="0"}')
        assert server.query('perf_other_total{cgroup="root", event="a-b-c-d-e-f-g-h"}')
        assert not server.query('{__name__=~"collectd_.*"}')

        for labels in found:
            del labels["__name__"], labels["job"], labels["instance"]
        for labels in expected.values():
            labels.pop("path", None)
            if "namespace" in labels:
                del labels["name"]
        assert_labeled(expected, [(labels.pop("cgroup"), labels) for labels in found])
        # The second container's name finds no room.
        assert {"kind": "k8s", **long, "container": "c" * 50} in found
        assert {"kind": "k8s", **long} in found
        containers = {each.get("container") for each in found if each["kind"] == "docker"}
        assert containers == {
            "plain",
            "web.1",
            None,
            'say "hi" \\',
            "two?lines?[2J",
            "bad??",
            "büro",
        }
        pods = {each.get("pod") for each in found if each.get("namespace") == "shop"}
        assert pods <= {POD, "db.eu-0", None, *(name[:80] for name in ODD_NAMES.values())}

        # write_prometheus must find each series again to forget it.
        host.cgroup.remove()
        host.cgroup.make()

        def exported():
            return http_get(server.exporter_port, "/metrics")

        daemon.wait(lambda: "shop" not in exported() and "docker" not in exported(), "their end")
        assert not [line for line in daemon.complaints if "MHD_OPTION" not in line]
