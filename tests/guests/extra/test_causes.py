"""`why` on a host that is short of memory, and on the limits of cgroup v2."""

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
            echo +cpu +memory +io >{MOUNT}/cgroup.subtree_control
            mkdir /tmp/fill; mount -t tmpfs -o size=1g none /tmp/fill"""
        )
        yield booted


@pytest.fixture
def scene(guest):
    with Stage(guest, Cgroup(guest), "/tmp", cpu=0) as stage, Scene(stage, "/tmp") as made:
        made.seconds = 3
        yield made
    guest.run("rm -f /tmp/fill/*; echo 1 >/proc/sys/vm/drop_caches")


test_quota = live.test_a_sidecar_burns_the_pods_quota
test_yielding = live.test_a_throttled_service_comes_before_jobs_that_yield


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


def test_the_host_is_short_of_memory(scene):
    """The hog takes all but a little of what is free, from the moment that `why` watches."""
    reader, hog = scene.make("reader"), scene.make("hog")
    scene.controller(hog, "memory")
    scene.start(reader, REREAD)
    scene.shell.run(
        """cat >/tmp/hog <<'END'
until grep -qs 'perf cgroups' /proc/*/task/*/comm; do sleep 0.5; done
sleep 1
while [ $(awk '/MemAvailable/ { print $2 }' /proc/meminfo) -gt 12000 ]; do
    dd if=/dev/zero bs=1M count=4 >>/tmp/fill/file
done
sleep 600
END"""
    )
    scene.start(hog, "ash /tmp/hog")
    cause = live.first(scene.causes(reader, seconds=15), "memory")
    assert cause["culprits"][0]["path"] == hog.path and "limit" not in cause
