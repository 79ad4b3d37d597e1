"""Whose a block request is on Debian's kernels. The rest is in extra/test_disks.py."""

import pytest
from guests.bed.cgroups import MOUNT, V2, Cgroup
from live import test_disks as live
from support.disks import statistics

V1 = "/tmp/v1"


def mount_controllers(guest, version):
    """Those of io and memory, on "v1" or "v2", or "off". The shell's own files leave the disk."""
    guest.run("mount -t tmpfs none /tmp")
    if version == "v1":
        guest.run(f"mkdir -p {V1}/blkio {V1}/memory; mount -t cgroup -o blkio none {V1}/blkio")
        # Debian's 6.12 has no memory controller for v1.
        guest.attempt(f"mount -t cgroup -o memory none {V1}/memory")
    guest.run(V2)
    if version == "v2":
        guest.write(f"{MOUNT}/cgroup.subtree_control", "+io +memory")


@pytest.fixture(params=[("6.1", "v1"), ("6.12", "v2")], ids="-".join)
def guest(request, boot_arm64):
    with boot_arm64(request.param[0]) as booted:
        mount_controllers(booted, request.param[1])
        yield booted


def test_direct_reads_and_writeback_have_their_owners_without_the_io_controller(guest, collectd):
    top = Cgroup(guest)
    reader, writer = top.make("reader"), top.make("writer")
    joins = f"echo 0 >{MOUNT}{writer.path}/cgroup.procs"
    if guest.run(f"[ ! -d {V1} ] || echo v1"):
        joins += f"; mkdir {V1}/memory/twin; echo 0 >{V1}/memory/twin/cgroup.procs"
    else:
        guest.write(f"{MOUNT}{top.path}/cgroup.subtree_control", "+memory")
    daemon = collectd(events=live.EVENTS, Engine="bpf", Cgroup=top.pattern)

    # Far from the file system's metadata, which a direct read would have to write back first.
    read = "dd if=/dev/vda of=/dev/null bs=4k skip=500000 count=200 iflag=direct status=none"
    guest.run(f"{read}; sync")
    before = statistics(guest, "vda")
    guest.run(f"echo 0 >{MOUNT}{reader.path}/cgroup.procs; {read}")
    after = statistics(guest, "vda")
    daemon.settle()
    assert daemon.total(reader, "disk-requests") == 200
    # The device counts whole milliseconds, and stops its clock only after waking the reader,
    # which takes an emulator a good part of so quick a request.
    time = after.time - before.time
    assert time / 2 < daemon.total(reader, "disk-time") < time + 2e6

    # Each other page of a file, so that none is merged with the next.
    with guest.until_killed(
        f"""truncate -s 1M /file; dd if=/dev/zero of=/file bs=1M count=1 oflag=direct 2>/dev/null
        ({joins}
        for page in $(seq 0 2 78); do dd if=/dev/zero of=/file bs=4k count=1 seek=$page conv=notrunc
        done; : >/tmp/dirty; exec sleep 999) >/dev/null 2>&1 &
        until [ -e /tmp/dirty ]; do sleep 0.05; done; echo $!"""
    ):
        guest.run("sync")
        daemon.settle()
    assert daemon.total(writer, "disk-requests") == 40
