"""Block requests and the blame for their delay, on disks with a known service time.

The guests run these too. What a neighbour is to blame for is found by experiment: it is what the
victim's requests take beside it, less what as many take without it.
"""

import os

import pytest

from support.disks import BUDGET, PARALLEL, SERIAL, statistics
from support.waiting import assert_near, culprits_of

EVENTS = ["disk-requests", "disk-time", "disk-others", "disk-caused"]
FLOOD = {"ioengine": "libaio", "iodepth": 8, "rw": "randwrite"}
MODELS = {"serial": SERIAL, "budget": BUDGET}


def variants(name, *values):
    """All are run if EACH_DISK is in the environment, and otherwise the first."""
    return pytest.mark.parametrize(name, values if "EACH_DISK" in os.environ else values[:1])


@pytest.fixture
def watch(collectd, cgroup):
    return lambda: collectd(events=EVENTS, Engine="bpf", Cgroup=cgroup.pattern)


def culprits(daemon, victim):
    return culprits_of(daemon, victim, "perf_disk_culprit")


def gain(beside, alone):
    gained = beside.time - beside.requests * alone.time / alone.requests
    assert gained > beside.time / 2, "the neighbour did little harm"
    return gained


def assert_agrees_with_device(daemon, cgroup, shell, device, work):
    before = statistics(shell, device)
    work()
    after = statistics(shell, device)
    daemon.settle()
    requests = after.requests - before.requests
    assert daemon.total(cgroup, "disk-requests") == requests > 20, cgroup.path
    assert_near("disk-time", daemon.total(cgroup, "disk-time"), after.time - before.time, 0.03)


def test_requests_and_their_time_are_the_devices_own(watch, cgroup, disks):
    loads = {
        "sync": {},
        "libaio": FLOOD,
        "io_uring": {"ioengine": "io_uring", "iodepth": 8, "rw": "randrw"},
        "flushes": {"rw": "write", "fsync": 1},
        "write_through": {"rw": "write", "sync": 1},
        "split": {"bs": "4m"},
        "merged": FLOOD | {"rw": "write:-8k", "iodepth_batch": 8, "iodepth_low": 1},
    }
    disk, daemon = disks(SERIAL), watch()
    for name, load in loads.items():
        job = cgroup.make(name)
        assert_agrees_with_device(
            daemon, job, disk.shell, disk.name, lambda: disk.fio(job, 0.3, **load).wait()
        )
        assert daemon.total(job, "disk-others") == 0


def test_a_device_without_statistics_is_timed_all_the_same(watch, cgroup, disks):
    disk, job, daemon = disks(SERIAL), cgroup.make("job"), watch()
    disk.set("iostats", 0)
    work = disk.fio(job, 0.5, **FLOOD).wait()
    daemon.settle()
    assert daemon.total(job, "disk-requests") == work.requests
    assert_near("disk-time", daemon.total(job, "disk-time"), work.time, 0.05)


def test_a_request_through_two_devices_counts_once(watch, cgroup, disks, kind="loop"):
    disk, job = disks(SERIAL), cgroup.make("job")
    if disk.can_control(job):
        disk.control(job)  # so that the kernel tells whose the lower request is
    upper, daemon = disk.stack(kind), watch()
    counted = upper.removeprefix("/dev/") if kind == "loop" else disk.name
    assert_agrees_with_device(
        daemon, job, disk.shell, counted, lambda: disk.fio(job, 0.3, filename=upper).wait()
    )


@variants("model", "serial", "budget")
def test_a_flood_is_blamed_for_what_the_victim_lost_and_a_decoy_is_not(watch, cgroup, disks, model):
    victim, flood, decoy = map(cgroup.make, ["victim", "flood", "decoy"])
    disk, daemon = disks(MODELS[model]), watch()
    alone = disk.fio(victim, 0.4).wait()
    disk.fio(flood, **FLOOD | {"iodepth": 16})
    disk.fio(decoy, bs=512)
    gained = gain(disk.fio(victim, 1.5).wait(), alone)
    daemon.settle()
    blamed = culprits(daemon, victim)
    assert_near("disk-others", daemon.total(victim, "disk-others"), gained, 0.25)
    assert_near("the flood", blamed[flood.series], gained, 0.25)
    assert blamed.get(decoy.series, 0) < gained / 8
    assert daemon.total(flood, "disk-caused") > 0.75 * gained
    assert daemon.total(cgroup, "disk-others") == daemon.total(cgroup, "disk-caused") == 0


@variants("model", "budget", "serial")
def test_two_floods_that_began_before_the_watch_share_the_blame(watch, cgroup, disks, model):
    victim, large, small = map(cgroup.make, ["victim", "large", "small"])
    disk = disks(MODELS[model])
    alone = disk.fio(victim, 0.4).wait()
    disk.fio(large, **FLOOD | {"iodepth": 12})
    disk.fio(small, **FLOOD | {"iodepth": 4})
    daemon = watch()
    gained = gain(disk.fio(victim, 2, ioengine="io_uring").wait(), alone)
    daemon.settle()
    blamed = culprits(daemon, victim)
    assert_near("disk-others", daemon.total(victim, "disk-others"), gained, 0.25)
    assert_near("the large flood", blamed[large.series], gained * 3 / 4, 0.25)
    assert_near("the small flood", blamed[small.series], gained / 4, 0.25)


@variants("filesystem", "ext4", "xfs")
def test_writeback_is_blamed_on_whoever_dirtied_the_pages(watch, cgroup, disks, filesystem):
    victim, writer = map(cgroup.make, ["victim", "writer"])
    disk = disks(SERIAL, filesystem)
    disk.set("wbt_lat_usec", 0)  # which would protect the victim
    is_known = disk.can_control(writer, "memory")
    if is_known:
        disk.control(writer, controller="memory")
    daemon = watch()
    alone = disk.fio(victim, 0.4, filename=disk.path).wait()
    # It stays, because a cgroup of v1 is known by its tasks.
    disk.fio(writer, direct=0, rw="write:4k", size="8m", rate_iops=5000)
    disk.shell.run("sleep 0.3")
    with disk.writing_back():
        gained = gain(disk.fio(victim, 1.2, filename=disk.path).wait(), alone)
    daemon.settle()
    assert_near("disk-others", daemon.total(victim, "disk-others"), gained, 0.25)
    culprit = writer.series if is_known else "root"
    assert_near(culprit, culprits(daemon, victim)[culprit], gained, 0.25)


@variants("iops", 100, None)
def test_a_busy_neighbour_on_a_disk_with_room_is_not_blamed(watch, cgroup, disks, iops):
    victim, neighbour = map(cgroup.make, ["victim", "neighbour"])
    disk = disks(PARALLEL._replace(microseconds=8000))
    if iops:
        disk.control(victim, iops)
    disk.fio(neighbour, **FLOOD)
    daemon = watch()
    work = disk.fio(victim, 1, numjobs=2).wait()
    daemon.settle()
    assert daemon.total(victim, "disk-requests") == work.requests
    assert daemon.total(victim, "disk-others") < daemon.total(victim, "disk-time") / 10


def test_nobody_is_blamed_when_the_storage_slows_down(watch, cgroup, disks):
    victim, neighbour = map(cgroup.make, ["victim", "neighbour"])
    disk, daemon = disks(PARALLEL._replace(microseconds=8000)), watch()
    disk.fio(neighbour, **FLOOD)
    job = disk.fio(victim)
    disk.shell.run("sleep 2")
    disk.slow_down()
    disk.shell.run("sleep 2")
    job.stop()
    daemon.settle()
    assert daemon.total(victim, "disk-others") < daemon.total(victim, "disk-time") / 10


def test_nobody_is_blamed_for_a_disk_that_hangs(watch, cgroup, disks):
    victim, neighbour = map(cgroup.make, ["victim", "neighbour"])
    disk, daemon = disks(PARALLEL), watch()
    disk.fio(neighbour, **FLOOD)
    job = disk.fio(victim)
    with disk.hung():
        disk.shell.run("sleep 1.1")
    job.stop()
    daemon.settle()
    assert daemon.total(victim, "disk-time") > 1e9
    assert daemon.total(victim, "disk-others") < 1e8
