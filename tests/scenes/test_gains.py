"""The seconds that `why` gives for a cause, against what the victim gains when that is taken away.

Each victim is one thread that works as fast as it can, so its lost work is lost time.
"""

import time

import pytest
from live.test_scenes import first
from support.scenes import MEBIBYTE

COPY = "dd if=/dev/zero of=/dev/null bs=64k"


def neighbour(scene, victim):
    hog = scene.make("hog", weight=200)
    scene.encode(hog)
    return scene.start(victim, COPY), lambda: scene.kill(hog)


def low_weight(scene, victim):
    scene.set_idle(victim)
    return neighbour(scene, victim)


def quota(scene, victim):
    v1 = scene.stage.v1
    file = f"{v1}{victim.path}/cpu.cfs_quota_us" if v1 else f"{scene.home(victim)}/cpu.max"
    scene.shell.run(f"echo 40000 >{file}")
    return scene.start(victim, COPY), lambda: scene.shell.run(f"echo 900000 >{file}")


def interrupts(scene, victim):
    sender = scene.make("sender")
    scene.flood_packets(sender)
    return scene.start(victim, COPY), lambda: scene.kill(sender)


def disk_neighbour(scene, victim, direct=1):
    disk, backup = scene.disk(), scene.make("backup")
    job = scene.fio(victim, disk, rw="write", direct=0, fdatasync=1, size="1m")
    scene.limit_memory(backup, 64 * MEBIBYTE)
    flood = scene.flood_disk(backup, disk, direct)
    return job.pid, lambda: (flood.end("KILL"), scene.shell.run(f"sync -f {disk.mounted}"))


def disk_neighbour_buffered(scene, victim):
    return disk_neighbour(scene, victim, direct=0)


def disk_limit(scene, victim):
    disk = scene.disk(filesystem=None)
    scene.limit_io(victim, disk, iops=100)
    lift = f"echo {disk.number} riops=max >{scene.home(victim)}/io.max"
    for twin in disk.twins.get(victim.path, []):
        lift = f"echo {disk.number} 0 >{twin}/blkio.throttle.read_iops_device"
    return scene.fio(victim, disk).pid, lambda: scene.shell.run(lift)


def memory_limit(scene, victim):
    file, job = scene.thrash(victim, scene.disk())
    return job.pid, lambda: scene.shell.run(f"echo {512 * MEBIBYTE} >{file}; sleep 3")


def kernel(scene, victim):
    disk = scene.disk()
    job = scene.fio(victim, disk, rw="write", direct=0, size="1m")
    scene.shell.run(f"fsfreeze --freeze {disk.mounted}")
    thaw = f"fsfreeze --unfreeze {disk.mounted} || :"
    scene.before_end.callback(scene.shell.run, thaw)
    return job.pid, lambda: scene.shell.run(thaw)


def frozen(scene, victim):
    pid, file = scene.start(victim, COPY), f"{scene.home(victim)}/cgroup.freeze"
    scene.shell.run(f"echo 1 >{file}")
    return pid, lambda: scene.shell.run(f"echo 0 >{file}")


def calls(pid):
    with open(f"/proc/{pid}/io") as file:
        return sum(int(line.split()[1]) for line in file if line.startswith("sysc"))


def rate_during(pid, action):
    before, start = calls(pid), time.monotonic()
    result = action()
    return (calls(pid) - before) / (time.monotonic() - start), result


TROUBLES = [neighbour, low_weight, quota, interrupts, disk_neighbour, disk_neighbour_buffered]
TROUBLES += [disk_limit, memory_limit, kernel, frozen]


@pytest.mark.parametrize("trouble", TROUBLES)
def test_the_seconds_lost_are_within_a_third_of_the_gain(scene, trouble):
    victim = scene.make("victim")
    pid, take_away = trouble(scene, victim)
    time.sleep(1)
    troubled, answer = rate_during(pid, lambda: scene.answer(victim, seconds=3))
    take_away()
    free, _ = rate_during(pid, lambda: time.sleep(2))

    cause = first(answer["cgroups"][0]["causes"], trouble.__name__.removesuffix("_buffered"))
    gain = answer["seconds"] * (1 - troubled / free)
    print(f"{trouble.__name__}: why gave {cause['seconds']:.2f} s, and it gained {gain:.2f} s")
    assert cause["seconds"] == pytest.approx(gain, rel=1 / 3)
