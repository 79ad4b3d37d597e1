"""The monitors that are compared, each as a process that can be started and measured."""

import json
import os
import re
import resource
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Iterator, Sequence

from rig import BUILD, Tree

PEER = Path(os.environ.get("PEER", BUILD / "peer")) / "perf"
COMMAND = BUILD / "collectd-perf"

OURS = "bpf"
OURS_DIRECT = "direct"
PEER_BPF = "perf --bpf-counters"
PEER_DIRECT = "perf --for-each-cgroup"
RUNQLAT = "runqlat"
OFFCPUTIME = "offcputime"
PLUGIN = "collectd, bpf"
PLUGIN_DIRECT = "collectd, direct"
CONSTANTS = "collectd, constants"

Groups = tuple[tuple[str, ...], ...]

SOFTWARE = ("context-switches", "cpu-clock", "page-faults", "cpu-migrations")
HARDWARE = ("cycles", "instructions", "branches", "branch-misses")


@cache
def has_pmu() -> bool:
    trial = [str(COMMAND), "stat", "-e", "cycles", "--count", "1", "--interval", "0.1"]
    return subprocess.run(trial, capture_output=True).returncode == 0


def in_fours(names: Sequence[str]) -> Groups:
    return tuple(tuple(names[first : first + 4]) for first in range(0, len(names), 4))


def exact_events(count: int) -> Groups:
    """A term that the kernel ignores makes events that are opened apart."""
    more = (f"software/config={n % 4 + 5},config1={n},name=e{n}/" for n in range(12))
    return in_fours([*SOFTWARE, *more][:count])


def registers(count: int) -> Groups:
    if has_pmu():
        return in_fours([a + b for b in ("", ":u", ":k", ":uk") for a in HARDWARE][:count])
    return in_fours([f"msr/event=0,config1={n},name=r{n}x/" for n in range(count)])


@cache
def default_set() -> tuple[Groups, list[str]]:
    """Its events, without those of the hardware, and its metrics."""
    report = subprocess.check_output([str(COMMAND), "check", "--cgroup", "/"], text=True)
    others = [(name,) for name in re.findall(r"(?m)^scheduler .*% +(.*)", report)[0].split(", ")]
    return (SOFTWARE, *others), ["cpus_used", "wait_percent"]


@dataclass(frozen=True)
class Job:
    """What a monitor is asked to do. With `default` the events come on top of the default set,
    which for perf is its four software events."""

    tree: Tree
    groups: Groups = (SOFTWARE,)
    default: bool = False
    metrics: int = 0
    per_cpu: bool = False
    interval: float = 0.25
    max_overhead: int | None = None
    plugin_options: tuple[str, ...] = ()
    build: Path = BUILD

    def peer_groups(self) -> Groups:
        return (SOFTWARE,) * self.default + self.groups

    def events(self) -> list[str]:
        return [name for group in self.peer_groups() for name in group]

    def document(self) -> str | None:
        if self.default and not self.groups:
            return None
        groups, named = default_set() if self.default else ((), [])
        names = [name.replace("-", "\\-") for name in self.events()]
        metrics = [
            {"name": f"m{n}", "expr": f"({names[0]} + {n} * {names[1]}) / duration_time"}
            for n in range(self.metrics)
        ]
        return json.dumps({"core": {"events": groups + self.groups}, "metrics": [*named, *metrics]})

    def fits_direct(self) -> bool:
        events = len(self.events()) + self.default
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        return self.tree.count * events * (os.cpu_count() or 1) < 0.85 * most

    def selection(self) -> list[str]:
        most = max(4096, self.tree.count + 1000)
        return ["--cgroup", f"/{self.tree.name}/**", "--max-cgroups", str(most)]


def our_command(monitor: str, job: Job) -> list[str]:
    program = str(job.build / COMMAND.name)
    document = job.document()
    return [
        *(program, "stat", "--csv", "--interval", str(job.interval), *job.selection()),
        *("--engine", "direct" if monitor == OURS_DIRECT else "bpf"),
        *(["--config", document] if document else []),
        *(["--max-overhead", str(job.max_overhead)] if job.max_overhead else []),
        *["--per-cpu"] * job.per_cpu,
    ]


def peer_command(monitor: str, job: Job) -> list[str]:
    if monitor == RUNQLAT:
        return ["stdbuf", "-oL", "/usr/sbin/runqlat", "1"]
    if monitor == OFFCPUTIME:
        return ["stdbuf", "-oL", "/usr/sbin/offcputime"]
    events = ",".join("{" + ",".join(group) + "}" for group in job.peer_groups())
    return [
        *(str(PEER), "stat", "-a", "-x,", "--log-fd", "1", "-e", events),
        *("-I", str(round(job.interval * 1000)), "--for-each-cgroup", f"^{job.tree.name}.*"),
        *["--bpf-counters"] * (monitor == PEER_BPF),
        *["-A"] * job.per_cpu,
    ]


def write_series(job: Job, path: Path) -> None:
    """Lists what the plugin sends, for the plugin that sends as many constants."""
    command = [*our_command(OURS, job), "--count", "1"]
    with path.open("w") as series:
        for line in subprocess.check_output(command, text=True).splitlines()[1:]:
            _, plugin, instance, name, _ = line.split(",")
            kind = "perf" if plugin in ("perf", "perf_cpu") else "gauge"
            print(plugin, instance or "none", kind, name, file=series)


def collectd_command(monitor: str, job: Job, folder: Path) -> list[str]:
    """Values go through the queue and the cache, and a chain then drops them, so no writer's cost
    hides the plugin's."""
    name, built = (
        ("constants", "bench-constants.so") if monitor == CONSTANTS else ("perf", "perf.so")
    )
    (folder / f"{name}.so").write_bytes((job.build / built).read_bytes())
    (folder / "perf.json").write_text(job.document() or "")
    config = f'ConfigFile "{folder}/perf.json"' if job.document() else ""
    options = "\n".join(job.plugin_options)
    block = f"""<Plugin perf>
          {config}
          {options}
          Cgroup "/{job.tree.name}/**"
          MaxCgroups {max(4096, job.tree.count + 1000)}
          Engine "{"direct" if monitor == PLUGIN_DIRECT else "bpf"}"
          PerCPU {str(job.per_cpu).lower()}
        </Plugin>"""
    if monitor == CONSTANTS:
        write_series(job, folder / "series")
    (folder / "collectd.conf").write_text(
        f"""Hostname "bench"
        BaseDir "{folder}"
        PluginDir "{folder}"
        Interval {job.interval}
        LoadPlugin {name}
        {"" if monitor == CONSTANTS else block}
        <Chain "PostCache">
          Target "stop"
        </Chain>
        """
    )
    daemon = ["/usr/sbin/collectd", "-f", "-C", str(folder / "collectd.conf")]
    return ["env", f"BENCH_SERIES={folder}/series", *daemon]


def cpu_seconds(pid: int) -> float:
    """Of all its threads: this is the id that clock_getcpuclockid() gives."""
    return time.clock_gettime(~pid << 3 | 2)


def cpu_of_run(command: list[str]) -> float:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, command
    return float(usage.ru_utime + usage.ru_stime)


class Running:
    def __init__(self, monitor: str, job: Job, pid: int, output: Path) -> None:
        self.monitor, self.job, self.pid, self.output = monitor, job, pid, output
        self.is_daemon = monitor in (PLUGIN, PLUGIN_DIRECT, CONSTANTS)
        self.is_silent = self.is_daemon or monitor == OFFCPUTIME

    def rest(self) -> tuple[float, int]:
        """Waits until it is between two intervals; gives its CPU time and its output's size."""
        size = -1
        while size != (size := self.output.stat().st_size) or self.state() == "R":
            time.sleep(0.015)
        return cpu_seconds(self.pid), size

    def state(self) -> str:
        state = self.status("State")
        assert state != "Z", f"{self.monitor} has ended: {self.output.with_name('log').read_text()}"
        return state

    def status(self, field: str) -> str:
        return Path(f"/proc/{self.pid}/status").read_text().split(f"{field}:")[1].split()[0]

    def wait_until_counting(self) -> None:
        if self.is_silent:
            time.sleep(min(2 * self.job.interval, 2) + self.job.tree.count / 4000)
        while not self.is_silent and self.output.stat().st_size < 50 and self.state():
            time.sleep(0.02)
        self.rest()

    def check_log(self) -> None:
        log = self.output.with_name("log").read_text()
        assert self.state() and (self.monitor in (CONSTANTS, OFFCPUTIME) or "counting" in log), log

    def cpu_per_interval(self, intervals: int) -> float:
        before, start = (cpu_seconds(self.pid), 0) if self.is_daemon else self.rest()
        time.sleep(intervals * self.job.interval)
        if self.is_daemon:
            used = cpu_seconds(self.pid) - before
            self.check_log()
            return used / intervals
        after, end = self.rest()
        lines = self.output.read_bytes()[start:end].splitlines()
        return (after - before) / len({line.partition(b",")[0] for line in lines})

    def counted(self, folder: Path, event: str) -> float:
        """An event's total in a cgroup after the next interval, or runqlat's fullest bucket."""
        time.sleep(1 if self.monitor == RUNQLAT else self.job.interval)
        self.rest()
        path, text = str(folder.relative_to(self.job.tree.top.parent)), self.output.read_text()
        event = re.sub(r".*name=(\w+)/", r"\1", event)
        if self.monitor == RUNQLAT:
            return max(map(float, re.findall(r": (\d+) +\|", text)))
        if self.monitor in (PEER_BPF, PEER_DIRECT):
            return sum(map(float, re.findall(rf",([0-9.]+),\w*,{event},{path},", text)))
        return float(re.findall(rf",perf,{path.replace('/', '__')},{event},(\d+)", text)[-1])

    def resident_bytes(self) -> int:
        areas = re.split(r"(?m)^(?=[0-9a-f]+-)", Path(f"/proc/{self.pid}/smaps").read_text())
        ours = "".join(area for area in areas if "bpf-map" not in area)
        return 1024 * sum(map(int, re.findall(r"(?m)^Rss: +(\d+)", ours)))

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))


@contextmanager
def run_monitor(monitor: str, job: Job, under: Sequence[str] = ()) -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if monitor in (PLUGIN, PLUGIN_DIRECT, CONSTANTS):
            command = collectd_command(monitor, job, folder)
        elif monitor in (PEER_BPF, PEER_DIRECT, RUNQLAT, OFFCPUTIME):
            command = peer_command(monitor, job)
        else:
            command = our_command(monitor, job)
        with (folder / "output").open("w") as output, (folder / "log").open("w") as log:
            with subprocess.Popen([*under, *command], stdout=output, stderr=log) as process:
                try:
                    running = Running(monitor, job, process.pid, folder / "output")
                    running.wait_until_counting()
                    yield running
                finally:
                    process.kill()
