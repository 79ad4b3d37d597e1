"""Judging each second, under multiplexing and while the clock is set."""

import json

import pytest
from guests.bed.pmu import COUNTERS, LENGTH, copies

LOG = "/tmp/perf-incidents.jsonl"


def test_counts_and_metrics_are_the_same_with_incidents_on_and_off(collectd, guest, job):
    ratio = {"name": "user_cpi", "expr": "cycles:u / instructions:u"}
    document = {"core": {"events": copies(2 * COUNTERS)}, "metrics": [ratio]}
    names = {}
    for judges in False, True:
        guest.run(f"rm -f {LOG}")
        daemon = collectd(
            Config=document, Engine="bpf", Cgroup=job.path, Incidents=judges, interval=4
        )
        job.run(f"loop {10 * LENGTH}")
        daemon.settle()
        daemon.stop()
        errors = [daemon.total(job, f"copy{i}") / (20 * LENGTH) - 1 for i in range(2 * COUNTERS)]
        print(f"figure: Incidents {judges}: off by {min(errors):+.3%} to {max(errors):+.3%}")
        assert max(map(abs, errors)) < 0.01
        ratios = [point.value for point in daemon.points(f"perf_metric-{job}/gauge-user_cpi")]
        assert ratios and ratios == pytest.approx([4] * len(ratios), rel=1e-4)
        assert min(point.value for point in daemon.running(job, "copy0")) < 60
        assert ("watched" in guest.run(f"cat {LOG} || true")) == judges
        names[judges] = {name for name in daemon.series if not name.startswith("perf_incident")}
    assert names[True] == names[False]


def test_each_side_of_a_step_of_the_clock_is_watched(collectd, guest):
    guest.run(f"rm -f {LOG}")
    start = guest.now()
    daemon = collectd(Engine="bpf", interval=1)
    for step in 7200, -3600:
        guest.run(f"sleep 3; date -s @{guest.now() + step:.0f}")
    guest.run("sleep 3")
    daemon.stop()
    answer = guest.run(f"/guest/collectd-perf why --since @{start:.0f} --json --incident-log {LOG}")
    gaps = [gap["end"] - gap["start"] for gap in json.loads(answer)["unwatched"]]
    assert max(gaps) == pytest.approx(3600, abs=10)
    lines = [json.loads(line) for line in guest.run(f"cat {LOG}").splitlines()]
    hours = [round((line["start"] - start) / 3600) for line in lines if line["type"] == "watched"]
    assert list(dict.fromkeys(hours)) == [0, 2, 1]
    assert all(line["end"] - line["start"] < 60 for line in lines)
    assert not [line for line in daemon.complaints if "perf plugin" in line and "incident" in line]
