"""Compares what collectd sends of a stage's waiting with the kernel's own accounts."""

from collections import defaultdict

import pytest

PARTS = ["wait-throttled", "wait-self", "wait-others", "wait-idle"]
LENGTHS = [f"waits-over-{length}" for length in ["100us", "1ms", "10ms", "100ms"]]
EVENTS = ["run-time", "wait-time", *PARTS, "wait-caused", "waits", *LENGTHS]


def assert_near(what, ours, truth, share, slack=0):
    print(f"figure: {what}: {ours} of {truth}, {ours / max(truth, 1) - 1:+.3%}")
    assert ours == pytest.approx(truth, rel=share, abs=slack), what


def culprits_of(daemon, victim, plugin="perf_culprit"):
    """The nanoseconds that the culprit series of a victim stand for, by name."""
    reads = [point.time for point in daemon.points("perf_health/gauge-up")]
    seconds = {end: end - start for start, end in zip(reads, reads[1:])}
    prefix = f"{plugin}-{getattr(victim, 'series', victim)}/gauge-"
    return {
        name.removeprefix(prefix): sum(p.value * seconds.get(p.time, 0) for p in points) * 1e9
        for name, points in daemon.series.items()
        if name.startswith(prefix)
    }


class Watch:
    """Starts a daemon. The stage's tasks are halted before the block and after it, so that the
    daemon and the kernel's files cover the same work. `cgroups` are those to read the files of."""

    def __init__(self, collectd, stage, cgroups=None, **settings):
        defaults = {"events": EVENTS, "Engine": "bpf", "Cgroup": stage.top.pattern}
        self.stage = stage
        self.cgroups = list(stage.cgroups.values()) if cgroups is None else cgroups
        self.before = self._read_kernel()
        self.daemon = collectd(**defaults | settings)

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if kind:
            return
        self.finish()
        self.daemon.stop()
        for identifier, points in self.daemon.series.items():
            values = [point.value for point in points]
            assert "/perf-" not in identifier or values == sorted(values), f"{identifier} fell"
        # A daemon that competes with the stage may be late, and say so.
        assert [line for line in self.daemon.complaints if "perf plugin" in line] == []

    def finish(self):
        self.stage.halt()
        self.after = self._read_kernel()
        self.daemon.settle()

    def _read_kernel(self):
        stage = self.stage
        return {
            each.path: stage.accounts(each)._asdict()
            | {"usage": stage.usage(each), "throttled": stage.throttled(each)}
            for each in self.cgroups
            if each.path in stage.cgroups
        }

    def kernel(self, cgroup, name):
        """The growth of run, wait or waits in schedstat, or of usage or throttled in cpu.stat."""
        return self.after[cgroup.path][name] - self.before[cgroup.path][name]

    def growth(self, cgroup, event):
        return self.daemon.total(cgroup, event)

    def culprits(self, victim):
        return culprits_of(self.daemon, victim)

    def culprits_by_read(self):
        """The names that were sent, for each victim and time."""
        found = defaultdict(list)
        for name, points in self.daemon.series.items():
            victim, _, culprit = name.partition("/gauge-")
            for point in points if name.startswith("perf_culprit-") else []:
                found[victim, point.time].append(culprit)
        return found

    def assert_totals(self, cgroup):
        for event, name in [("run-time", "usage"), ("wait-time", "wait"), ("waits", "waits")]:
            slack = 1000 if name == "usage" else 0  # cpu.stat has microseconds
            assert_near(event, self.growth(cgroup, event), self.kernel(cgroup, name), 0.01, slack)
        self.assert_parts(cgroup)

    def assert_parts(self, cgroup):
        parts = {part: self.growth(cgroup, part) for part in PARTS}
        print(parts)
        assert_near("parts", sum(parts.values()), self.growth(cgroup, "wait-time"), 0.02)
        assert sum(parts.values()) <= self.growth(cgroup, "wait-time")

    def assert_sides_balance(self, leaves):
        """The leaves make up the top. What they have with the rest of the machine, it has too."""
        top = self.stage.top
        own, others, caused = (
            sum(self.growth(leaf, event) for leaf in leaves) - self.growth(top, event)
            for event in ["wait-self", "wait-others", "wait-caused"]
        )
        assert caused == others == -own > 0
