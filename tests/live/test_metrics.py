"""Metrics over software events, in real collectd and in the command."""

import pytest

METRICS = """
# Each is known for the workload below.
faults = page-faults;
user_percent = 100 * page-faults:u / faults;  /* nothing when idle */
kernel_percent = 100 - user_percent;
faults_per_s = faults / duration_time;
seconds = duration_time;
"""


@pytest.fixture
def metrics_file(tmp_path):
    (tmp_path / "mine.metrics").write_text(METRICS)
    return tmp_path / "mine.metrics"


def test_a_known_workload_gives_the_known_value_and_an_idle_one_nothing(
    collectd, cgroup, engine, metrics_file
):
    busy, idle = cgroup.make("busy"), cgroup.make("idle")
    events = ["software/config=2,name=all_faults/"]
    daemon = collectd(events=events, MetricsFile=metrics_file, Engine=engine, Cgroup=cgroup.pattern)
    daemon.watch(busy), daemon.watch(idle)
    busy.run("touch", 20000)
    daemon.settle()

    def gauge(where, name):
        return dict(daemon.points(f"perf_metric-{where.series}/gauge-{name}"))

    faults, seconds, rates = (gauge(busy, name) for name in ("faults", "seconds", "faults_per_s"))
    assert 20000 <= sum(faults.values()) == daemon.total(busy, "all_faults")
    peak = max(faults, key=faults.get)
    assert rates[peak] == pytest.approx(faults[peak] / seconds[peak], rel=1e-4)
    assert 99 <= gauge(busy, "user_percent")[peak] <= 100
    assert gauge(busy, "kernel_percent")[peak] <= 1

    assert set(gauge(idle, "faults").values()) == {0}
    assert not gauge(idle, "user_percent") and not gauge(idle, "kernel_percent")
    assert not daemon.counts(busy, "page-faults"), "an event that only a metric needs is not sent"
    assert not daemon.complaints


def test_the_built_in_set_gives_the_cpu_time_that_the_workload_used(
    collectd, cgroup, engine, metrics_file
):
    """The bpf engine follows the scheduler, which leaves out the stolen time that cpu-clock has."""
    daemon = collectd(MetricsFile=metrics_file, Engine=engine, Cgroup=cgroup.pattern)
    daemon.watch(cgroup)
    cgroup.run("spin", 300)
    daemon.settle()
    used = dict(daemon.points(f"perf_metric-{cgroup.series}/gauge-cpus_used"))
    seconds = dict(daemon.points(f"perf_metric-{cgroup.series}/gauge-seconds"))
    total = sum(used[time] * seconds[time] for time in used.keys() & seconds.keys())
    _, usage = (cgroup.folder / "cpu.stat").read_text().split()[:2]
    truth = int(usage) / 1e6 if engine == "bpf" else daemon.total(cgroup, "cpu-clock") / 1e9
    assert total == pytest.approx(truth, rel=0.01)
    assert total >= 0.29


def test_a_mistake_in_a_metrics_file_stops_the_plugin_with_its_place(collectd, metrics_file):
    metrics_file.write_text("good = cs;\nbad = cs / ;\n")
    daemon = collectd(start=False, MetricsFile=metrics_file)
    assert daemon.test() == 1
    assert f"{metrics_file}:2:12: expected a number" in daemon.log


def test_stat_with_metrics_alone_prints_no_counts(cli, root, metrics_file):
    flags = ["--json", "--count", 1, "--interval", 0.1, "--cgroup", "/"]
    rows = cli("stat", *flags, "--metrics-file", metrics_file, "-M", "cpus_used,seconds").rows
    assert {(row["plugin"], row["name"]) for row in rows if row["instance"] == "root"} == {
        ("perf_metric", "cpus_used"),
        ("perf_metric", "seconds"),
    }


def test_explain_asks_the_kernel(cli, root):
    metrics = '{"metrics": [{"name": "m", "expr": "software@config=999@"}]}'
    rows = cli("explain", "--json", "--config", metrics, "cpus_used", "m", status=1).rows
    assert rows[0]["groups"] == [["run-time"]]
    assert "software/config=999/" in rows[1]["error"]
