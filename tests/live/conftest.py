"""Fixtures of the live tests."""

import os
from contextlib import ExitStack

import pytest

from live import GETPPID_EVENT
from support import BUILD, hosts
from support.disks import Disk, keep_fio_in_memory
from support.stage import Host, live_stage


@pytest.fixture
def monitor(collectd, cgroup, engine, tracefs):
    """As `collectd`, on each engine, for the test's own cgroups.

    It counts getppid calls unless told otherwise. Only workloads make them, so totals are exact.
    """

    def start(**settings):
        defaults = {"Engine": engine, "Cgroup": cgroup.pattern}
        if not {"Config", "ConfigFile"} & settings.keys():
            defaults["events"] = [GETPPID_EVENT]
        return collectd(**{**defaults, **settings})

    return start


@pytest.fixture
def two_cpus():
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    return cpus[0], cpus[-1]


@pytest.fixture
def on_first_cpu(two_cpus):
    """The test, and what it starts, stay off the last CPU."""
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {two_cpus[0]})
    yield
    os.sched_setaffinity(0, usual)


@pytest.fixture
def stage(cgroup, tmp_path):
    """A support.stage.Stage in the test's own cgroup."""
    with live_stage(cgroup, tmp_path) as made:
        yield made


@pytest.fixture
def disks(cgroup, mount, tmp_path):
    """disks(SERIAL, "ext4") is a support.disks.Disk, which lasts as long as the test."""
    for needed in ["/dev/fuse", "/dev/loop-control", BUILD / "slow-file"]:
        if not os.path.exists(needed):
            pytest.skip(f"needs {needed}")
    keep_fio_in_memory(mount, tmp_path / "fio")
    with ExitStack() as stack:
        yield lambda *how, **more: stack.enter_context(Disk(Host(), tmp_path, *how, **more))


@pytest.fixture
def cluster(cgroup, mount, tracefs, tmp_path):
    with live_stage(cgroup, tmp_path) as stage:
        yield hosts.Cluster(stage, hosts.Host(tmp_path / "host", mount, cgroup))
