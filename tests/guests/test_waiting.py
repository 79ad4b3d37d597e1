"""Live tests of waiting on Debian's kernels, with the cpu controller on each cgroup version.

A daemon takes seconds to start in a guest, so these are the ones in which the kernels differ most.
"""

import pytest
from guests.bed.cgroups import MOUNT, Cgroup
from live import test_waiting as live
from support.stage import Stage

V1 = "/tmp/cpu"


@pytest.fixture(scope="module", params=["v2", "v1"])
def version(request):
    return request.param


@pytest.fixture(scope="module")
def guest(request, boot_arm64, kernel, version):
    with boot_arm64(kernel, cpus=getattr(request.module, "CPUS", 1)) as booted:
        if version == "v1":
            booted.run(f"mkdir {V1}; mount -t cgroup -o cpu none {V1}")
        booted.run(f"mount -t cgroup2 none {MOUNT}")
        booted.write(f"{MOUNT}/cgroup.subtree_control", "+cpu" if version == "v2" else "+pids")
        yield booted


@pytest.fixture
def stage(guest, version):
    v1 = V1 if version == "v1" else None
    with Stage(guest, Cgroup(guest), "/tmp", v1, cpu=guest.cpus - 1) as made:
        yield made


def test_many_tasks_under_an_ancestors_quota(collectd, stage):
    live.test_throttled_time_is_what_cpu_stat_implies(collectd, stage, tasks=8, depth=2)


test_a_task_that_wakes_throttled = live.test_a_throttling_counts_only_from_when_a_task_wakes
test_totals = live.test_totals_are_the_kernels_for_each_kind_of_task
test_starving = live.test_a_starving_task_shows_meanwhile_and_has_one_long_wait
