"""The dashboards, rules, alerts and documented queries, on incidents that collectd has seen."""

import json
import re
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import pytest

from support import incidents, wait_for
from support.backends import ExampleInfluxDB, Prometheus
from support.examples import CONF, code_blocks, example, make_old, skip_under_sanitizer
from support.hosts import SUFFIX
from support.stage import FOREVER

TOP_DOWN = {"retiring": 40, "bad speculation": 10, "frontend bound": 20, "backend bound": 30}


@pytest.fixture(autouse=True)
def plain_build():
    skip_under_sanitizer("the work here is the servers' and their configuration's")


class Trouble:
    """One workload waits behind another, and a Docker container and a workload are throttled.
    A third workload reads from a disk that a container floods, and so is nearly always stalled.

    Events with known counts stand in for a PMU's, under its names.
    """

    def __init__(self, cluster, tracefs, disk):
        self.cluster = cluster
        self.victim = incidents.hog_and_decoy(cluster).victim
        self.limited = cluster.make("limited", weight=1000, quota=(5, 50))
        steps = f"{FOREVER} getppid 200 touch 100"
        (self.faulting,) = cluster.add(self.limited, steps, cpu=cluster.other_cpu)
        self.batch = cluster.docker("batch", quota=(5, 50))
        cluster.add(self.batch, cpu=cluster.other_cpu)
        self.flood = cluster.share(disk)
        make_old(cluster.top)
        getppid = (tracefs / "events/syscalls/sys_enter_getppid/id").read_text().strip()
        events = [
            *("wait-time", "wait-throttled", "wait-others", "wait-caused", "page-faults"),
            *("stall-time", "stall-disk", "stall-memory", "disk-others"),
            f"tracepoint/config={getppid},name=instructions/",
            "software/config=2,name=cycles/",
            "software/config=5,name=cache-misses/",
        ]
        metrics = [
            {"name": f"{name.replace(' ', '_')}_percent", "expr": f"{share} + 0 * run\\-time"}
            for name, share in TOP_DOWN.items()
        ]
        self.options = {
            "Config": {"core": {"events": events}, "metrics": ["cpus_used", *metrics]},
            "HostRoot": cluster.host.root,
            "Cgroup": cluster.top.pattern,
        }

    def faults_so_far(self):
        return int(Path(f"/proc/{self.faulting}/stat").read_text().split()[9])

    def play(self, daemon, seconds):
        """Lets it run, and notes the kernel's accounts of that time as seconds a second."""
        cgroups = self.victim, self.limited, self.batch
        daemon.settle(reads=1)
        self.flood()
        self.cluster.go()
        daemon.settle()
        before, self.start = list(map(self.cluster.accounts, cgroups)), time.time()
        faults = self.faults_so_far()
        time.sleep(seconds)
        self.faults = (self.faults_so_far() - faults) / (time.time() - self.start)
        after, self.end = list(map(self.cluster.accounts, cgroups)), time.time()
        length = (self.end - self.start) * 1e9
        self.ran = (after[0].run - before[0].run) / length
        self.waited, self.throttled, self.batch_waited = (
            (new.wait - old.wait) / length for old, new in zip(before, after)
        )


def near(value):
    return pytest.approx(value, rel=0.2, abs=0.05)


def check_dashboard(database, trouble, ask):
    """`ask(targets, workload)` gives, for each target, the value of each line by its legend."""
    board = json.loads((CONF / f"grafana/{database}.json").read_text())
    panels = [panel for panel in board["panels"] if panel["type"] != "row"]
    targets = [(panel["title"], target) for panel in panels for target in panel["targets"]]
    shown = {workload: defaultdict(dict) for workload in ("victim", "limited", "database")}
    for workload in shown:
        for (title, _), lines in zip(targets, ask([each for _, each in targets], workload)):
            shown[workload][title] |= lines
    unchecked = {panel["title"] for panel in panels}

    def line(title, word="", workload="victim"):
        unchecked.discard(title)
        lines = shown[workload][title]
        values = [value for legend, value in lines.items() if word in legend]
        assert len(values) == 1, (title, word, lines)
        return values[0]

    def highest(title):
        return max(shown["victim"][title], key=shown["victim"][title].get)

    waited, throttled = near(trouble.waited), near(trouble.throttled)
    assert panels[0]["title"] == "Incidents by cause"
    causes = shown["victim"]["Incidents by cause"]
    assert causes["quota"] == near(trouble.throttled + trouble.batch_waited)
    assert line("Incidents by cause", "disk_neighbour") == near(0.9)
    assert line("Who has incidents", "victim") == waited == line("Its incidents", "neighbour")
    assert line("Its incidents", "quota", "limited") == throttled
    assert line("Hosts with incidents") == near(sum(causes.values()))
    assert line("Stalls", "database") == near(1) == line("Why it stalls", "stalled", "database")
    assert line("Why it stalls", "disk", "database") == near(1)
    assert line("Why it stalls", "memory", "database") == 0
    assert line("Why it stalls", "behind others", "database") == near(0.9)
    assert line("Disk culprits", "backup") == near(0.9)
    assert line("Whose IO it waits for", "backup", "database") == near(0.9)
    assert line("Hosts that wait") > trouble.waited + trouble.throttled
    assert line("Workloads that wait", "victim") == waited
    assert line("Services and other containers that wait", "batch") == near(trouble.batch_waited)
    assert line("Workloads that are throttled", "limited") == throttled
    assert "limited" in highest("Workloads that are throttled")
    for title in "Workloads that make others wait", "Culprits":
        assert line(title, "hog") > 0.8 * trouble.waited  # the host's other tasks wait for it too
    assert line("Page faults", "limited") == pytest.approx(trouble.faults, rel=0.5)
    assert "limited" in highest("Page faults")
    assert line("Why it waits", "running") == near(trouble.ran)
    assert line("Why it waits", "waiting") == waited == line("Why it waits", "behind others")
    assert line("Why it waits", "throttled") == 0
    assert line("Why it waits", "throttled", "limited") == throttled
    assert line("Whom it waits for", "hog") == waited and "hog" in highest("Whom it waits for")
    assert line("Its containers that wait") == line("Its containers that wait", SUFFIX) == waited
    assert line("Instructions per cycle", workload="limited") == near(2)
    assert line("Cache misses per thousand instructions", workload="limited") == near(500)
    assert {name: line("Top-down", name) for name in TOP_DOWN} == TOP_DOWN
    assert (line("Counting"), line("Cgroups left out"), line("Events that fail")) == (1, 0, 0)
    assert 0 < line("Overhead") < 100 and 0 < line("Time to read") < 1
    assert 0 <= line("Unexplained waiting") < 10
    assert not unchecked
    return {variable["name"]: variable for variable in board["templating"]["list"]}


def fill(text, values):
    """Puts in a dashboard's variables, as Grafana does."""
    return re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda name: str(values[name[1] or name[2]]), text)


def test_prometheus_explains_the_trouble(collectd, cluster, tracefs, disks, tmp_path):
    trouble = Trouble(cluster, tracefs, disks())

    def answer(query, by, **values):
        rows = server.query(fill(query, values), time=trouble.end)
        return {by(labels): value for labels, value in rows}

    def ask(targets, workload):
        for target in targets:
            legend = target["legendFormat"].replace("{{", "{").replace("}}", "}")
            values = {"namespace": "shop", "workload": workload, "__rate_interval": "3s"}
            yield answer(target["expr"], legend.format_map, **values)

    def by_workload(query, label="workload"):
        return answer(query.replace("[5m]", "[3s]"), lambda labels: labels.get(label))

    with Prometheus(tmp_path) as server:
        daemon = collectd(conf=server.conf, interval=0.5, **trouble.options)
        daemon.wait(lambda: server.query("perf_health_up"), "a scrape")
        trouble.play(daemon, 4)
        cluster.halt()
        daemon.wait(lambda: server.query(f"timestamp(perf_health_up) > {trouble.end}"), "its end")
        variables = check_dashboard("prometheus", trouble, ask)
        for name, expected in ("namespace", "shop"), ("workload", "victim"):
            query = fill(variables[name]["query"], {"namespace": "shop"})
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
            assert expected in server.api(f"label/{label}/values", **{"match[]": series})

        waited = near(trouble.waited)
        assert by_workload("workload:perf_run_seconds:rate5m")["victim"] == near(trouble.ran)
        assert by_workload("workload:perf_wait_seconds:rate5m")["victim"] == waited
        assert by_workload("workload:perf_wait_others_seconds:rate5m")["victim"] == waited
        assert by_workload("workload:perf_wait_caused_seconds:rate5m")["hog"] > 0.8 * trouble.waited
        throttled = by_workload("workload:perf_wait_throttled_seconds:rate5m")
        assert (throttled["limited"], throttled["victim"]) == (near(trouble.throttled), 0)
        first, own, culprits, containers = code_blocks("prometheus.md", "promql")
        assert by_workload(first, "cgroup")["root"] > trouble.waited
        assert by_workload(own.replace("cart", "victim"), "pod") == {"victim" + SUFFIX: waited}
        assert by_workload(culprits.replace("cart", "victim"), "culprit")["shop/hog"] == waited
        assert by_workload(containers.replace("cart", "victim"), "culprit_pod")["hog" + SUFFIX]

        disk_culprits = by_workload("cgroup_culprit:perf_disk_wait_seconds:avg5m > 0.5", "culprit")
        assert disk_culprits["docker__backup"] == near(0.9)
        firing = server.query('last_over_time(ALERTS{alertstate="firing"}[1m])')
        assert {
            ("PerfWorkloadWaitsBehindAnother", "victim"),
            ("PerfWorkloadThrottled", "limited"),
        } < {(labels["alertname"], labels.get("workload")) for labels, _ in firing}
        rules = [rule for group in server.api("rules")["groups"] for rule in group["rules"]]
        assert {rule["health"] for rule in rules} == {"ok"}


def test_prometheus_is_quiet_across_a_rollout_and_not_when_the_plugin_ails(
    collectd, cluster, tmp_path
):
    old = incidents.calm(cluster).victim
    options = {"HostRoot": cluster.host.root, "Cgroup": cluster.top.pattern}
    runs = 'perf_cpu_clock_nanoseconds_total{kind="workload", workload="victim"}'

    def restart(**settings):
        daemon.stop()
        return collectd(conf=server.conf, interval=0.5, **settings)

    with Prometheus(tmp_path) as server:
        daemon = collectd(conf=server.conf, interval=0.5, **options)
        cluster.go()
        daemon.wait(lambda: server.query("workload:perf_run_seconds:rate5m"), "the rules")
        start = time.time()
        daemon.settle(reads=3)
        new = cluster.make("victim", "-7f9c6bd5d4-q9z4w", weight=1000)
        cluster.go(cluster.add(new, f"{FOREVER} spin 5 sleep 20"))
        cluster.remove(old)
        daemon.settle(reads=6)
        window = f"[{(time.time() - start) * 1000:.0f}ms]"
        assert not server.query(
            f'last_over_time(ALERTS{{alertstate="firing", cgroup!="root"}}{window})'
        )
        assert [value for _, value in server.query(f"resets({runs}{window})")] == [0]
        assert server.query('perf_cpu_clock_nanoseconds_total{pod=~".*q9z4w", workload="victim"}')
        assert server.query('workload:perf_run_seconds:rate5m{workload="victim"} > 0.05')
        cluster.halt()

        daemon = restart(Config={"metrics": ["cpus_used", "icp"]}, Cgroup="/")
        unhealthy = 'ALERTS{alertname="PerfPluginUnhealthy", alertstate="firing"}'
        ailments = daemon.wait(lambda: server.query(unhealthy), "the alert")
        assert [labels["gauge"] for labels, _ in ailments] == ["metrics_dropped"]
        daemon = restart(Config="{")
        daemon.wait(lambda: server.query("perf_health_up == 0"), "the plugin to be down")
        down = 'ALERTS{alertname="PerfPluginDown", alertstate="firing"}'
        daemon.wait(lambda: server.query(down), "the alert")


def test_prometheus_loses_nothing_of_4096_cgroups_with_churn(collectd, cgroup, tmp_path):
    jobs = cgroup.make_many(4094)
    with Prometheus(tmp_path, interval=4) as server:
        daemon = collectd(conf=server.conf, interval=4, Cgroup=cgroup.pattern, MaxCgroups=4200)
        daemon.settle(reads=1)
        for number, job in enumerate(jobs[:100]):
            job.remove()
            jobs.append(cgroup.make(f"new-{number}"))
            jobs[-1].run("touch", 1000)
        faults = {}

        def have_arrived():
            time.sleep(0.5)
            rows = server.query("last_over_time(perf_page_faults_total[1m])")
            faults.update((labels["cgroup"], value) for labels, value in rows)
            return all(faults.get(job.series, 0) >= 1000 for job in jobs[-100:])

        daemon.wait(have_arrived, "the new cgroups' counts")
        assert faults.keys() == {"root", cgroup.series, *(job.series for job in jobs)}
        # Stalls are sent only by the cgroups that have had some.
        counts = '__name__=~"perf_.*_total", __name__!~"perf_(stall|disk)_.*"'
        sizes = f"count by (__name__) (last_over_time({{{counts}}}[1m]))"
        daemon.wait(lambda: {size for _, size in server.query(sizes)} == {len(faults)}, "the rest")
        assert "Dropping" not in daemon.log and "Error on ingesting" not in server.log


def graphite_setup(carbon):
    changes = {"Interval 10": "Interval 1", "LoadPlugin syslog": "", "2003": carbon.port}
    return example("graphite/collectd.conf", changes)


def test_graphite_explains_the_trouble(collectd, cluster, tracefs, disks, carbon):
    trouble = Trouble(cluster, tracefs, disks())
    daemon = collectd(conf=graphite_setup(carbon), interval=1, **trouble.options)
    trouble.play(daemon, 3)
    daemon.settle(reads=1)
    cluster.halt()
    daemon.stop()
    last = "collectd.host.perf_health.gauge.read_seconds"
    sent = len(daemon.points("perf_health/gauge-read_seconds"))
    wait_for(lambda: len(carbon.values(last)) >= sent - 2, "carbon to write")

    def answers(queries):
        numbered = [f"aliasSub({query}, '^', '{index} ')" for index, query in enumerate(queries)]
        span = {"from": int(trouble.start), "until": int(trouble.end)}
        found = [{} for _ in queries]
        for series in json.loads(carbon.render(target=numbered, format="json", **span)):
            index, legend = series["target"].split(" ", 1)
            if values := [value for value, _ in series["datapoints"] if value is not None]:
                found[int(index)][legend] = median(values)
        return found

    def ask(targets, workload):
        return answers(
            [fill(each["target"], {"workload": f"shop__{workload}"}) for each in targets]
        )

    choice = check_dashboard("graphite", trouble, ask)["workload"]
    folders = carbon.storage.glob(choice["query"].replace(".", "/"))
    assert "shop__victim" in [re.match(choice["regex"][1:-1], path.name)[1] for path in folders]
    waiting, culprits = code_blocks("series.md", "graphite")[3:]
    waiting, culprits = answers([text.replace("\n", "") for text in (waiting, culprits)])
    assert waiting["workload__shop__victim"] == near(trouble.waited)
    assert culprits[f"k8s__shop__victim{SUFFIX}__app.k8s__shop__hog{SUFFIX}__app"] == near(
        trouble.waited
    )


def test_influxdb_explains_the_trouble(collectd, cluster, tracefs, disks, tmp_path):
    trouble = Trouble(cluster, tracefs, disks())

    def answer(query, legend):
        lines = defaultdict(list)
        for row in server.query("collectd", query):
            columns = row.keys() - {
                "time",
                "measurement",
                *re.findall(r"\w+", query.split("BY")[-1]),
            }
            lines[legend(row)] += [row[name] for name in columns if row[name] is not None]
        return {name: median(values) for name, values in lines.items() if values}

    def ask(targets, workload):
        values = {"workload": f"shop__{workload}", "timeFilter": span, "step": 0.5}
        values |= {"__interval": "1s", "__interval_ms": 1000}
        for target in targets:
            yield answer(
                fill(target["query"], values),
                lambda row: fill(target["alias"], {f"tag_{key}": row[key] for key in row}),
            )

    with ExampleInfluxDB(tmp_path) as server:
        conf = server.conf("collectd.conf", 0.5) + server.conf("tags.conf", 0.5)
        conf = conf.replace('Plugin "network"', 'Plugin "network" "csv"')
        daemon = collectd(conf=conf, interval=0.5, Labels=True, **trouble.options)
        trouble.play(daemon, 4)
        start, end = int(trouble.start) + 1, int(trouble.end)  # whole steps of the graph
        span = f"time >= {start}s AND time < {end}s"
        for measurement in "perf_health_value", '"perf.wait-time.perf"':
            later = f"SELECT value FROM {measurement} WHERE time > {trouble.end * 1000:.0f}ms"
            daemon.wait(lambda: server.query("collectd", later), "the last values")
        cluster.halt()

        choice = check_dashboard("influxdb", trouble, ask)["workload"]
        names = [row["value"] for row in server.query("collectd", choice["query"])]
        assert "shop__victim" in [re.match(choice["regex"][1:-1], name)[1] for name in names]
        waiting, culprits, tagged = (
            text.replace("time > now() - 5m", span) for text in code_blocks("series.md", "sql")[3:]
        )
        waited = near(trouble.waited)
        assert answer(waiting, lambda row: row["instance"])["workload__shop__victim"] == waited
        culprits = culprits.replace("10 / 300", f"0.5 / {end - start}")
        pairs = answer(culprits, lambda row: (row["instance"], row["type_instance"]))
        assert pairs[f"k8s__shop__victim{SUFFIX}__app", f"k8s__shop__hog{SUFFIX}__app"] == waited
        tagged = answer(tagged.replace("cart", "victim"), lambda row: row["fqdn"])
        assert tagged == {"host": waited}
        assert not daemon.complaints
