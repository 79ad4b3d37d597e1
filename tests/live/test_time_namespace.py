"""The kernel's clock, which the hook reads, is not that of a daemon in a time namespace."""

import time

import pytest

from live import GETPPID


@pytest.mark.parametrize("share", [-0.9, 100])
def test_an_offset_changes_no_age_and_no_time(monitor, cgroup, share):
    offset, began = int(share * time.monotonic()), time.time()
    daemon = monitor(MinAge=0.5, prefix=["unshare", "--time", f"--monotonic={offset}"])
    made = time.time()
    child = cgroup.make("child")
    daemon.settle()
    child.run("getppid", 1000)
    daemon.watch(child)
    daemon.settle()

    zero, first, *_ = points = daemon.counts(child, GETPPID)
    assert (zero.value, points[-1].value) == (0, 1000)
    assert began < zero.time < first.time > made + 0.49
