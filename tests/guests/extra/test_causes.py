"""`why` on the limits of cgroup v2."""

import pytest
from guests.bed.cgroups import MOUNT, Cgroup
from live import test_scenes as live
from support.scenes import MEBIBYTE, Scene
from support.stage import Stage

REREAD = "ash -c 'while dd if=/dev/vda of=/dev/null bs=64k count=400 2>/dev/null; do :; done'"


@pytest.fixture(scope="module")
def guest(boot_arm64, kernel):
    with boot_arm64(kernel, boot="mem=400M") as booted:
        booted.run(
            f"""mount -t cgroup2 none {MOUNT}
            echo +cpu +memory +io >{MOUNT}/cgroup.subtree_control"""
        )
        yield booted


@pytest.fixture
def scene(guest):
    with Stage(guest, Cgroup(guest), "/tmp", cpu=0) as stage, Scene(stage, "/tmp") as made:
        made.seconds = 3
        yield made
    guest.run("echo 1 >/proc/sys/vm/drop_caches")


@pytest.mark.parametrize("file", ["memory.max", "memory.high"])
def test_a_memory_limit(scene, file):
    reader = scene.make("reader")
    folder, _ = scene.controller(reader, "memory")
    scene.shell.run(f"echo {8 * MEBIBYTE} >{folder}/{file}")
    scene.start(reader, REREAD)
    scene.shell.run("sleep 2")
    cause = live.first(scene.causes(reader), "memory_limit")
    assert live.limit(cause) == (reader.path, 8 * MEBIBYTE, "bytes")


def test_an_io_limit(scene):
    reader = scene.make("reader")
    folder, _ = scene.controller(reader, "io")
    scene.shell.run(f"echo $(cat /sys/block/vda/dev) rbps={MEBIBYTE} >{folder}/io.max")
    scene.start(reader, "dd if=/dev/vda of=/dev/null bs=16k iflag=direct")
    cause = live.first(scene.causes(reader), "disk_limit")
    assert live.limit(cause) == (reader.path, MEBIBYTE, "bytes_per_s") and cause["device"] == "vda"
