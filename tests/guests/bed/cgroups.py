"""Cgroups in a guest, and known work in them."""

import itertools

MOUNT = "/sys/fs/cgroup"
# A child of a new cgroup2 mount takes no perf event until some controller has been enabled.
V2 = f"mount -t cgroup2 none {MOUNT}; echo +pids >{MOUNT}/cgroup.subtree_control"

# What the workload adds to the work that it is asked for, at most.
OWN_INSTRUCTIONS = 10_000
OWN_FAULTS = 30

_numbers = itertools.count()


class Cgroup:
    def __init__(self, guest, path=None, mount=MOUNT):
        self.guest, self.mount = guest, mount
        self.path = path or f"/job{next(_numbers)}"
        self.series = self.path[1:].replace("/", "__")
        self.pattern = f"{self.path}/**"
        guest.run(f"mkdir -p {mount}{self.path}")

    def __str__(self):
        return self.series

    def make(self, name):
        return Cgroup(self.guest, f"{self.path}/{name}", self.mount)

    def command(self, steps, cpu=0):
        """The workload's command line. It sleeps so that its work starts in a slice of its own."""
        return f"workload pin {cpu} join {self.mount}{self.path} sleep 1 {steps}"

    def run(self, steps, cpu=0):
        return self.guest.run(self.command(steps, cpu))


def assert_faults(count, pages, runs=1):
    assert pages <= count <= pages + runs * OWN_FAULTS
