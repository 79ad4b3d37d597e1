"""What the hook counts without a perf counter, or without a helper, is what perf counts."""

import csv
import re
import subprocess
from pathlib import Path

import pytest

from live import CPU_COUNT, GETPPID, GETPPID_EVENT, only_bpf
from support import wait_for

pytestmark = only_bpf

SCHEDULING = ["context-switches", "cpu-migrations"]


def asleep(workload):
    """Waits for its steps `mark wait`, and gives its switches and migrations by its own account."""
    workload.mark()
    folder = Path(f"/proc/{workload.pid}")
    wait_for(lambda: "pipe" in (folder / "wchan").read_text(), "the workload to wait")
    text = (folder / "sched").read_text()
    return [
        int(re.search(rf"{key} +: +(\d+)", text)[1]) for key in ("nr_switches", "nr_migrations")
    ]


def roaming(cgroup, cpus):
    """Each byte of input makes it do a round of work, after which it is asleep() again."""
    here, there = ["pin", cpus[0], "nap", 20], ["pin", cpus[1], "touch", 50, "getppid", 3]
    steps = [*here, *there, "volley", 100, "spin", 2] * 20
    return cgroup.start("partner", cgroup / "..", "repeat", 9, "mark", "wait", *steps)


def totals(daemon, cgroup, events):
    daemon.settle()
    return [daemon.total(cgroup, event.replace(":", "_")) for event in events]


def minus(after, before):
    return [a - b for a, b in zip(after, before)]


def test_switches_and_migrations_are_the_tasks_own_with_no_counter(monitor, cgroup, two_cpus):
    job = cgroup.make("job")
    workload = roaming(job, two_cpus)
    daemon = monitor(events=[*SCHEDULING, "cpu-clock", "task-clock"])
    # Until a first round has pinned it, it can be moved twice before it runs, which counts once.
    asleep(workload)
    workload.stdin.write(b".")
    own, ours = asleep(workload), totals(daemon, job, SCHEDULING)
    workload.stdin.write(b".")
    own = minus(asleep(workload), own)
    assert minus(totals(daemon, job, SCHEDULING), ours) == own and min(own) >= 39
    assert daemon.total(job, "cpu-clock") == daemon.total(job, "task-clock") > 40e6
    # Only the pair that shows whether a CPU has been offline.
    assert len(daemon.counters()) <= 2 * CPU_COUNT


@pytest.mark.parametrize("modifier", ["", ":u", ":k"])
def test_events_equal_perfs(monitor, cgroup, two_cpus, tmp_path, modifier):
    job = cgroup.make("job")
    events = [name + modifier for name in (*SCHEDULING, "page-faults", "minor-faults")]
    events += [GETPPID_EVENT]
    workload = roaming(job, two_cpus)
    daemon = monitor(events=events)
    asleep(workload)

    command = ["perf", "stat", "-a", "-x,", "-o", tmp_path / "perf.csv", "-e", ",".join(events)]
    command += ["--for-each-cgroup", job.path[1:], "--", "sh", "-c", "echo; exec cat"]
    # The first round pins the task, and clears any mark of a migration that it has inherited and
    # that perf would count.
    for _ in range(2):
        before = totals(daemon, job, events)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as perf:
            perf.stdout.readline()
            workload.stdin.write(b".")
            asleep(workload)
    rows = csv.reader((tmp_path / "perf.csv").read_text().splitlines())
    theirs = [int(row[0]) for row in rows if len(row) > 3]
    assert minus(totals(daemon, job, events), before) == theirs and any(theirs)


@pytest.mark.parametrize("per_cpu", [False, True])
def test_nothing_is_lost_when_a_cpu_meets_more_cgroups_than_it_has_room_for(
    monitor, cgroup, two_cpus, per_cpu
):
    """A CPU has 512 entries."""
    children = cgroup.make_many(600)
    daemon = monitor(PerCPU=per_cpu, interval=1)
    for cpu, calls in zip(two_cpus, (1, 10)):
        cgroup.run("pin", cpu, "repeat", 2, "visit", cgroup, len(children), "getppid", calls)
    daemon.settle()
    assert {daemon.total(child, GETPPID) for child in children} == {22}
    assert daemon.total(cgroup, GETPPID) == 22 * len(children)
    for cpu, calls in zip(two_cpus, (2, 20)) if per_cpu else ():
        keys = (f"perf_cpu-{child.series}/perf-{GETPPID}__cpu{cpu}" for child in children)
        assert {daemon.points(key)[-1].value for key in keys} == {calls}
