"""What slow reads cost under MaxOverhead. Many copies of msr/tsc take as long as a trap."""

import argparse
import ctypes
import json
import os
import re
import statistics
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from rig import BUILD, LOAD, TARGET_HEAD, Tree, bpf_objects, print_table, spread, target_row

EVENTS = ",".join(["cpu-clock", *(f"msr/tsc,config1={n},name=tsc{n}/" for n in range(64))])
CPU = str(max(os.sched_getaffinity(0)))
SECONDS = 3
BUDGETS = [1, 5]
# The hook does all but read.
HARDLY_ANY = 0.001


@dataclass
class Second:
    nanoseconds: int  # in the programs, by the kernel's account
    switches: int
    gauge: float

    @property
    def per_switch(self) -> float:
        return self.nanoseconds / self.switches

    @property
    def percent(self) -> float:
        return self.nanoseconds / 1e7


@contextmanager
def kernel_statistics() -> Iterator[None]:
    """They are kept for as long as a descriptor is open."""
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0)
    if descriptor < 0:
        raise OSError(-descriptor, "cannot turn on BPF statistics")
    try:
        yield
    finally:
        os.close(descriptor)


def program_totals(pid: int, names: str = "") -> tuple[int, int]:
    """The nanoseconds and runs of a process's programs, or of those whose names match."""
    text = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    ours = set(map(int, re.findall(r"prog_id:\s+(\d+)", text)))
    programs = [each for each in bpf_objects("prog") if re.match(names, each.get("name", ""))]
    found = [program for program in programs if program["id"] in ours and "run_cnt" in program]
    return sum(each["run_time_ns"] for each in found), sum(each["run_cnt"] for each in found)


def watch(tree: Tree, budget: float) -> list[Second]:
    """The first seconds of a monitor that starts on a busy CPU."""
    load = [str(LOAD), "pingpong", str(tree.leaves[0]), CPU, str(tree.leaves[1]), CPU, "60"]
    command = [str(BUILD / "collectd-perf"), "stat", "--json", "--engine", "bpf", "--cpus", CPU]
    command += ["-e", EVENTS, "--cgroup", f"/{tree.name}/**", "--max-overhead", str(budget)]
    seconds: list[Second] = []
    before = 0, 0
    with (
        subprocess.Popen(load) as players,
        subprocess.Popen([*command, "--interval", "1"], stdout=subprocess.PIPE) as monitor,
    ):
        try:
            assert monitor.stdout
            for line in monitor.stdout:
                if b'"overhead_percent"' not in line:
                    continue
                now = program_totals(monitor.pid)
                gauge = json.loads(line)["value"]
                seconds.append(Second(now[0] - before[0], now[1] - before[1], gauge))
                before = now
                if len(seconds) == SECONDS:
                    return seconds
        finally:
            players.kill()
            monitor.kill()
    raise RuntimeError("the monitor ended")


def reading_percent(second: Second, unread: list[Second]) -> float:
    rest = statistics.median(each.per_switch for each in unread)
    return (second.per_switch - rest) * second.switches / 1e7


def report(runs: dict[float, list[list[Second]]]) -> None:
    costs = [["MaxOverhead", "switches a second", "ns each", "kernel's %", "overhead_percent"]]
    targets = [TARGET_HEAD]
    for budget, rounds in runs.items():
        seconds = [second for each in rounds for second in each]
        costs.append(
            [
                str(budget),
                spread([second.switches for second in seconds]),
                spread([second.per_switch for second in seconds]),
                spread([second.percent for second in seconds], 1),
                spread([second.gauge for second in seconds], 1),
            ]
        )
        errors = [abs(second.gauge / second.percent - 1) for second in seconds]
        targets.append(target_row(f"error of overhead_percent, MaxOverhead {budget}", errors, 0.3))
    for budget in BUDGETS:
        for name, part in {"first second": slice(1), "later": slice(1, None)}.items():
            shares = [
                reading_percent(second, unread) / budget
                for seconds, unread in zip(runs[budget], runs[HARDLY_ANY])
                for second in seconds[part]
            ]
            targets.append(target_row(f"reading to MaxOverhead {budget}, {name}", shares, 1.5))
    print_table("The hook with 64 register reads", costs)
    print_table("Targets", targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    runs: dict[float, list[list[Second]]] = {budget: [] for budget in (HARDLY_ANY, *BUDGETS, 100)}
    with kernel_statistics(), Tree(3, 1) as tree:
        for _ in range(rounds):
            for budget, results in runs.items():
                results.append(watch(tree, budget))
    report(runs)


if __name__ == "__main__":
    main()
