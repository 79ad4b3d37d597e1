"""The live tests of stalls on Debian's kernels, and those that need a host of their own."""

import pytest
from guests.extra import test_disks as with_disks
from guests.test_disks import mount_controllers
from live import test_stalls as live

cgroup, disks, watch = with_disks.cgroup, with_disks.disks, live.watch

test_reads = live.test_direct_reads_stall_for_as_long_as_fio_says
test_fsync = live.test_fsync_stalls_for_as_long_as_fio_says
test_hung = live.test_a_task_on_a_hung_disk_shows_in_each_interval
test_fuse = live.test_a_task_on_a_hung_fuse_server_shows_in_each_interval
test_frozen = live.test_a_frozen_file_system_is_a_lock_and_a_frozen_cgroup_no_stall
test_lock = live.test_writers_of_one_file_stall_for_its_lock
test_limit = live.test_a_memory_limit_is_paid_for_in_reclaim


@pytest.fixture(scope="module", params=["v2-psi1", "v2-psi0", "v1-psi1", "off-psi0"])
def setting(request):
    return request.param.split("-")


@pytest.fixture(scope="module")
def guest(boot_arm64, kernel, setting):
    with boot_arm64(kernel, disks=True, boot=f"psi={setting[1][-1]} mem=400M") as booted:
        mount_controllers(booted, setting[0])
        booted.run("fio --name=warm --ioengine=null --size=1m --exec_prerun=true")
        yield booted


@pytest.fixture
def shell(guest):
    return guest


@pytest.fixture
def fuse_control(guest):
    guest.run("grep -q fusectl /proc/mounts || mount -t fusectl none /sys/fs/fuse/connections")


@pytest.fixture
def swap(guest, disks):
    disk = disks(live.FAST)
    guest.run(f"mkswap {disk.path}; swapon {disk.path}")
    yield
    guest.run(f"swapoff {disk.path}")


def fill(guest, folders, megabytes, times=1):
    """Writes that much anonymous memory. For PSI, a single pass is made as a real-time task; one
    that also reads from swap would starve the threads of the loop device."""
    joins = "".join(f"echo 0 >{folder}/cgroup.procs; " for folder in folders)
    policy = "chrt --fifo 1" if times == 1 else ""
    guest.run(f"({joins}exec {policy} dd if=/dev/zero of=/dev/null bs={megabytes}M count={times})")


def test_swap_under_a_limit_is_memory_and_not_disk(watch, cgroup, guest, swap):
    """PSI leaves out the wait for a page from swap unless it was in active use, so it is compared
    only for the job that writes its memory once."""
    once, twice, daemon = cgroup.make("once"), cgroup.make("twice"), watch()
    for times, job in enumerate([once, twice], 1):
        with live.memory_cgroup(guest, job) as (folder, limit):
            guest.write(f"{folder}/{limit}", "16M")
            fill(guest, [folder, live.home(job)], 24, times)
    live.assert_is_pressure(guest, once, live.totals(daemon, once))
    found = live.totals(daemon, twice)
    assert found["stall-memory"] > 0.8 * found["stall-time"] > 0 < found["reclaim-time"]


def test_memory_high_is_a_stall(watch, cgroup, guest, setting):
    if setting[0] != "v2":
        pytest.skip("only cgroup v2 has memory.high")
    job, daemon = cgroup.make("job"), watch()
    with live.memory_cgroup(guest, job) as (folder, _):
        guest.write(f"{folder}/memory.high", "32M")
        fill(guest, [folder], 34)
    found = live.totals(daemon, job)
    assert found["stall-memory"] > max(0.1e9, 0.9 * found["stall-time"])
    live.assert_is_pressure(guest, job, found)


def test_a_host_that_is_short_of_memory_makes_its_tasks_reclaim(watch, cgroup, guest, disks):
    disk, job = disks(live.FAST, "ext4"), cgroup.make("job")
    guest.run(f"truncate -s 700M {disk.mounted}/holes")
    daemon = watch()
    join = f"echo 0 >{live.home(job)}/cgroup.procs"
    guest.run(f"({join}; exec chrt --fifo 1 cat {disk.mounted}/holes) >/dev/null")
    found = live.totals(daemon, job)
    assert found["reclaim-time"] > 0
    live.assert_is_pressure(guest, job, found)


def test_idle_kernel_threads_are_not_stalled(watch, guest):
    assert int(guest.run("grep -l '^State:.I' /proc/[0-9]*/status | wc -l")) > 5
    assert max(live.rates(watch(interval=0.2), "root", "stall-time", guest)) < 0.1
