"""Known work gives known counts, on both engines."""

import csv
import math
import subprocess
from pathlib import Path

import pytest

from live import CPU_COUNT, FOUR_EVENTS, GETPPID, GETPPID_EVENT, busy_seconds, growth, steps_of
from support import WORKLOAD

# The most page faults that the workload causes apart from the pages it is told to touch.
OWN_FAULTS = 30


def extra_faults(daemon, cgroup, pages, event="page-faults"):
    """What touching that many pages adds to a count, beyond one for each."""
    return growth(daemon, cgroup, event, lambda: cgroup.run("touch", pages)) - pages


def test_page_faults_count_in_the_cgroup_and_its_ancestors_alone(monitor, cgroup):
    busy, idle = cgroup.make("a/busy"), cgroup.make("a/idle")
    daemon = monitor(events=["page-faults"])
    assert 0 <= extra_faults(daemon, busy, 5000) <= OWN_FAULTS
    faults = daemon.total(busy, "page-faults")
    assert daemon.total(cgroup / "a", "page-faults") == faults
    assert daemon.total(cgroup, "page-faults") == faults
    assert daemon.total("root", "page-faults") >= faults
    assert daemon.total(idle, "page-faults") == 0
    assert daemon.complaints == []


def test_a_parent_adds_its_own_work_to_its_childrens(monitor, cgroup):
    first, second = cgroup.make("first"), cgroup.make("second")
    daemon = monitor()
    workloads = [
        place.start("repeat", 100, "getppid", calls, "nap", 1)
        for place, calls in [(cgroup, 1), (first, 10), (second, 100)]
    ]
    for workload in workloads:
        workload.finish()
    daemon.settle()
    totals = [daemon.total(place, GETPPID) for place in (cgroup, first, second)]
    assert totals == [11100, 1000, 10000]


def test_counts_agree_with_perf_stat(monitor, cgroup, tmp_path):
    first, second = cgroup.make("a"), cgroup.make("b")
    daemon = monitor(events=["page-faults", GETPPID_EVENT])
    names = ",".join(place.path[1:] for place in (cgroup, first, second))
    command = ["perf", "stat", "-a", "-x,", "-o", tmp_path / "perf.csv", "--for-each-cgroup", names]
    command += ["-e", f"page-faults,{GETPPID_EVENT}", "--", WORKLOAD]
    command += ["join", first, "nap", 1, "touch", 3000, "getppid", 70, "nap", 1]
    command += ["join", second, "nap", 1, "touch", 1000, "getppid", 5]
    subprocess.run(list(map(str, command)), check=True)
    daemon.settle()
    rows = csv.reader((tmp_path / "perf.csv").read_text().splitlines())
    theirs = {("/" + row[3], row[2]): int(row[0]) for row in rows if len(row) > 3}
    for place in cgroup, first, second:
        faults = theirs[place.path, "page-faults"]
        assert abs(daemon.total(place, "page-faults") - faults) <= OWN_FAULTS < faults
        assert daemon.total(place, GETPPID) == theirs[place.path, GETPPID_EVENT] > 0


def test_every_member_of_a_group_counts_its_own_cgroup(monitor, cgroup):
    busy, idle = cgroup.make("busy"), cgroup.make("idle")
    daemon = monitor(events=[["context-switches", "page-faults"]])
    assert 0 <= extra_faults(daemon, busy, 1000) <= OWN_FAULTS
    busy.run("nap", 50)
    daemon.settle()
    assert daemon.total(busy, "context-switches") >= 50
    assert daemon.total(idle, "context-switches") == daemon.total(idle, "page-faults") == 0


def test_modifiers_tell_user_from_kernel(monitor, cgroup):
    daemon = monitor(events=["page-faults:u", "page-faults:k"])
    assert 0 <= extra_faults(daemon, cgroup, 1000, "page-faults_u") <= OWN_FAULTS
    assert 1000 + extra_faults(daemon, cgroup, 1000, "page-faults_k") <= OWN_FAULTS


def test_a_count_starts_at_zero_and_its_times_rise(monitor, cgroup):
    cgroup.start("repeat", 100000, "getppid", 1, "sleep", 1)
    daemon = monitor()
    daemon.wait(lambda: len(steps_of(daemon.counts(cgroup, GETPPID))) > 3, "the count to grow")
    points = daemon.counts(cgroup, GETPPID)
    assert points[0].value == 0
    assert all(before.time < after.time for before, after in zip(points, points[1:]))
    assert "too old" not in daemon.log


def test_a_cadvisor_file_with_a_custom_event_counts(monitor, cgroup):
    daemon = monitor(ConfigFile=Path(__file__).with_name("non-hardware.json"))
    assert 0 <= extra_faults(daemon, cgroup, 2000, "faults-by-number") <= OWN_FAULTS
    cgroup.run("nap", 20)
    daemon.settle()
    assert daemon.total(cgroup, "context-switches") >= 20
    assert daemon.complaints == []


def test_loading_the_plugin_is_enough(collectd, cgroup):
    daemon = collectd()
    cgroup.run("touch", 1000, "spin", 50)
    daemon.settle()
    assert all(daemon.counts(cgroup, event) for event in FOUR_EVENTS)
    assert daemon.total(cgroup, "page-faults") >= 1000
    assert daemon.total(cgroup, "cpu-clock") >= 45e6
    used = daemon.points(f"perf_metric-{cgroup.series}/gauge-cpus_used")
    assert 0 < max(point.value for point in used) <= CPU_COUNT
    assert bool(daemon.counts(cgroup, "instructions")) == bool(daemon.health("pmu"))
    assert daemon.complaints == []


def test_a_metric_without_a_finite_value_is_not_sent(monitor, cgroup):
    busy, idle = cgroup.make("busy"), cgroup.make("idle")
    metrics = [
        {"name": "share", "expr": "minor-faults / page-faults"},
        {"name": "endless", "expr": "page-faults / emulation-faults"},
    ]
    daemon = monitor(Config={"metrics": metrics})
    busy.run("touch", 1000)
    daemon.settle()
    sent = daemon.series
    assert f"perf_metric-{busy.series}/gauge-share" in sent
    assert not [key for key in sent if idle.series in key or key.endswith("endless")]
    assert all(math.isfinite(point.value) for points in sent.values() for point in points)
    assert daemon.complaints == []


def test_the_clock_of_root_leaves_out_idle_time(monitor, cgroup):
    daemon = monitor(events=["cpu-clock"])

    def reading():
        before = busy_seconds()
        daemon.settle()
        return before, daemon.total("root", "cpu-clock") / 1e9, busy_seconds()

    first = reading()
    cgroup.run("spin", 700, "sleep", 700)
    last = reading()
    slack = 0.1 * CPU_COUNT
    assert last[0] - first[2] - slack <= last[1] - first[1] <= last[2] - first[0] + slack


def test_cpu_percent_is_that_of_the_plugins_threads(collectd, cgroup):
    def seconds():
        tasks = Path(f"/proc/{daemon.pid}/task").iterdir()
        ours = [task for task in tasks if (task / "comm").read_text().startswith("perf")]
        return sum(int((task / "schedstat").read_text().split()[0]) for task in ours) / 1e9

    daemon = collectd(Cgroup=cgroup.pattern)
    daemon.settle()
    before, began = seconds(), daemon.points("perf_health/gauge-cpu_percent")[-1].time
    cgroup.run("churn", cgroup, 2000, "getppid", 1)
    daemon.settle()
    points = [each for each in daemon.points("perf_health/gauge-cpu_percent") if each.time >= began]
    told = sum(b.value / 100 * (b.time - a.time) for a, b in zip(points, points[1:]))
    assert told == pytest.approx(seconds() - before, rel=0.15)


def test_health_describes_a_sound_run(monitor, cgroup, engine):
    cgroup.make_many(3)
    daemon = monitor(events=FOUR_EVENTS)
    daemon.settle()
    expected = {
        "up": 1,
        "bpf": engine == "bpf",
        "cgroups": 5,
        "cgroups_skipped": 0,
        "cgroups_unnamed": 0,
        "groups_unsupported": 0,
        "groups_failed": 0,
        "running_min_percent": 100,
        "read_errors": 0,
    }
    assert {name: daemon.health(name) for name in expected} == expected
    assert daemon.health("read_seconds") > 0
    assert 5 * 4 <= daemon.health("series") <= len(daemon.series)
    assert not [key for key in daemon.series if key.startswith("perf_running")]
    assert daemon.stop() == 0
