"""A host that is short of memory, as `why` sees it and as the daemon remembers it."""

import json

import pytest
from guests.bed.cgroups import MOUNT, Cgroup
from guests.test_disks import mount_controllers
from live.test_scenes import first
from support.disks import Model
from support.scenes import Scene
from support.stage import Stage

AVAILABLE = "$(awk '/MemAvailable/ { print int($2 / 1024) }' /proc/meminfo)"
REFAULTS = "$(awk '/workingset_refault_file/ { print $2 }' /proc/vmstat)"


@pytest.fixture
def guest(boot_arm64, kernel):
    with boot_arm64(kernel, disks=True, boot="mem=500M") as booted:
        mount_controllers(booted, "v2")
        booted.run(f"mount -o remount,size=1g /tmp; echo +cpu >{MOUNT}/cgroup.subtree_control")
        yield booted


def test_the_host_is_short_of_memory(guest, collectd):
    """A reader goes round 96 MB that it has in the cache, until a hog leaves it less."""
    with Stage(guest, Cgroup(guest), "/tmp", cpu=0) as stage, Scene(stage, "/tmp") as scene:
        reader, hog = scene.make("reader"), scene.make("hog")
        scene.controller(hog, "memory")
        disk = scene.disk(Model(1, 10000, 0), None)
        daemon = collectd(interval=2)
        read = f"dd if={disk.path} of=/dev/null bs=64k count=1536 2>/dev/null"
        guest.run(
            f"echo >/tmp/reading 'exec 3<{disk.path}; while {read}; do : >/tmp/read; sleep 1; done'"
        )
        scene.start(reader, "ash /tmp/reading")
        guest.run("until [ -e /tmp/read ]; do sleep 0.2; done")

        fill = f"dd if=/dev/zero of=/tmp/fill bs=1M count=$(({AVAILABLE} - 75))"
        guest.run(f"echo 0 >{scene.home(hog)}/cgroup.procs; {fill} 2>&1".join("()"))
        guest.run(f"until [ {REFAULTS} -gt 20000 ]; do sleep 0.5; done")
        cause = first(scene.causes(reader, seconds=4), "memory")
        assert "limit" not in cause and not cause["culprits"], "the reader's cache is no suspect"

        grow = "dd if=/dev/zero bs=1M count=1 2>/dev/null >>/tmp/fill; sleep 0.4"
        scene.start(hog, f"ash -c 'for _ in $(seq 40); do {grow}; done'")
        text = scene.why(reader, seconds=4)
        assert f" shortage of memory\n    perhaps for the growth of {hog.path} " in text

        scene.kill(hog)
        guest.run("rm /tmp/fill")
        daemon.settle()
        daemon.stop()
        ask = "collectd-perf why --since 1h --incident-log /tmp/perf-incidents.jsonl"
        print(guest.run(ask))
        past = json.loads(guest.run(f"{ask} --json {reader.path}"))["incidents"]
        assert max(past, key=lambda each: each["seconds"])["cause"] == "memory"
        assert daemon.points(f"perf_incident-{reader.series}/gauge-memory")
