"""Stalls, reclaim, interrupts and steal, against fio and the kernel's files."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from support import SOURCE
from support.disks import Model
from support.stage import Host
from support.waiting import assert_near

PRESET = SOURCE / "conf/presets/stalls.json"
STALLS = ["stall-time", "stall-disk", "stall-memory", "stall-lock"]
EVENTS = ["run-time", "wait-time", *STALLS, "reclaim-time", "irq-time", "steal-time"]
SLOW, FAST = Model(1, 10000, 0), Model(8, 100, 0)


@pytest.fixture
def shell():
    return Host()


@pytest.fixture
def watch(collectd, cgroup):
    return lambda **more: collectd(events=EVENTS, Engine="bpf", Cgroup=cgroup.pattern, **more)


def home(cgroup):
    return f"{cgroup.mount}{cgroup.path}"


def totals(daemon, cgroup):
    daemon.settle()
    found = {event: daemon.total(cgroup, event) for event in EVENTS}
    print(found)
    assert found["stall-time"] >= sum(found[part] for part in STALLS[1:])
    return found


def run_first(disk, *how, **options):
    """fio's latencies include its waits for a CPU, so it gets one at once."""
    job = disk.fio(*how, startdelay="200ms", **options)
    disk.shell.run(f"chrt --all-tasks --fifo --pid 1 {job.pid}")
    return job.wait()


def rates(daemon, cgroup, event, shell):
    """The event's seconds a second in each interval of the next second or so."""
    daemon.settle()
    first = len(daemon.counts(cgroup, event))
    shell.run("sleep 1")
    daemon.settle()
    points = daemon.counts(cgroup, event)[first:]
    assert len(points) >= 3
    return [(b.value - a.value) / 1e9 / (b.time - a.time) for a, b in zip(points, points[1:])]


@contextmanager
def memory_cgroup(shell, cgroup):
    """Gives the folder of the cgroup's memory controller, and the file of its limit."""
    v1 = shell.run("awk '$3 == \"cgroup\" && $4 ~ /memory/ { print $2 }' /proc/mounts")
    if v1:
        folder = f"{v1}/{cgroup.path.strip('/').replace('/', '-')}"
        shell.run(f"mkdir {folder}")
    elif "memory" in shell.run(f"cat {home(cgroup)}/../cgroup.controllers"):
        shell.run(f"echo +memory >{home(cgroup)}/../cgroup.subtree_control")
    else:
        pytest.skip("the memory controller is off")
    try:
        yield (folder, "memory.limit_in_bytes") if v1 else (home(cgroup), "memory.max")
    finally:
        if v1:
            shell.run(f"until rmdir {folder}; do sleep 0.02; done")


def assert_is_pressure(shell, cgroup, found):
    """PSI also has a task's waits for a CPU while it reclaims, so that is a real-time one. It
    also averages over the CPUs that a cgroup has used, so that task must stay on one."""
    words = shell.run(f"cat {home(cgroup)}/memory.pressure 2>/dev/null || :").split()
    if words:
        pressure = int(words[4].removeprefix("total=")) * 1000
        ours = found["stall-memory"] + found["reclaim-time"]
        assert_near("memory", ours, pressure, 0.15)


def test_direct_reads_stall_for_as_long_as_fio_says(watch, cgroup, disks):
    disk, reader, daemon = disks(SLOW), cgroup.make("reader"), watch()
    work = run_first(disk, reader, 1)
    found = totals(daemon, reader)
    assert_near("stall-disk", found["stall-disk"], work.time, 0.05)
    assert found["stall-disk"] > 0.99 * found["stall-time"]


@pytest.mark.parametrize("filesystem", ["ext4", "xfs"])
def test_fsync_stalls_for_as_long_as_fio_says(watch, cgroup, disks, filesystem):
    disk, writer, daemon = disks(SLOW, filesystem), cgroup.make("writer"), watch()
    work = run_first(disk, writer, 2, rw="write", direct=0, fsync=1, fallocate="none")
    assert_near(
        "stall-disk", totals(daemon, writer)["stall-disk"], work.time + work.sync_time, 0.05
    )


@pytest.mark.parametrize("is_early", [False, True], ids=["later", "before-the-start"])
def test_a_task_on_a_hung_disk_shows_in_each_interval(watch, cgroup, disks, shell, is_early):
    """An io_uring server that waits for the same disk is not stalled."""
    disk, reader, server = disks(SLOW), cgroup.make("reader"), cgroup.make("server")
    daemon = None if is_early else watch(interval=0.2)
    disk.fio(reader)
    disk.fio(server, ioengine="io_uring")
    shell.run("sleep 0.2")
    with disk.hung():
        daemon = daemon or watch(interval=0.2)
        for rate in rates(daemon, reader, "stall-disk", shell):
            assert rate == pytest.approx(1, abs=0.05)
        assert set(rates(daemon, server, "stall-time", shell)) == {0}


@pytest.mark.parametrize("is_early", [False, True], ids=["later", "before-the-start"])
def test_a_task_on_a_hung_fuse_server_shows_in_each_interval(
    watch, cgroup, disks, shell, fuse_control, is_early
):
    """That sleep can be interrupted, as can the one of the idle task beside it."""
    disk, reader, idle = disks(SLOW), cgroup.make("reader"), cgroup.make("idle")
    daemon = None if is_early else watch(interval=0.2)
    with disk.hung():
        pids = shell.run(
            f"""(echo 0 >{home(idle)}/cgroup.procs; exec sleep 600) >/dev/null 2>&1 & echo $!
            (echo 0 >{home(reader)}/cgroup.procs; exec dd if={disk.folder}/file count=1
            ) >/dev/null 2>&1 & echo $!
            until grep -qs request_wait_answer /proc/$!/wchan; do sleep 0.02; done"""
        )
        disk.undo.callback(shell.run, f"kill {pids.split()[0]}")
        daemon = daemon or watch(interval=0.2)
        daemon.wait(lambda: daemon.total(reader, "stall-time") > 0.5e9, "the stall")
        for rate in rates(daemon, reader, "stall-time", shell):
            assert rate == pytest.approx(1, abs=0.05)
        assert set(rates(daemon, idle, "stall-time", shell)) == {0}
    shell.run(f"while grep -qs '^State:.[^Z]' /proc/{pids.split()[1]}/status; do sleep 0.02; done")
    assert set(rates(daemon, reader, "stall-time", shell)) == {0}


def test_a_frozen_file_system_is_a_lock_and_a_frozen_cgroup_no_stall(watch, cgroup, disks, shell):
    disk, writer, frozen = disks(FAST, "ext4"), cgroup.make("writer"), cgroup.make("frozen")
    daemon = watch(interval=0.2)
    disk.fio(frozen)
    shell.run(f"echo 1 >{home(frozen)}/cgroup.freeze; fsfreeze --freeze {disk.mounted}")
    try:
        shell.run(
            f"""(echo 0 >{home(writer)}/cgroup.procs; : >{disk.mounted}/new) >/dev/null 2>&1 &
            until grep -qs '^State:.D' /proc/$!/status; do sleep 0.02; done"""
        )
        for rate in rates(daemon, writer, "stall-lock", shell):
            assert rate == pytest.approx(1, abs=0.05)
        assert set(rates(daemon, frozen, "stall-time", shell)) == {0}
    finally:
        shell.run(f"fsfreeze --unfreeze {disk.mounted}; echo 0 >{home(frozen)}/cgroup.freeze")


def test_writers_of_one_file_stall_for_its_lock(watch, cgroup, disks):
    """One holds the inode's semaphore through each synchronous write, and the other waits."""
    disk, writers, daemon = disks(SLOW, "ext4"), cgroup.make("writers"), watch()
    options = {"rw": "write", "bs": 512, "filename": f"{disk.mounted}/shared", "size": "1m"}
    run_first(disk, writers, 1, numjobs=2, fallocate="none", **options)
    found = totals(daemon, writers)
    assert found["stall-lock"] / found["stall-time"] == pytest.approx(0.5, abs=0.1)


def test_a_memory_limit_is_paid_for_in_reclaim(watch, cgroup, disks, shell):
    disk, reader = disks(FAST, "ext4"), cgroup.make("reader")
    shell.run(f"dd if=/dev/zero of={disk.mounted}/data bs=1M count=48 oflag=direct 2>&1")
    daemon = watch()
    with memory_cgroup(shell, reader) as (folder, limit):
        shell.run(
            f"""echo 32M >{folder}/{limit}
            cpu=$(awk '/^Cpus_allowed_list/ {{ print $2 + 0 }}' /proc/self/status)
            for each in {folder} {home(reader)}; do echo 0 >$each/cgroup.procs; done
            exec taskset -c $cpu chrt --fifo 1 cat{f" {disk.mounted}/data" * 12} >/dev/null""".join(
                "()"
            )
        )
    found = totals(daemon, reader)
    assert 0 < found["reclaim-time"] < found["run-time"]
    assert_is_pressure(shell, reader, found)


def cpu_statistics(cpu):
    with open("/proc/stat") as lines:
        words = next(line for line in lines if line.startswith(f"cpu{cpu} ")).split()
    ticks = [int(word) * 10**9 // os.sysconf("SC_CLK_TCK") for word in words[1:]]
    return {"irq-time": ticks[5] + ticks[6], "steal-time": ticks[7]}


SEND_TO_ITSELF = """
import socket, time
sink, source = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
sink.bind(("127.0.0.1", 0))
source.setsockopt(socket.IPPROTO_UDP, 103, 100)  # each send is 64 packets to receive
source.connect(sink.getsockname())
end = time.monotonic() + 2
while time.monotonic() < end:
    source.send(bytes(6400))
"""


@pytest.mark.parametrize("event", ["irq-time", "steal-time"])
def test_a_task_with_a_cpu_to_itself_has_what_proc_stat_has(watch, cgroup, two_cpus, event):
    sender, cpu = cgroup.make("sender"), two_cpus[1]
    if event == "steal-time" and cpu_statistics(cpu)[event] < 0.1 * 1e9 * float(
        open("/proc/uptime").read().split()[0]
    ):
        pytest.skip("this machine's hypervisor takes too little to compare")
    daemon = watch()
    script = f"""echo 0 >{home(sender)}/cgroup.procs; ip link set lo up
        exec taskset -c {cpu} chrt --fifo 1 /usr/bin/python3 -"""
    before = cpu_statistics(cpu)[event]
    subprocess.run(
        ["unshare", "-n", "sh", "-ec", script], input=SEND_TO_ITSELF.encode(), check=True
    )
    truth = cpu_statistics(cpu)[event] - before
    if truth < 400e6:
        pytest.skip(f"there was too little {event} to compare")
    assert_near(event, totals(daemon, sender)[event], truth, 0.05)


def test_the_preset_counts_and_direct_drops_what_it_cannot_see(cli, cgroup):
    preset = ["--config-file", PRESET, "--cgroup", cgroup.path]
    assert cli("check", "--strict", *preset).stdout.endswith("OK.\n")
    direct = cli("stat", "--json", "--count", 1, "-I", 0.1, "--engine", "direct", *preset)
    assert '"run-time"' in direct.stdout and "stall" not in direct.stdout
    assert "only the bpf engine sees stalls" in direct.stderr
