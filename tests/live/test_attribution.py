"""The bpf engine charges work to the right cgroup, also where no context switch tells it to."""

import subprocess

import pytest

from live import GETPPID, GETPPID_EVENT, least_growth, only_bpf
from support import wait_for

pytestmark = [only_bpf, pytest.mark.threads]

# How much CPU time may go to the cgroup that a task has left.
MOVE_SECONDS = 0.05


def seconds(daemon, cgroup):
    return daemon.total(cgroup, "cpu-clock") / 1e9


def test_a_new_cgroup_counts_from_its_first_instruction(monitor, cgroup):
    daemon = monitor()
    workload = cgroup.start("churn", cgroup, 1, "getppid", 1000, "mark", "wait")
    workload.mark()
    born = daemon.watch(cgroup / 0)
    daemon.settle()
    assert daemon.counts(born, GETPPID)[0].value == 0
    assert daemon.total(born, GETPPID) == 1000
    workload.finish()


def test_short_lived_cgroups_count_in_full_in_their_parent(monitor, cgroup):
    parent, outside = cgroup.make("parent"), cgroup.make("outside")
    daemon = monitor(events=["page-faults", GETPPID_EVENT])
    steps = ["churn", parent, 40, "touch", 500, "getppid", 25]
    faults = least_growth(daemon, parent, "page-faults", lambda: outside.run(*steps))
    assert 40 * 500 <= faults <= 40 * 550
    assert daemon.total(parent, GETPPID) == 3 * 40 * 25
    assert daemon.total(outside, GETPPID) == 0


def test_thousands_of_short_slices_count_exactly(monitor, cgroup, two_cpus):
    daemon = monitor()
    tasks = [cgroup.start("pin", cpu, "repeat", 5000, "nap", 1, "getppid", 1) for cpu in two_cpus]
    for task in tasks:
        task.finish()
    daemon.settle()
    assert daemon.total(cgroup, GETPPID) == 10000


def test_a_task_that_never_yields_is_counted_each_interval(monitor, cgroup, two_cpus):
    cgroup.start("pin", two_cpus[1], "mark", "spin", 600000).mark()
    daemon = monitor(events=["cpu-clock"], interval=0.4, prefix=["taskset", "-c", two_cpus[0]])
    daemon.settle(reads=4)
    points = daemon.counts(cgroup, "cpu-clock")
    # A read that is late shortens the interval after it.
    whole = [(a, b) for a, b in zip(points, points[1:]) if b.time - a.time > 0.3]
    assert whole and all(after.value > before.value for before, after in whole)


# In the next two the interval is long, so that it is not a read that notices the move. They bound
# each cgroup from below, as cpu-clock also has the time that a hypervisor took from the task.


def test_a_busy_task_that_moves_itself(monitor, cgroup):
    old, new = cgroup.make("old"), cgroup.make("new")
    daemon = monitor(events=["cpu-clock"], interval=1)
    old.run("spin", 200, "join", new, "spin", 300)
    daemon.settle()
    assert seconds(daemon, old) >= 0.2 - MOVE_SECONDS
    assert seconds(daemon, new) >= 0.3 - MOVE_SECONDS


def test_a_busy_task_that_is_moved_from_another_cpu(monitor, cgroup, two_cpus):
    old, new = cgroup.make("old"), cgroup.make("new")
    daemon = monitor(events=["cpu-clock"], interval=1, prefix=["taskset", "-c", two_cpus[0]])
    task = old.start("pin", two_cpus[1], "spin", 600000)
    wait_for(lambda: task.cpu_time() > 0.2, "work in the old cgroup")
    move = f"echo {task.pid} > {new}/cgroup.procs"
    subprocess.run(["taskset", "-c", str(two_cpus[0]), "sh", "-c", move], check=True)
    moved = task.cpu_time()
    wait_for(lambda: task.cpu_time() > moved + 0.3, "work in the new cgroup")
    task.kill()
    task.communicate()
    daemon.settle()
    assert seconds(daemon, old) >= 0.2 - MOVE_SECONDS
    assert seconds(daemon, new) >= 0.3 - MOVE_SECONDS


def test_no_count_is_lost_when_a_task_moves_all_the_time(monitor, cgroup):
    cgroup.make_many(10)
    daemon = monitor()
    cgroup.run("repeat", 50, "visit", cgroup, 10, "getppid", 100)
    daemon.settle()
    assert daemon.total(cgroup, GETPPID) == 50 * 10 * 100
