"""The machine as the benchmarks use it: cgroups of their own, loads, and statistics."""

import errno
import json
import math
import os
import statistics
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ContextManager, Iterator, Sequence

BUILD = Path(os.environ.get("BUILD", Path(__file__).resolve().parents[1] / "build")).resolve()
LOAD = BUILD / "bench-load"


def cgroup_mount() -> Path:
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    return next(Path(fields[1]) for fields in mounts if fields[2] == "cgroup2")


class Tree:
    """`count` cgroups under one of their own, with the leaves `depth` levels below it."""

    def __init__(self, count: int, depth: int, prefix: str = "bench") -> None:
        self.name = f"{prefix}{os.getpid()}"
        self.top = cgroup_mount() / self.name
        self.folders: list[Path] = []
        self.leaves: list[Path] = []
        self.count = count
        self.fanout = max(2, math.ceil(count ** (1 / depth)))
        self.depth = depth

    def grow(self, folder: Path, levels: int) -> None:
        folder.mkdir()
        self.folders.append(folder)
        if levels == 0:
            self.leaves.append(folder)
        for number in range(self.fanout if levels else 0):
            if len(self.folders) < self.count:
                self.grow(folder / f"g{number}", levels - 1)

    def __enter__(self) -> "Tree":
        self.grow(self.top, self.depth)
        return self

    def __exit__(self, *_: object) -> None:
        for folder, _folders, _files in os.walk(self.top, topdown=False):
            remove_cgroup(folder)


def remove_cgroup(folder: str) -> None:
    """A killed process keeps its cgroup busy for a moment."""
    for _ in range(3000):
        try:
            return os.rmdir(folder)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            time.sleep(0.01)
    raise TimeoutError(f"{folder} stays busy")


def timed_load(*arguments: object) -> tuple[float, int]:
    """Nanoseconds for one step of a load, and how many steps it took."""
    each, steps = subprocess.check_output([LOAD, *map(str, arguments)]).split()
    return float(each), int(steps)


@contextmanager
def background_load(*arguments: object, folders: Sequence[Path] = ()) -> Iterator[None]:
    command = [str(LOAD), *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as load:
        assert load.stdin and load.stdout
        try:
            load.stdin.write("".join(f"{folder}\n" for folder in folders).encode())
            load.stdin.close()
            assert load.stdout.readline() == b"ready\n"
            yield
        finally:
            load.kill()


def busy_load(folders: Sequence[Path], interval: float) -> ContextManager[None]:
    """Each of the cgroups runs in each interval."""
    return background_load("busy", round(900 * interval), folders=folders)


def bpf_objects(kind: str) -> Any:
    """What the kernel says of each of its BPF maps or programs."""
    return json.loads(subprocess.check_output(["/usr/sbin/bpftool", "--json", kind, "show"]))


def spread(values: Sequence[float], digits: int = 0, sign: str = "") -> str:
    """The median, and the quartiles if there are enough values for them."""
    middle = f"{statistics.median(values):{sign},.{digits}f}"
    if len(values) < 3:
        return middle
    low, _, high = statistics.quantiles(values, method="inclusive")
    return f"{middle} ({low:,.{digits}f} to {high:,.{digits}f})"


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    """Round by round, so that a machine's drift cancels."""
    return [one / other if other else math.inf for one, other in zip(above, below)]


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    rule = ["-" * width for width in widths]
    print(f"\n{title}\n")
    for row in [rows[0], rule, *rows[1:]]:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |", flush=True)


def target_row(what: str, values: Sequence[float], limit: float) -> list[str]:
    met = statistics.median(values) <= limit
    return [what, spread(values, 3), f"{limit:.3f}", "met" if met else "MISSED"]


TARGET_HEAD = ["ratio", "measured", "at most", ""]
