"""A system with no init to set cgroups up, on a CPU with no PMU."""

import pytest
from guests.bed.cgroups import MOUNT, Cgroup, assert_faults


@pytest.fixture
def guest(boot_arm64, kernel):
    with boot_arm64(kernel, model="cortex-a57,pmu=off") as booted:
        yield booted


def test_no_cgroup_mount_is_named(collectd):
    daemon = collectd()
    assert daemon.health("up") == 0
    assert sum("mount" in line and "cgroup2" in line for line in daemon.complaints) == 1


def test_a_fresh_cgroup2_counts_or_names_the_remedy(collectd, guest, engine):
    guest.run(f"mount -t cgroup2 none {MOUNT}")
    job = Cgroup(guest)
    daemon = collectd(Engine=engine)
    if engine == "direct":
        daemon.settle(4)
        (warning,) = daemon.complaints
        assert "cgroup.subtree_control" in warning
        assert not any(point.value for point in daemon.counts(job, "page-faults"))
        daemon.stop()
        guest.write(f"{MOUNT}/cgroup.subtree_control", "+pids")
        daemon = collectd(Engine=engine)
    job.run("touch 1000")
    daemon.settle()
    assert_faults(daemon.total(job, "page-faults"), 1000)
    assert daemon.health("pmu") == 0
    assert daemon.complaints == []
