"""What each monitor uses itself: CPU, memory and descriptors."""

import statistics
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import monitors
from monitors import (
    CONSTANTS,
    OURS,
    OURS_DIRECT,
    PEER_BPF,
    PEER_DIRECT,
    PLUGIN,
    PLUGIN_DIRECT,
    Job,
)
from rig import (
    BUILD,
    TARGET_HEAD,
    Tree,
    background_load,
    bpf_objects,
    busy_load,
    print_table,
    ratios,
    spread,
    target_row,
)

COMMANDS = [OURS, PEER_BPF, OURS_DIRECT, PEER_DIRECT]
DAEMONS = [PLUGIN, PLUGIN_DIRECT, CONSTANTS]
PER_CGROUP = [OURS_DIRECT, PEER_DIRECT, PLUGIN_DIRECT]
TARGETS = [(OURS, PEER_BPF, 1 / 15), (OURS_DIRECT, PEER_DIRECT, 1 / 6)]
SHARES = [(OURS, PEER_BPF), (OURS_DIRECT, PEER_DIRECT), (PLUGIN, CONSTANTS)]
LARGE_HOST = "kernel memory in MB, 256 CPUs, 4,096 cgroups, default set"


@dataclass(frozen=True)
class Case:
    cgroups: int = 1000
    depth: int = 4
    events: int = 4  # 0 is the default set
    metrics: int = 0
    per_cpu: bool = False
    load: str = "mostly idle"
    labels: bool = False

    def __str__(self) -> str:
        extras = [f"{self.metrics} metrics"] * bool(self.metrics) + ["PerCPU"] * self.per_cpu
        extras += ["Labels"] * self.labels
        events = f"{self.events} events" if self.events else "default set"
        shape = [f"{self.cgroups:,} cgroups", f"{self.depth} deep", events]
        return ", ".join([*shape, self.load, *extras])


BASE = Case()
BY_COUNT = [Case(10, depth=1), Case(100, depth=2), BASE, Case(10000)]
CASES = [
    *BY_COUNT,
    Case(load="all busy"),
    Case(10000, load="all busy"),
    Case(load="churning"),
    Case(depth=1, load="all busy"),
    Case(depth=8, load="all busy"),
    Case(events=0),
    Case(events=0, load="all busy"),
    Case(events=2),
    Case(events=16),
    Case(metrics=2),
    Case(metrics=20),
    Case(per_cpu=True),
    Case(labels=True),
]

Costs = dict[str, list[float]]


def start_load(stack: ExitStack, case: Case, tree: Tree, interval: float) -> None:
    busy = tree.folders if case.load == "all busy" else tree.leaves[:5]
    stack.enter_context(busy_load(busy, interval))
    if case.load == "churning":
        stack.enter_context(background_load("churn", tree.top, 20))


def cpu_per_interval(case: Case, rounds: int) -> Costs:
    """Milliseconds, for each monitor that can do the job."""
    with Tree(case.cgroups, case.depth) as tree, ExitStack() as stack:
        interval = 1.0 if case.cgroups > 1000 else 0.25
        groups = monitors.exact_events(case.events)
        job = Job(tree, groups, not case.events, case.metrics, case.per_cpu, interval)
        job = replace(job, plugin_options=("Labels true",) * case.labels)
        start_load(stack, case, tree, interval)
        names = [name for name in COMMANDS + DAEMONS if job.fits_direct() or name not in PER_CGROUP]
        names = [PLUGIN] if case.labels else names
        # perf has no formulas of the user's, and does not follow cgroups as they come and go.
        if case.metrics or case.load == "churning":
            names = [name for name in names if name not in (PEER_BPF, PEER_DIRECT)]
        costs: Costs = {name: [] for name in names}
        for name in names * rounds:
            with monitors.run_monitor(name, job) as monitor:
                costs[name].append(1000 * monitor.cpu_per_interval(3 if interval == 1 else 5))
    return costs


def start_up_cpu(name: str, job: Job) -> float:
    """Milliseconds for a whole run of one interval."""
    job = replace(job, interval=0.1)
    if name in (PEER_BPF, PEER_DIRECT):
        command = [*monitors.peer_command(name, job), "--interval-count", "1"]
    else:
        command = [*monitors.our_command(name, job), "--count", "1"]
    return 1000 * monitors.cpu_of_run(command)


def bpf_bytes() -> dict[tuple[str, int], int]:
    return {
        (kind, item["id"]): item["bytes_memlock"]
        for kind in ("map", "prog")
        for item in bpf_objects(kind)
    }


def slab_bytes() -> int:
    with open("/proc/meminfo") as lines:
        return next(1024 * int(line.split()[1]) for line in lines if line.startswith("SUnreclaim"))


def footprint(name: str, job: Job) -> list[float]:
    """Resident MB, kernel MB and descriptors. Mapped BPF maps count as the kernel's alone."""
    time.sleep(1.5)
    objects, slab = bpf_bytes(), slab_bytes()
    with monitors.run_monitor(name, job) as monitor:
        if name in PER_CGROUP:
            kernel = slab_bytes() - slab
        else:
            kernel = sum(size for key, size in bpf_bytes().items() if key not in objects)
        return [monitor.resident_bytes() / 1e6, kernel / 1e6, monitor.descriptors()]


def kernel_memory_of_large_host(build: Path = BUILD) -> float:
    """In MB. The list of possible CPUs sizes the maps, and a mount namespace can replace it."""
    with Tree(4096, 4) as tree, tempfile.NamedTemporaryFile("w") as possible:
        print("0-255", file=possible, flush=True)
        mount = f'mount --bind {possible.name} /sys/devices/system/cpu/possible && exec "$@"'
        job, objects = Job(tree, groups=(), default=True, build=build), bpf_bytes()
        with monitors.run_monitor(PLUGIN, job, under=["unshare", "-m", "sh", "-c", mount, "sh"]):
            size = sum(size for key, size in bpf_bytes().items() if key not in objects)
    return size / 1e6


def run_footprints(cases: list[Case], rounds: int) -> list[list[str]]:
    rows = [["", "", "start-up CPU, ms", "resident, MB", "kernel, MB", "descriptors"]]
    targets = []
    for case in cases:
        with Tree(case.cgroups, case.depth) as tree:
            job = Job(tree)
            names = [name for name in COMMANDS if job.fits_direct() or name not in PER_CGROUP]
            start: Costs = {name: [] for name in names}
            for name in names * rounds:
                start[name].append(start_up_cpu(name, job))
            sizes = {name: footprint(name, job) for name in names}
        for name, (resident, kernel, descriptors) in sizes.items():
            figures = [spread(start[name]), f"{resident:.1f}", f"{kernel:.1f}", f"{descriptors:,}"]
            rows.append([f"{case.cgroups:,} cgroups", name, *figures])
        what = f"{case.cgroups:,} cgroups: {OURS} / {PEER_BPF}"
        memory = sum(sizes[OURS][:2]) / sum(sizes[PEER_BPF][:2])
        if case == BASE:
            start_up = ratios(start[OURS], start[PEER_BPF])
            targets.append(target_row(f"start-up CPU, {what}", start_up, 1))
            targets.append(target_row(f"memory, {what}", [memory], 1))
    print_table("Start-up and memory", rows)
    return targets


def growth_rows(results: dict[Case, Costs]) -> list[list[str]]:
    steps = [
        ("ten times the cgroups", BASE, Case(10000), 11),
        ("eight times the events", Case(events=2), Case(events=16), 8.8),
        ("ten times the metrics", Case(metrics=2), Case(metrics=20), 11),
    ]
    return [
        target_row(
            f"{what}: {name}",
            ratios(results[large][name], [statistics.median(results[small][name])]),
            limit,
        )
        for what, small, large, limit in steps
        for name in (OURS, PLUGIN)
        if small in results and large in results
    ]


def print_label_cost(results: dict[Case, Costs]) -> None:
    """With Labels off, the plugin is compared with one that sends as many constants."""
    rows = [["", "µs for each value"]]
    for what, case, name in (
        ("constants", BASE, CONSTANTS),
        ("Labels false", BASE, PLUGIN),
        ("Labels true", Case(labels=True), PLUGIN),
    ):
        values = case.cgroups * case.events
        rows.append([what, spread([1000 * cost / values for cost in results[case][name]], 2)])
    print_table("Labels, in all of collectd", rows)


def run(rounds: int, quick: bool) -> None:
    cases = [BASE] if quick else CASES
    results = {
        case: cpu_per_interval(case, rounds if case == BASE or case.labels else 1) for case in cases
    }
    names = COMMANDS + DAEMONS
    times, shares = [["", *names]], [["", *(f"{a} / {b}" for a, b in SHARES)]]
    for case, costs in results.items():
        medians = (f"{statistics.median(costs[n]):.2f}" if n in costs else "-" for n in names)
        times.append([str(case), *medians])
        pairs = ((costs.get(ours), costs.get(peer)) for ours, peer in SHARES)
        shares.append([str(case), *(spread(ratios(a, b), 3) if a and b else "-" for a, b in pairs)])
    print_table("CPU per interval, ms", times)
    print_table("CPU per interval, as ratios", shares)
    if not quick:
        print_label_cost(results)

    targets = [
        target_row(
            f"CPU per interval: {a} / {b}", ratios(results[BASE][a], results[BASE][b]), limit
        )
        for a, b, limit in TARGETS
        if a in results[BASE]
    ]
    targets += run_footprints([BASE] if quick else [BY_COUNT[0], *BY_COUNT[2:]], rounds)
    targets.append(target_row(LARGE_HOST, [kernel_memory_of_large_host()], 64))
    print_table("Targets for the monitor", [TARGET_HEAD, *targets, *growth_rows(results)])
