"""Tasks that compete for a CPU, on this machine or in a guest, and the kernel's accounts of it."""

import os
import subprocess
import zlib
from collections import namedtuple
from pathlib import Path

import pytest

from support import PATIENCE, WORKLOAD

FOREVER = "repeat 1000000000"
SPIN = f"{FOREVER} loop 1000000000"

Accounts = namedtuple("Accounts", "run wait waits")


class Host:
    """Runs scripts as a guest does."""

    def run(self, script):
        done = subprocess.run(
            ["sh", "-e"],
            env=os.environ | {"PATH": f"{WORKLOAD.parent}:{os.environ['PATH']}"},
            input=script,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()


def live_stage(top, folder):
    """A stage on this machine, below an empty cgroup. Skips the test if there can be none."""
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    v1 = [at for _, at, kind, flags, *_ in mounts if kind == "cgroup" and "cpu" in flags.split(",")]
    if not v1 and "cpu" not in (top.mount / "cgroup.subtree_control").read_text().split():
        pytest.skip("the cpu controller is not enabled at the top of this machine's cgroups")
    return Stage(Host(), top, folder, v1[0] if v1 else None, cpus[-1], cpus[0])


class Stage:
    """Cgroups below `top`, which outweighs the rest of this machine, and tasks in them.

    Tasks are halted until go(), and are on the CPU `cpu` unless told otherwise. Where the cpu
    controller is on cgroup v1, at `v1`, each cgroup has a twin there. `folder` is for files.
    """

    def __init__(self, shell, top, folder, v1=None, cpu=1, other_cpu=0):
        self.shell, self.top, self.folder, self.v1 = shell, top, folder, v1
        self.cpu, self.other_cpu = cpu, other_cpu
        self.cgroups = {top.path: top}
        self.tasks = {}  # each one's cgroup, by id

    def __enter__(self):
        if self.v1:
            self.shell.run(f"mkdir {self._cpu_folder(self.top)}")
        if isinstance(self.shell, Host):  # a guest has nothing else to do, and a slow shell
            self._weigh(self.top, 10000)
        return self

    def __exit__(self, *_):
        self._signal("KILL", self.tasks)
        homes = {at.path for at in self.tasks.values()} - self.cgroups.keys()
        self._remove_folders(f"{self.top.mount}{path}" for path in homes)
        self._remove(sorted(self.cgroups.values(), key=lambda each: each.path)[:0:-1])
        if self.v1:
            self._remove_folders([self._cpu_folder(self.top)])

    def make(self, name, parent=None, weight=None, quota=None):
        """`weight` is 100 by default. `quota` is milliseconds, and those of its period."""
        parent = parent or self.top
        cgroup = parent.make(name)
        self.cgroups[cgroup.path] = cgroup
        folder = self._cpu_folder(cgroup)
        if self.v1:
            self.shell.run(f"mkdir {folder}")
        else:
            self.shell.run(f"echo +cpu >{self._cpu_folder(parent)}/cgroup.subtree_control")
        if weight:
            self._weigh(cgroup, weight)
        if quota and self.v1:
            self.shell.run(f"echo {quota[1]}000 >{folder}/cpu.cfs_period_us")
            self.shell.run(f"echo {quota[0]}000 >{folder}/cpu.cfs_quota_us")
        elif quota:
            self.shell.run(f"echo {quota[0]}000 {quota[1]}000 >{folder}/cpu.max")
        return cgroup

    def set_idle(self, cgroup):
        self.shell.run(f"echo 1 >{self._cpu_folder(cgroup)}/cpu.idle")

    def add(self, cgroup, steps=SPIN, count=1, cpu=None, realtime=False):
        """Adds tasks that take a workload's steps, and gives their ids. `cpu` may be "any".

        A cgroup that was not made by make() shares the weight and quota of the nearest that was.
        """
        return self.add_each([cgroup] * count, steps, cpu, realtime)

    def add_each(self, cgroups, steps=SPIN, cpu=None, realtime=False):
        script = "".join(
            f"workload {self._first_steps(cgroup, cpu, realtime)} halt {steps}"
            f" >>{self._children_file(cgroup)} 2>&1 & echo $!\n"
            for cgroup in cgroups
        )
        pids = [int(word) for word in self.shell.run(script).split()]
        self.tasks |= zip(pids, cgroups)
        self.wait_until_halted(pids)
        return pids

    def go(self, pids=None):
        self._signal("CONT", pids or self.tasks)

    def halt(self, pids=None):
        self._signal("STOP", pids or self.tasks)
        self.wait_until_halted(pids or self.tasks)

    def play(self, seconds):
        self.go()
        self.shell.run(f"sleep {seconds}")
        self.halt()

    def wait_until_halted(self, pids):
        self.shell.run(
            f"""for pid in {' '.join(map(str, pids))}; do
                while read -r _ _ state _ </proc/$pid/stat; [ $state != T ]; do
                    [ $state != Z ]; sleep 0.02
                done
            done"""
        )

    def remove(self, cgroup):
        """Ends a leaf's tasks and removes it."""
        pids = [pid for pid, home in self.tasks.items() if home is cgroup]
        self._signal("KILL", pids)
        self.tasks = {pid: home for pid, home in self.tasks.items() if pid not in pids}
        self._remove([self.cgroups.pop(cgroup.path)])

    def accounts(self, cgroup):
        """The sums of /proc/PID/schedstat over the tasks in or below a cgroup, and their spawn."""
        inside = f"{cgroup.path}/"
        tasks = {pid: at for pid, at in self.tasks.items() if f"{at.path}/".startswith(inside)}
        files = " ".join({self._children_file(home) for home in tasks.values()})
        lines = self.shell.run(
            f"""for pid in {' '.join(map(str, tasks))} $(cat {files} </dev/null); do
                read -r line </proc/$pid/schedstat; echo $line
            done"""
        )
        rows = [map(int, line.split()) for line in ["0 0 0", *lines.splitlines()]]
        return Accounts(*map(sum, zip(*rows)))

    def usage(self, cgroup):
        """Nanoseconds on a CPU, from cpu.stat."""
        return self._stat(f"{cgroup.mount}{cgroup.path}")["usage_usec"] * 1000

    def throttled(self, cgroup):
        """Nanoseconds for which its own quota has stopped it, summed over the CPUs."""
        stat = self._stat(self._cpu_folder(cgroup))
        return stat["throttled_time"] if self.v1 else stat["throttled_usec"] * 1000

    def _first_steps(self, cgroup, cpu, realtime):
        steps = "" if cpu == "any" else f"pin {self.cpu if cpu is None else cpu}"
        steps += f" join {cgroup.mount}{cgroup.path}"
        if realtime:
            return f"{steps} fifo 1"  # a twin would have no real-time budget
        made = max(path for path in self.cgroups if f"{cgroup.path}/".startswith(f"{path}/"))
        return f"{steps} join {self.v1}{made}" if self.v1 else steps

    def _stat(self, folder):
        words = self.shell.run(f"cat {folder}/cpu.stat").split()
        return dict(zip(words[::2], map(int, words[1::2])))

    def _children_file(self, cgroup):
        return f"{self.folder}/children{zlib.crc32(cgroup.path.encode())}"

    def _cpu_folder(self, cgroup):
        return f"{self.v1 or cgroup.mount}{cgroup.path}"

    def _weigh(self, cgroup, weight):
        name, value = ("shares", weight * 1024 // 100) if self.v1 else ("weight", weight)
        self.shell.run(f"echo {value} >{self._cpu_folder(cgroup)}/cpu.{name}")

    def _signal(self, name, pids):
        """The tasks that are woken first must not starve the shell, or they would run alone."""
        kill = f"kill -{name} {' '.join(map(str, pids))}"
        if pids and isinstance(self.shell, Host):
            self.shell.run(f"exec taskset -c {self.other_cpu} nice -n -20 sh -ec '{kill}'")
        elif pids:
            self.shell.run(kill)

    def _remove(self, cgroups):
        self._remove_folders(f"{each.mount}{each.path}" for each in cgroups)
        if self.v1:
            self._remove_folders(map(self._cpu_folder, cgroups))

    def _remove_folders(self, folders):
        self.shell.run(
            f"""for folder in {' '.join(folders)}; do
                until rmdir $folder 2>/dev/null || [ ! -d $folder ]; do sleep 0.02; done
            done"""
        )
