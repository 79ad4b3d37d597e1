"""Cgroups of a test's own, and workloads that run in them."""

import errno
import os
import secrets
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from support import PATIENCE, WORKLOAD, wait_for


def find_mount():
    """Where cgroup2 is mounted; None if it is not, or if a v1 hierarchy holds perf_event."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    if any(kind == "cgroup" and "perf_event" in flags for _, _, kind, flags, *_ in mounts):
        return None
    return next((Path(path) for _, path, kind, *_ in mounts if kind == "cgroup2"), None)


class Workload(subprocess.Popen):
    """The program of workload.c, which lists the steps, running in the background."""

    def __init__(self, *steps):
        super().__init__(
            [WORKLOAD, *map(str, steps)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )

    def mark(self):
        """Waits for its next `mark` step, and returns the seconds of CPU time it had used."""
        return int(self.stdout.readline()) / 1e9

    def cpu_time(self):
        """Seconds, up to a scheduler tick old."""
        return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0]) / 1e9

    def finish(self, timeout=PATIENCE):
        self.communicate(timeout=timeout)
        assert self.returncode == 0, self.args


class Cgroup:
    """`cgroup / "a/b"` names a descendant; it is also a path-like object and prints as one."""

    def __init__(self, mount, path):
        self.mount = mount
        self.path = path
        self.folder = mount / path.lstrip("/")
        self.pattern = path + "/**"
        # Right for components that need no escaping.
        self.series = path.lstrip("/").replace("/", "__")

    @classmethod
    def private(cls, mount):
        return cls(mount, "/test" + secrets.token_hex(4)).make()

    def __truediv__(self, below):
        return Cgroup(self.mount, f"{self.path}/{below}")

    def __fspath__(self):
        return str(self.folder)

    __str__ = __fspath__

    def make(self, below=None):
        """Makes this cgroup or a descendant, with the parents that it lacks, and returns it."""
        cgroup = self if below is None else self / below
        cgroup.folder.mkdir(parents=True)
        return cgroup

    def make_many(self, count):
        """Makes the children that the workload's `visit` step goes through."""
        return [self.make(number) for number in range(count)]

    def dying(self):
        """How many removed descendants the kernel cannot free yet."""
        return int(
            (self.folder / "cgroup.stat").read_text().split("dying_descendants")[1].split()[0]
        )

    def start(self, *steps):
        """Starts a workload that joins this cgroup and then takes the steps.

        It leaves the CPU in between, so that no step is charged to the cgroup that it came from.
        """
        return Workload("join", self, "nap", 1, *steps)

    def run(self, *steps):
        self.start(*steps).finish()

    def adopt(self, pid):
        (self.folder / "cgroup.procs").write_text(str(pid))

    def remove(self):
        """Removes it with its descendants, and kills the workloads that are still inside."""
        for folder, _, _ in os.walk(self.folder, topdown=False):
            wait_for(lambda: _try_to_remove(Path(folder)), f"{folder} to empty")


def _try_to_remove(folder):
    try:
        folder.rmdir()
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        for pid in (folder / "cgroup.procs").read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        return False
    return True
