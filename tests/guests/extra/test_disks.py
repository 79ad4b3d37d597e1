"""The live tests of disks on Debian's kernels, with the io and memory controllers in each place."""

from contextlib import ExitStack

import pytest
from guests.bed.cgroups import Cgroup
from guests.test_disks import mount_controllers
from live import test_disks as live
from live.test_disks import *  # noqa: F401, F403
from support.disks import Disk


@pytest.fixture(scope="module", params=["v2", "v1", "off"])
def version(request):
    return request.param


@pytest.fixture(scope="module")
def guest(boot_arm64, kernel, version):
    with boot_arm64(kernel, disks=True) as booted:
        mount_controllers(booted, version)
        # So that no test's cgroup has to read fio's code.
        booted.run("fio --name=warm --ioengine=null --size=1m --exec_prerun=true")
        yield booted


@pytest.fixture
def cgroup(guest):
    return Cgroup(guest)


@pytest.fixture
def disks(guest):
    with ExitStack() as stack:
        yield lambda *how, **more: stack.enter_context(Disk(guest, "/tmp", *how, **more))


@pytest.mark.parametrize("kind", ["dm", "md"])
def test_a_request_through_a_volume_counts_once(watch, cgroup, disks, kind):
    live.test_a_request_through_two_devices_counts_once(watch, cgroup, disks, kind)
