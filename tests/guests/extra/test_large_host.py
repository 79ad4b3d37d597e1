"""What the plugin takes of a large host's memory, inside the DaemonSet's limit. -rP prints it."""

import re

import pytest
from guests.bed.cgroups import MOUNT, V2, Cgroup
from support import SOURCE

POSSIBLE_CPUS, CGROUPS, TASKS, DEVICES = 256, 4096, 100_000, 64
THREADS = 1000  # of a process
READS = 50  # of a device
KINDS = ["kernel", "anon", "file"]

# All values stay in collectd's cache, but only these are written.
CHAIN = """LoadPlugin match_regex
<Chain "PostCache">
  <Rule>
    <Match "regex">
      PluginInstance "^(large|large__reader)?$"
    </Match>
    Target "write"
  </Rule>
  Target "stop"
</Chain>"""


@pytest.fixture
def guest(boot_arm64, kernel):
    with boot_arm64(kernel, disks=True, megabytes=6144) as booted:
        booted.run(
            f"""{V2}; echo +memory >{MOUNT}/cgroup.subtree_control; mount -t tmpfs none /tmp
            echo {4 * TASKS} | tee /proc/sys/kernel/pid_max /proc/sys/kernel/threads-max"""
        )
        yield booted


def test_the_daemonsets_limit_covers_a_large_host(guest, collectd):
    manifest = (SOURCE / "conf/kubernetes/daemonset.yaml").read_text()
    limit = int(re.search(r"limits: {memory: (\d+)Mi}", manifest)[1]) << 20
    top, home = Cgroup(guest, "/large"), Cgroup(guest, "/collectd")
    reader = top.make("reader")
    numbered = CGROUPS - 3  # beside these two and the root
    guest.run(f"cd {MOUNT}{top.path}; mkdir $(seq 0 {numbered - 1})")
    # The list of possible CPUs sizes the maps.
    guest.write("/tmp/possible", f"0-{POSSIBLE_CPUS - 1}\n")
    enter = f"""mount --bind /tmp/possible /sys/devices/system/cpu/possible
        echo 0 >{MOUNT}{home.path}/cgroup.procs; exec "$@" """
    daemon = collectd(
        Cgroup=top.pattern,
        conf=CHAIN,
        interval=10,
        prefix=["unshare", "-m", "sh", "-ec", enter, "sh"],
    )

    def measure(what):
        """Gives the kernel's memory that the daemon is charged for."""
        daemon.settle()
        words = guest.run(f"cat {MOUNT}{home.path}/memory.stat").split()
        sizes = dict(zip(words[::2], map(int, words[1::2])))
        print(what, *(f"{kind} {sizes[kind] / 1e6:.1f} MB" for kind in KINDS), sep=", ")
        return sizes["kernel"]

    guest.run(f"workload visit {MOUNT}{top.path} {numbered} nap 1")
    at_first = measure(f"{POSSIBLE_CPUS} CPUs and {CGROUPS} cgroups")

    for number in range(TASKS // THREADS):
        steps = f"join {MOUNT}{top.path}/{number} threads {THREADS - 1} halt"
        guest.run(
            f"""workload {steps} >/dev/null 2>&1 &
            until grep -q '^State:.T' /proc/$!/status; do kill -0 $!; sleep 0.1; done"""
        )
    assert guest.run(f"cat {MOUNT}{top.path}/pids.current") == str(TASKS)
    with_tasks = measure(f"and {TASKS} tasks")

    guest.run(f"truncate -s {READS * 4096} /tmp/file")
    for _ in range(DEVICES):
        guest.run(
            f"""device=$(/sbin/losetup --find --show /tmp/file)
            echo 0 >{MOUNT}{reader.path}/cgroup.procs
            exec dd if=$device of=/dev/null bs=4k iflag=direct status=none"""
        )
    measure(f"and {DEVICES} devices")

    peak = int(guest.run(f"cat {MOUNT}{home.path}/memory.peak"))
    print(f"in all at most {peak / 1e6:.1f} MB")

    assert daemon.total(reader, "stall-disk") > 0
    assert daemon.points("perf_health/gauge-cgroups")[-1].value == CGROUPS
    assert not daemon.complaints
    assert (with_tasks - at_first) / TASKS == pytest.approx(256, rel=0.1)
    assert with_tasks < peak < limit
