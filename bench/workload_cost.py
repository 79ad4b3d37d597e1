"""What each monitor costs the workload."""

import os
import socket
import statistics
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable, Iterator

import monitors
import sampling_error
from monitors import (
    OFFCPUTIME,
    OURS,
    OURS_DIRECT,
    PEER_BPF,
    PEER_DIRECT,
    PLUGIN,
    RUNQLAT,
    Job,
)
from rig import TARGET_HEAD, Tree, print_table, ratios, spread, target_row, timed_load

SECONDS = 0.2
# The kernel turns its hooks for per-cgroup counters off a second after the last one is closed.
SETTLE = 1.5
BETWEEN = "switch between cgroups"
WITHIN = "switch within a cgroup"
IDLE = "switch to and from idle"
RING = "switch in a ring of cgroups"
FORK = "fork and exit"
REDIS = "Redis GET"

Loads = dict[str, Callable[[], float]]


@dataclass(frozen=True)
class Contender:
    monitor: str
    job: Job
    what: str = ""

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.monitor, self.what]))


@dataclass
class Times:
    """Nanoseconds, for each round: with no monitor, and more than that under each."""

    alone: list[float]
    extra: dict[Contender, list[float]]


def in_cgroup(folder: Path, cpu: int) -> Callable[[], None]:
    def join() -> None:
        (folder / "cgroup.procs").write_text("0")
        os.sched_setaffinity(0, {cpu})

    return join


@contextmanager
def redis(server: Path, client: Path, cpu: int) -> Iterator[Callable[[], float]]:
    """Server and client share a CPU, so each request is two switches between cgroups."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    serve = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    ask = ["redis-benchmark", "-p", port, "-t", "get", "-c", "1", "-n", "10000", "--csv"]

    def request_time() -> float:
        report = subprocess.check_output(ask, text=True, preexec_fn=in_cgroup(client, cpu))
        return 1e9 / float(report.splitlines()[-1].split('"')[3])

    with subprocess.Popen(
        serve, stdout=subprocess.PIPE, preexec_fn=in_cgroup(server, cpu)
    ) as process:
        try:
            assert process.stdout and any(b"Ready to accept" in line for line in process.stdout)
            yield request_time
        finally:
            process.kill()


def switch(one: Path, other: Path, cpu: int, other_cpu: int) -> Callable[[], float]:
    return lambda: timed_load("pingpong", one, cpu, other, other_cpu, SECONDS)[0]


def measure(loads: Loads, contenders: list[Contender], rounds: int) -> dict[str, Times]:
    """Each round times every load under each monitor, in a rotating order, and with no monitor
    before and after each."""
    times = {load: Times([], {each: [] for each in contenders}) for load in loads}
    before = {load: run() for load, run in loads.items()}
    for number in range(rounds):
        for place in range(len(contenders)):
            each = contenders[(number + place) % len(contenders)]
            with monitors.run_monitor(each.monitor, each.job) as monitor:
                during = {load: run() for load, run in loads.items()}
                if monitor.is_silent:
                    monitor.check_log()
                else:
                    assert monitor.counted(each.job.tree.leaves[0], each.job.events()[0]) > 1000
            time.sleep(SETTLE if each.monitor in (OURS_DIRECT, PEER_DIRECT) else 0.1)
            for load, run in loads.items():
                after = run()
                times[load].alone.append(after)
                times[load].extra[each].append(during[load] - (before[load] + after) / 2)
                before[load] = after
    return times


def report(times: dict[str, Times], title: str) -> None:
    rows = [["", *times], ["no monitor", *(spread(load.alone) for load in times.values())]]
    rows += [
        [str(each), *(spread(load.extra[each], sign="+") for load in times.values())]
        for each in times[BETWEEN].extra
    ]
    print_table(f"Nanoseconds, with {title}", rows)


def share(what: str, times: Times, ours: Contender, peer: Contender, limit: float) -> list[str]:
    return target_row(
        f"{what}: {ours} / {peer}", ratios(times.extra[ours], times.extra[peer]), limit
    )


def throughput_lost(times: Times, contender: Contender) -> list[float]:
    alone = statistics.median(times.alone)
    return [extra / (alone + extra) for extra in times.extra[contender]]


def default_set_loads(tree: Tree) -> Loads:
    cpus = sorted(os.sched_getaffinity(0))
    first, last, cpu = tree.leaves[0], tree.leaves[-1], cpus[-1]
    return {
        BETWEEN: switch(first, last, cpu, cpu),
        WITHIN: switch(first, first, cpu, cpu),
        IDLE: switch(first, last, cpu, cpus[0]),
        RING: lambda: timed_load("ring", cpu, SECONDS, *tree.leaves[:200])[0],
    }


def loads_of_one_cpu(tree: Tree) -> Loads:
    return {name: load for name, load in default_set_loads(tree).items() if name != IDLE}


def run_default_set(tree: Tree, loads: Loads, rounds: int, direct: bool) -> list[list[str]]:
    job = Job(tree, groups=(), default=True, interval=0.5)
    # The plugin judges, for which the hook keeps more than the default set of the command.
    targeted = [Contender(name, job) for name in (PLUGIN, PEER_BPF, RUNQLAT, OFFCPUTIME)]
    ours, peer, runqlat, offcputime = targeted
    others = [OURS] + [OURS_DIRECT, PEER_DIRECT] * (direct and job.fits_direct())
    times = measure(loads, [*targeted, *(Contender(n, job) for n in others)], rounds)
    shape = f"{tree.count:,} cgroups {tree.depth} deep"
    report(times, f"the default set and {shape}")

    limits = {
        BETWEEN: {peer: 1 / 5, runqlat: 1 / 2.5, offcputime: 1 / 10},
        IDLE: {peer: 1 / 4, runqlat: 1 / 2},
        RING: {peer: 1 / 4, runqlat: 1 / 2},
        WITHIN: {runqlat: 1 / 2},
    }
    rows = [
        share(f"{load}, {shape}", times[load], ours, other, limit)
        for load in times
        for other, limit in limits.get(load, {}).items()
    ]
    if REDIS in times:
        lost = ratios(*(throughput_lost(times[REDIS], each) for each in (ours, peer)))
        rows.append(target_row(f"Redis, throughput lost: {ours} / {peer}", lost, 1 / 4))
    return rows


def run_all_loads(tree: Tree, rounds: int) -> list[list[str]]:
    cpu, first, last = max(os.sched_getaffinity(0)), tree.leaves[0], tree.leaves[-1]
    with Tree(3, 1, "unwatched") as outside, redis(first, last, cpu) as request_time:
        loads = default_set_loads(tree) | {
            "switch between unwatched": switch(outside.leaves[0], outside.leaves[1], cpu, cpu),
            FORK: lambda: timed_load("fork", first, cpu, SECONDS / 2)[0],
            "mkdir and rmdir": lambda: timed_load("mkdir", tree.top / "new", SECONDS / 4)[0],
            REDIS: request_time,
        }
        return run_default_set(tree, loads, rounds, direct=True)


def run_more_events(tree: Tree, rounds: int) -> list[list[str]]:
    three = Job(tree, monitors.registers(3), default=True, interval=0.5)
    cases = [
        ("default set and 3 registers", three, 1 / 4),
        ("16 exact events", Job(tree, monitors.exact_events(16), interval=0.5), 1 / 8),
        ("16 registers", Job(tree, monitors.registers(16), interval=0.5), 1 / 8),
    ]
    pairs = [(Contender(OURS, j, what), Contender(PEER_BPF, j, what), n) for what, j, n in cases]
    always = Contender(OURS, replace(three, max_overhead=100), "the same with MaxOverhead 100")
    pairs.insert(1, (always, pairs[0][1], 1 / 2))

    contenders = list(dict.fromkeys(each for pair in pairs for each in pair[:2]))
    times = measure({BETWEEN: default_set_loads(tree)[BETWEEN]}, contenders, rounds)
    report(times, "more events")
    return [share(BETWEEN, times[BETWEEN], *pair) for pair in pairs]


def run(rounds: int, quick: bool) -> None:
    with Tree(1000, 4) as tree:
        if quick:
            targets = run_default_set(tree, loads_of_one_cpu(tree), rounds, direct=False)
        else:
            targets = run_all_loads(tree, rounds) + run_more_events(tree, rounds)
    targets += [] if quick else sampling_error.run(3)
    # perf counts no cgroup that is more than nine levels down.
    for count, depth in [] if quick else [(10, 1), (1000, 1), (1000, 8), (10000, 4)]:
        with Tree(count, depth) as tree:
            targets += run_default_set(tree, loads_of_one_cpu(tree), min(rounds, 3), direct=False)
    print_table("Targets for the workload", [TARGET_HEAD, *targets])
