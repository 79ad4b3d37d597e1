"""What computing metrics costs, beside what collectd spends on dispatching their values."""

import json
import random
import statistics
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

import monitors
from rig import BUILD, TARGET_HEAD, Tree, print_table, ratios, spread, target_row

SOURCE = Path(__file__).resolve().parents[1]
TABLES = BUILD / "tables"
CGROUPS = 1000
ROUNDS = 5


class Cost(NamedTuple):
    metrics: float
    operations: float
    evaluation: float  # ns for one cgroup
    planning: float  # ns


def cgroup_metrics(root: Path) -> list[str]:
    """All of the machine's that a cgroup has, shuffled the same way in each run."""
    flags = ["--json", "--host-root", str(root), "--event-tables", str(TABLES)]
    lines = subprocess.check_output(
        [monitors.COMMAND, "list", *flags], stderr=subprocess.DEVNULL
    ).splitlines()
    names = sorted(row["metric"] for row in map(json.loads, lines) if row.get("scope") == "cgroup")
    random.Random(1).shuffle(names)
    return names


def measure(root: Path, names: list[str]) -> Cost:
    output = subprocess.check_output([BUILD / "bench-metrics", root, TABLES, ",".join(names)])
    cost = Cost(*map(float, output.split()))
    assert cost.metrics == len(names)
    return cost


def mean_cost(root: Path, names: list[str], size: int) -> Cost:
    """Over all sets of this size that the names divide into, since formulas differ in length."""
    starts = range(0, len(names) - size + 1, size)
    costs = [measure(root, names[start : start + size]) for start in starts]
    return Cost(*map(statistics.fmean, zip(*costs)))


def dispatch_per_value(tree: Tree) -> float:
    """Nanoseconds that collectd spends on one value, with no writer."""
    job = monitors.Job(tree, metrics=20)
    with monitors.run_monitor(monitors.CONSTANTS, job) as daemon:
        values = len(daemon.output.with_name("series").read_text().splitlines())
        return 1e9 * daemon.cpu_per_interval(4) / values


def run_machine(root: Path, dispatch: list[float]) -> list[list[str]]:
    names = cgroup_metrics(root)
    sizes = [20, 50, 100, 200, len(names)]
    costs: dict[int, list[Cost]] = {size: [] for size in sizes}
    for size in sizes * ROUNDS:
        costs[size].append(mean_cost(root, names, size))
    rows = [["metrics", "operations", "ms for 1,000 cgroups", "ns a value", "planning, ms"]]
    for size, rounds in costs.items():
        rows.append(
            [
                str(size),
                f"{rounds[0].operations:.0f}",
                spread([cost.evaluation * CGROUPS / 1e6 for cost in rounds], 2),
                spread([cost.evaluation / size for cost in rounds], 1),
                spread([cost.planning / 1e6 for cost in rounds], 1),
            ]
        )
    print_table(f"Table metrics of {root.name}", rows)

    few, many = ([cost.evaluation for cost in costs[size]] for size in (20, 200))
    share = ratios(few, [20 * each for each in dispatch])
    return [
        target_row(f"{root.name}: 20 metrics / dispatching their values", share, 0.5),
        target_row(f"{root.name}: 200 metrics / 20 metrics", ratios(many, few), 11),
    ]


def main() -> None:
    if not TABLES.exists():
        subprocess.run([SOURCE / "scripts/tables", TABLES], check=True)
    with Tree(CGROUPS, 4) as tree:
        dispatch = [dispatch_per_value(tree) for _ in range(ROUNDS)]
    print(f"collectd dispatches a value in {spread(dispatch)} ns.")

    targets = [TARGET_HEAD]
    with tempfile.TemporaryDirectory() as folder:
        for name in ("skylakex", "sapphirerapids"):
            with tarfile.open(SOURCE / f"tests/machines/{name}.tar.gz") as archive:
                archive.extractall(folder)
            targets += run_machine(Path(folder) / name, dispatch)
    print_table("Targets for metrics", targets)


if __name__ == "__main__":
    main()
