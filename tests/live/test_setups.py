"""The set-ups in conf/ with real servers, and the queries of docs/series.md on them."""

import json
import os
import re
import socket
import subprocess
import time

import pytest

from support import PATIENCE, wait_for
from support.backends import ExampleInfluxDB, Prometheus, Server, free_port
from support.examples import CONF, code_blocks, example, make_old, skip_under_sanitizer
from support.hosts import Host

RENDER = """
import django, sys
django.setup()
from django.test import Client
answer = Client().get("/render", {"target": sys.argv[1], "from": "-5min", "format": "json"})
assert answer.status_code == 200, answer.content
sys.stdout.buffer.write(answer.content)
"""

TOP_TEN = {f"k8s__shop__web-{number}__app": number for number in range(3, 13)}
IPC = {"namespace__shop": 1100 / 1400, "namespace__batch": 3}
BANDWIDTH = {"socket0": 5e9, "socket1": 7e9}


def fleet(step):
    """What two nodes with a PMU would send, at some step in time."""
    for number in range(1, 13):
        yield f"a/perf_metric-k8s__shop__web-{number}__app/gauge-cpus_used", number
    yield "a/perf_metric-root/gauge-cpus_used", 78
    for host, namespace, instructions, cycles in (
        ("a", "shop", 100, 400),
        ("b", "shop", 1000, 1000),
        ("a", "batch", 600, 200),
    ):
        yield f"{host}/perf-namespace__{namespace}/perf-instructions", instructions * step
        yield f"{host}/perf-namespace__{namespace}/perf-cycles", cycles * step
    for name, rate in BANDWIDTH.items():
        yield f"a/perf_uncore_metric-{name}/gauge-memory_read_bytes_per_s", rate


@pytest.fixture
def send(collectd, cgroup, tmp_path):
    """Runs a set-up's collectd.conf, with work in `cgroup` and a made-up fleet's values."""

    def run(name, changes):
        changes = {"Interval 10": "Interval 1", "LoadPlugin syslog": "", **changes}
        door = f'LoadPlugin unixsock\n<Plugin unixsock>\nSocketFile "{tmp_path}/s"\n</Plugin>\n'
        make_old(cgroup)
        daemon = collectd(conf=example(name, changes) + door, interval=1)
        cgroup.run("touch", 5000)
        with socket.socket(socket.AF_UNIX) as client:
            wait_for(lambda: client.connect_ex(f"{tmp_path}/s") == 0, "collectd's socket")
            answers, start = client.makefile(), int(time.time()) - 50
            for step in range(1, 5):
                for identifier, value in fleet(step):
                    line = f"PUTVAL {identifier} interval=10 {start + 10 * step}:{value}\n"
                    client.sendall(line.encode())
                    assert answers.readline().startswith("0 ")
        return daemon

    return run


def render(folder, target):
    """The stored values of each series that graphite-web gives for a target."""
    (folder / "graphite_settings.py").write_text(
        f"SECRET_KEY = 'test'\nSTORAGE_DIR = LOG_DIR = CONF_DIR = '{folder}'\n"
        f"WHISPER_DIR = '{folder}/whisper'\nCARBONLINK_HOSTS = []\nTIME_ZONE = 'UTC'\n"
    )
    settings = {
        "PYTHONPATH": str(folder),
        "DJANGO_SETTINGS_MODULE": "graphite.settings",
        "GRAPHITE_SETTINGS_MODULE": "graphite_settings",
    }
    output = subprocess.check_output(
        ["/usr/bin/python3", "-c", RENDER, target], env={**os.environ, **settings}, timeout=PATIENCE
    )
    return {
        series["target"]: [value for value, _ in series["datapoints"] if value is not None]
        for series in json.loads(output)
    }


def test_the_graphite_setup_answers_the_documented_queries(send, cgroup, tmp_path):
    interval = re.search(r"^Interval (\d+)", example("graphite/collectd.conf", {}), re.M)[1]
    schemas = example("graphite/storage-schemas.conf", {})
    assert re.search(r"\[perf\].*?retentions = (\d+)s", schemas, re.S)[1] == interval
    (tmp_path / "storage-schemas.conf").write_text(schemas)
    port = free_port()
    folders = "/var/lib/graphite/", "/etc/carbon/", "/var/log/carbon/", "/var/run/"
    changes = {"2003": port, "7002": free_port(), "USER = _graphite": ""}
    changes.update((folder, f"{tmp_path}/") for folder in folders)
    (tmp_path / "carbon.conf").write_text(example("graphite/carbon.conf", changes))
    command = ["/usr/bin/carbon-cache", f"--config={tmp_path}/carbon.conf", "--debug", "start"]

    def answers(query, expected):
        found = render(tmp_path, query.replace("\n", ""))
        means = {name.split(".")[-1]: sum(v) / len(v) for name, v in found.items() if v}
        return means == pytest.approx(expected)

    with Server(tmp_path, command, port):
        daemon = send("graphite/collectd.conf", {"2003": port})
        ours = f"collectd.host.perf.{cgroup.series}.perf.page-faults"
        daemon.wait(lambda: render(tmp_path, ours).get(ours), "the plugin's own series")
        queries = code_blocks("series.md", "graphite")[:3]
        for query, expected in zip(queries, (TOP_TEN, IPC, BANDWIDTH), strict=True):
            daemon.wait(lambda: answers(query, expected), query)
        daemon.stop()
    stored = tmp_path / "whisper" / (ours.replace(".", "/") + ".wsp")
    assert stored.stat().st_size // 1000 == int(re.search(r"(\d+) kB", schemas)[1])
    assert stored.stat().st_blocks * 512 < stored.stat().st_size / 8

    # A series that has had no value for a month goes, and nothing else does.
    foreign = tmp_path / "whisper/collectd/host/cpu/0.wsp"
    foreign.parent.mkdir()
    foreign.touch()
    before = set(tmp_path.rglob("*.wsp"))
    for path in stored, foreign:
        os.utime(path, (time.time(), time.time() - 31 * 86400))
    rule = example("graphite/tmpfiles.conf", {"/var/lib/graphite": tmp_path})
    subprocess.run(["systemd-tmpfiles", "--clean", "-"], input=rule, text=True, check=True)
    assert before - set(tmp_path.rglob("*.wsp")) == {stored}


def test_the_influxdb_setup_answers_the_documented_queries(send, cgroup, tmp_path):
    with ExampleInfluxDB(tmp_path) as server:

        def answer(query, column):
            return {row["instance"]: row[column] for row in server.query("collectd", query)}

        daemon = send("influxdb/collectd.conf", {"25826": server.network_port})
        ours = "SELECT max(value) FROM perf_value WHERE type_instance = 'page-faults' GROUP BY *"
        daemon.wait(lambda: 5000 <= answer(ours, "max").get(cgroup.series, 0) < 5100, "the count")
        results = ("cpus", TOP_TEN), ("ipc", IPC), ("bytes_per_s", BANDWIDTH)
        queries = code_blocks("series.md", "sql")[:3]
        for query, (column, expected) in zip(queries, results, strict=True):
            assert answer(query, column) == pytest.approx(expected), query


# What a user may have: a plugin, and perhaps a chain that keeps it from some writers.
OWN = "LoadPlugin uptime\n"
OWN_CHAIN = 'PostCacheChain "mine"\n<Chain "mine">\nTarget "perf_write"\n</Chain>\n'


@pytest.mark.parametrize("own", [OWN, OWN + OWN_CHAIN], ids=["no chain", "a chain"])
def test_all_setups_work_beside_each_other_and_a_users_own(
    collectd, carbon, cgroup, mount, tmp_path, own
):
    skip_under_sanitizer("the work here is the servers' and their configuration's")
    host = Host(tmp_path / "host", mount, cgroup)
    app, _ = host.pod("shop", "cart-5d78c9869d-x7k2p", "app")
    make_old(cgroup)
    app.start("repeat", 1000000, "touch", 10, "sleep", 5)
    for name in "influxdb", "prometheus":
        (tmp_path / name).mkdir()
    with ExampleInfluxDB(tmp_path / "influxdb") as influxdb, Prometheus(
        tmp_path / "prometheus"
    ) as prometheus:
        changes = {"Interval 10": "Interval 0.5", "LoadPlugin syslog": "", "2003": carbon.port}
        parts = [
            own,
            example("alert.conf", {"busy_cpi": "cpus_used", "WarningMax 4": "WarningMax -1"}),
            example("graphite/collectd.conf", changes),
            influxdb.conf("collectd.conf", 0.5),
            prometheus.conf,
            influxdb.conf("tags.conf", 0.5),
        ]
        daemon = collectd(
            conf="".join(parts), interval=0.5, HostRoot=host.root, Cgroup="workload__*"
        )
        cart = "workload__shop__cart"
        results = {
            "Graphite's rates": lambda: any(
                carbon.values(f"collectd.host.perf.{cart}.perf.page-faults")
            ),
            "InfluxDB's": lambda: influxdb.query(
                "collectd", f"SELECT * FROM perf_value WHERE instance = '{cart}' AND host = 'host'"
            ),
            "its tags": lambda: influxdb.query(
                "collectd", """SELECT * FROM "perf.page-faults.perf" WHERE workload = 'cart'"""
            ),
            "Prometheus'": lambda: prometheus.query('perf_page_faults_total{workload="cart"}'),
            "the threshold": lambda: re.search(f"WARNING.*instance = {cart}", daemon.log),
            "the user's writer": lambda: daemon.counts(cart, "page-faults"),
            "the user's values": lambda: carbon.values("collectd.host.uptime.uptime"),
        }
        for what, result in results.items():
            daemon.wait(result, what, 20)

        # Nobody gets another's form of a value, or the same one twice.
        exported = prometheus.query('{__name__=~"collectd_.*"}')
        assert {labels["__name__"] for labels, _ in exported} == {"collectd_uptime"}
        measurements = {row["name"] for row in influxdb.query("collectd", "SHOW MEASUREMENTS")}
        assert not [name for name in measurements if re.search(r"__|root|uptime\.", name)]
        assert {path.name for path in (carbon.storage / "collectd").iterdir()} == {"host"}
        assert all(len(points) == len(set(points)) for points in daemon.series.values())
        assert not [line for line in daemon.complaints if not re.search("MHD_|Notif", line)]


def test_no_step_of_the_manual_overwrites_a_file():
    for page in "first-graph.md", "prometheus.md", "../README.md":
        for script in code_blocks(page, "sh"):
            assert not re.search(r"\bcp (?!-n )|\bmv |[^>]> */etc/", script), script


def test_the_sysctl_allows_influxdbs_buffer():
    name, limit = example("influxdb/sysctl.conf", {}).splitlines()[-1].split(" = ")
    assert name == "net.core.rmem_max"
    assert f"read-buffer = {limit}\n" in (CONF / "influxdb/influxdb.conf").read_text()


def test_the_alert_fires_for_a_busy_cgroup_and_not_when_it_idles_or_goes(collectd, cgroup):
    # Two clocks, whose ratio is 1, stand in for the PMU's events.
    changes = {"cycles / instructions if cycles": "cpu-clock / task-clock if cpu-clock"}
    conf = example("alert.conf", {**changes, "WarningMax 4": "WarningMax 0.5"})
    metric = json.loads(re.search(r'{"name".*}', conf)[0])
    busy, idle = cgroup.make("busy"), cgroup.make("idle")
    daemon = collectd(
        Config={"metrics": [metric]},
        conf=conf + "Timeout 20\n",
        Cgroup=f"{cgroup.path}/*",
        IgnoreCgroup="/",
        interval=0.1,
    )

    def notices():
        return re.findall(r"severity = (\w+).*?plugin_instance = (\w+)", daemon.log)

    idle.run("touch", 100)
    work = busy.start("spin", 1000 * PATIENCE)
    daemon.wait(lambda: ("WARNING", busy.series) in notices(), "the warning")
    work.kill()
    work.wait()
    daemon.wait(lambda: notices()[-1] == ("OKAY", busy.series), "its end")
    before = notices()
    busy.remove()
    idle.remove()
    daemon.settle(reads=30)
    assert notices() == before
    assert [severity for severity, name in before if name == idle.series] == ["OKAY"]
    assert "FAILURE" not in daemon.log


def test_the_alert_fires_when_the_plugin_is_down(collectd):
    daemon = collectd(Config="{", conf=example("alert.conf", {}))
    daemon.wait(lambda: re.search("FAILURE.*type_instance = up", daemon.log), "the failure")


def test_the_alerts_change_nothing_and_cover_every_health_gauge(collectd):
    conf = example("alert.conf", {})
    plain, alerted = collectd(Cgroup="/"), collectd(Cgroup="/", conf=conf)
    for daemon in plain, alerted:
        daemon.settle()
    # Which of the sparse series there are depends on what the host did meanwhile.
    sparse = re.compile("/perf-(stall|disk)-|_culprit-")
    assert not [
        key for key in alerted.series.keys() ^ plain.series.keys() if not sparse.search(key)
    ]
    assert alerted.health("up") == 1
    assert not re.search("WARNING|FAILURE", alerted.log)

    gauges = {name.split("-")[1] for name in plain.series if name.startswith("perf_health/")}
    watched = re.findall(r'Instance "(\w+)"\s+(?:Warning|Failure)M', conf.split("</Plugin>")[0])
    informative = re.search(r"no threshold: (.*)\.", conf)[1].split(", ")
    assert sorted(watched + informative) == sorted(gauges)


def test_the_alert_fires_for_a_mistyped_metric(collectd):
    daemon = collectd(Config={"metrics": ["cpus_used", "icp"]}, conf=example("alert.conf", {}))
    daemon.wait(lambda: re.search("WARNING.*= metrics_dropped", daemon.log), "the warning")
    assert (daemon.health("up"), daemon.health("metrics_dropped")) == (1, 1)
