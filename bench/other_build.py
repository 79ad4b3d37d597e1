"""The base case under this build and another, which take turns."""

import statistics
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import monitors
import own_cost
import workload_cost
from monitors import OURS, OURS_DIRECT, PLUGIN, PLUGIN_DIRECT, Job
from rig import BUILD, Tree, busy_load, print_table, spread
from workload_cost import Contender

Figures = dict[str, dict[Path, list[float]]]


def measure_workload(figures: Figures, tree: Tree, builds: list[Path], rounds: int) -> None:
    job = Job(tree, groups=(), default=True, interval=0.5)
    contenders = [
        Contender(name, replace(job, build=build)) for name in (OURS, PLUGIN) for build in builds
    ]
    loads = workload_cost.loads_of_one_cpu(tree)
    for load, times in workload_cost.measure(loads, contenders, rounds).items():
        for each, extra in times.extra.items():
            figures[f"{load}, ns: {each}"][each.job.build] = extra


def measure_own(figures: Figures, job: Job) -> None:
    def note(what: str, value: float) -> None:
        figures[what][job.build].append(value)

    with busy_load(job.tree.leaves[:5], job.interval):
        for name in OURS, OURS_DIRECT, PLUGIN, PLUGIN_DIRECT:
            with monitors.run_monitor(name, job) as monitor:
                note(f"CPU per interval, ms: {name}", 1000 * monitor.cpu_per_interval(5))
    for name in OURS, OURS_DIRECT:
        note(f"start-up CPU, ms: {name}", own_cost.start_up_cpu(name, job))
        sizes = own_cost.footprint(name, job)
        for what, value in zip(("resident, MB", "kernel, MB", "descriptors"), sizes):
            note(f"{what}: {name}", value)


def verdict(ours: list[float], other: list[float]) -> str:
    (low, _, high), (other_low, _, other_high) = (
        statistics.quantiles(values, method="inclusive") if values[1:] else values * 3
        for values in (ours, other)
    )
    return "WORSE" if low > other_high else "better" if high < other_low else ""


def run(other: Path, rounds: int) -> None:
    builds = [BUILD, other]
    figures: Figures = defaultdict(lambda: defaultdict(list))
    with Tree(1000, 4) as tree:
        measure_workload(figures, tree, builds, rounds)
        for build in builds * rounds:
            measure_own(figures, Job(tree, build=build))
    for build in builds:
        figures[own_cost.LARGE_HOST][build] = [own_cost.kernel_memory_of_large_host(build)]
    rows = [
        [what, *(spread(each[build], 2) for build in builds), verdict(each[BUILD], each[other])]
        for what, each in figures.items()
    ]
    print_table("Two builds", [["", "this one", "the other", "beyond the quartiles"], *rows])
