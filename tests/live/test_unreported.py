"""Some kernels leave switches out of the tracepoint. Here the hook is made deaf to some.

The tasks are real-time ones that linger, so that it is certain which one runs as the hook goes deaf
and as it hears again.
"""

import ctypes
import mmap
import os
import re
import struct
import subprocess
import time
from contextlib import contextmanager

import pytest

from live import GETPPID, GETPPID_EVENT, bpftool, busy_seconds, only_bpf
from support import SOURCE

pytestmark = only_bpf


@pytest.fixture
def cpu(two_cpus):
    return two_cpus[1]


@pytest.fixture
def daemon(monitor, cgroup, on_first_cpu, cpu):
    """It and the test stay off the CPU under test, which it reads only when the test says so."""
    cgroup.make("old"), cgroup.make("new")
    started = monitor(events=["cpu-clock", "page-faults", GETPPID_EVENT], CPUs=str(cpu))
    started.settle()
    return started


@pytest.fixture(scope="module")
def busy_offset():
    source = """#include <stddef.h>
        #include "counters/hook/shared.h"
        int offset = offsetof(struct hook_cpu, running.busy);"""
    command = ["cc", "-S", "-xc", "-", "-o-", f"-I{SOURCE}/src"]
    assembly = subprocess.check_output(command, input=source, text=True)
    return int(re.search(r"offset:\s+\.\w+\s+(\d+)", assembly)[1])


@pytest.fixture
def deaf(daemon, cpu, busy_offset):
    """`with deaf():` marks the CPU as busy, as a move that is interrupted does."""
    flush = next(info for _, info in daemon.descriptor_details() if "prog_type" in info)
    numbers = bpftool("prog", "show", "id", flush["prog_id"])["map_ids"]
    maps = (bpftool("map", "show", "id", number) for number in numbers)
    info = next(each for each in maps if each["name"] == "cpus")
    fd, size = ctypes.CDLL("libbpf.so.1").bpf_map_get_fd_by_id(info["id"]), info["bytes_value"]

    @contextmanager
    def block():
        struct.pack_into("I", state, size * cpu + busy_offset, 1)
        try:
            yield
        finally:
            struct.pack_into("I", state, size * cpu + busy_offset, 0)

    with mmap.mmap(fd, size * info["max_entries"]) as state:
        yield block
    os.close(fd)


def wake(task):
    task.stdin.write(b".")


def start(cgroup, cpu, *steps):
    """Gives a task that takes the steps once it is woken."""
    task = cgroup.start("pin", cpu, "fifo", 1, "nap", 2, "mark", "wait", *steps)
    task.mark()
    return task


def test_a_task_that_came_unseen_and_moves_itself(daemon, deaf, cgroup, cpu):
    old, new = cgroup / "old", cgroup / "new"
    task = start(old, cpu, "getppid", 3000, "mark", "linger", "join", new, "getppid", 5)
    daemon.settle()
    with daemon.paused():
        with deaf():
            wake(task)
            task.mark()
        task.finish()
    daemon.settle()
    assert [daemon.total(place, GETPPID) for place in (old, new)] == [3000, 5]


def test_two_tasks_keep_their_own_faults_and_time(daemon, deaf, cgroup, cpu):
    old, new = cgroup / "old", cgroup / "new"
    first = start(old, cpu, "mark", "linger", "spin", 100, "touch", 4000)
    second = start(new, cpu, "touch", 500, "spin", 50, "mark", "linger", "mark")
    daemon.settle()
    faults, clock = (daemon.total(new, event) for event in ["page-faults", "cpu-clock"])
    began = second.cpu_time()
    with daemon.paused():
        wake(first)
        first.mark()
        with deaf():
            first.finish()
            wake(second)
            second.mark()
        wake(second)
        ran = second.mark() - began
        second.finish()
    daemon.settle()
    assert 500 <= daemon.total(new, "page-faults") - faults <= 530
    assert 0.05 <= (daemon.total(new, "cpu-clock") - clock) / 1e9 < ran + 0.04


def test_work_before_an_unseen_switch_to_idle_is_kept_and_idling_is_not(daemon, deaf, cgroup, cpu):
    task = start(cgroup / "old", cpu, "spin", 300, "mark", "linger")
    at_first = busy_seconds(cpu)
    daemon.settle()
    with daemon.paused():
        before, settled = daemon.total("root", "cpu-clock"), busy_seconds(cpu)
        wake(task)
        task.mark()
        with deaf():
            task.finish()
            time.sleep(0.5)
        least = busy_seconds(cpu) - settled
    daemon.settle()
    counted, most = (daemon.total("root", "cpu-clock") - before) / 1e9, busy_seconds(cpu) - at_first

    assert least > 0.25 and counted > least - 0.05
    if most > 0.45:
        pytest.skip("other tasks ran while the hook was deaf, so it missed more than one switch")
    assert counted < most + 0.12


def test_idling_between_two_unseen_switches_is_not_the_first_tasks(daemon, deaf, cgroup, cpu):
    old, new = cgroup / "old", cgroup / "new"
    first = start(old, cpu, "spin", 100, "mark", "linger", "mark", "wait")
    second = start(new, cpu, "spin", 50, "mark", "linger", "mark")
    daemon.settle()
    before, began = daemon.total(old, "cpu-clock"), first.cpu_time()
    with daemon.paused():
        wake(first)
        first.mark()
        with deaf():
            wake(first)
            ran = first.mark() - began
            time.sleep(0.5)
            wake(second)
            second.mark()
        wake(second)
        second.mark()
        second.finish()
    daemon.settle()
    assert 0.1 <= (daemon.total(old, "cpu-clock") - before) / 1e9 < ran + 0.04
