"""What each monitor costs the workload."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

import monitors
from monitors import FLOOR, OURS, OURS_DIRECT, OURS_SOFTWARE, PEER_BPF, PEER_DIRECT, Job
from rig import TARGET_HEAD, Tree, print_table, ratios, spread, target_row, timed_load

SECONDS = 0.2
# The kernel turns its perf hooks off a second after the last event is closed.
SETTLE = 1.5
BETWEEN = "switch between cgroups"
WITHIN = "switch within a cgroup"
NONE = "no monitor"

Loads = dict[str, Callable[[], float]]
Times = dict[str, dict[str, list[float]]]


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
    ask = ["redis-benchmark", "-p", port, "-t", "get", "-c", "1", "-n", "20000", "--csv"]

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


def measure(job: Job, loads: Loads, contenders: list[str], rounds: int) -> Times:
    """Each round times every load with no monitor and then under each, in a rotating order."""
    times: Times = {load: {name: [] for name in [NONE, *contenders]} for load in loads}
    for number in range(rounds):
        time.sleep(SETTLE)
        for load, run in loads.items():
            times[load][NONE].append(run())
        for place in range(len(contenders)):
            name = contenders[(number + place) % len(contenders)]
            time.sleep(SETTLE)
            with monitors.run_monitor(name, job) as monitor:
                for load, run in loads.items():
                    times[load][name].append(run())
                assert name == FLOOR or monitor.counted(job.tree.leaves[0]) > 1000, name
    return times


def extra(times: Times, load: str, name: str) -> list[float]:
    return [slow - base for slow, base in zip(times[load][name], times[load][NONE])]


def target_rows(times: Times, shape: str) -> list[list[str]]:
    rows = [
        target_row(
            f"extra time per {BETWEEN}, {shape}: {OURS} / {peer}",
            ratios(extra(times, BETWEEN, OURS), extra(times, BETWEEN, peer)),
            limit,
        )
        for peer, limit in ((PEER_BPF, 1 / 2), (PEER_DIRECT, 1 / 3))
        if peer in times[BETWEEN]
    ]
    whole = ratios(times[WITHIN][OURS], times[WITHIN][PEER_BPF])
    return [
        *rows,
        target_row(f"whole time of a {WITHIN}, {shape}: {OURS} / {PEER_BPF}", whole, 1.03),
    ]


def report(times: Times, shape: str) -> list[list[str]]:
    names = list(times[BETWEEN])
    rows = [["", *times], [NONE, *(spread(times[load][NONE]) for load in times)]]
    rows += [
        [name, *(spread(extra(times, load, name), sign="+") for load in times)]
        for name in names[1:]
    ]
    print_table(f"Nanoseconds, with {shape}", rows)
    return target_rows(times, shape)


def switch_loads(tree: Tree, cpu: int) -> Loads:
    first, last = tree.leaves[0], tree.leaves[-1]
    return {BETWEEN: switch(first, last, cpu, cpu), WITHIN: switch(first, first, cpu, cpu)}


def run_all_loads(rounds: int) -> list[list[str]]:
    cpus = sorted(os.sched_getaffinity(0))
    cpu = cpus[-1]
    contenders = [FLOOR, OURS, OURS_SOFTWARE, OURS_DIRECT, PEER_BPF, PEER_DIRECT]
    with Tree(1000, 4) as tree, Tree(3, 1, "unwatched") as outside:
        first, last = tree.leaves[0], tree.leaves[-1]
        job = Job(tree, interval=0.5)
        left_out = [OURS_SOFTWARE] * monitors.has_pmu()
        left_out += [OURS_DIRECT, PEER_DIRECT] * (not job.fits_direct())
        with redis(first, last, cpu) as request_time:
            loads = switch_loads(tree, cpu) | {
                "wake-up of an idle CPU": switch(first, last, cpu, cpus[0]),
                "switch between unwatched": switch(outside.leaves[0], outside.leaves[1], cpu, cpu),
                "mkdir and rmdir": lambda: timed_load("mkdir", tree.top / "new", SECONDS / 4)[0],
                "Redis GET": request_time,
            }
            times = measure(
                job, loads, [name for name in contenders if name not in left_out], rounds
            )
    return report(times, "1,000 cgroups 4 deep")


def run_switches(count: int, depth: int, rounds: int) -> list[list[str]]:
    with Tree(count, depth) as tree:
        job = Job(tree, interval=0.5)
        contenders = [OURS, PEER_BPF] + [PEER_DIRECT] * job.fits_direct()
        times = measure(job, switch_loads(tree, max(os.sched_getaffinity(0))), contenders, rounds)
    return report(times, f"{count:,} cgroups {depth} deep")


def run(rounds: int, quick: bool) -> None:
    if quick:
        targets = run_switches(1000, 4, rounds)
    else:
        targets = run_all_loads(rounds)
        # perf counts no cgroup that is more than nine levels down.
        for count, depth in (10, 1), (1000, 8), (10000, 4):
            targets += run_switches(count, depth, min(rounds, 5))
    print_table("Targets for the workload", [TARGET_HEAD, *targets])
