"""Times the resolving of table events on a mock machine. Run it through bench/resolve."""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from rig import BUILD, TARGET_HEAD, print_table, ratios, spread, target_row

MACHINES = Path(__file__).resolve().parents[1] / "tests/machines"
COUNTS = (10, 1000)
OURS, PERF = "collectd-perf resolve", "perf stat"


def cpu_milliseconds(command: list[str], environment: dict[str, str]) -> float:
    """The user and system time of one run, which must succeed."""
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    child = os.posix_spawnp(command[0], command, environment, file_actions=quiet)
    _, status, usage = os.wait4(child, 0)
    if status != 0:
        raise ChildProcessError(f"{' '.join(command)[:200]} failed")
    return 1000 * float(usage.ru_utime + usage.ru_stime)


def names_of_perf(environment: dict[str, str]) -> set[str]:
    """perf has its own tables built in, perhaps of another release."""
    if not shutil.which("perf"):
        return set()
    command = ["perf", "list", "--raw-dump", "pmu"]
    return set(
        subprocess.run(command, env=environment, capture_output=True, text=True).stdout.split()
    )


def commands_for(root: Path, environment: dict[str, str]) -> dict[tuple[str, int], list[str]]:
    flags = ["--json", "--host-root", str(root), "--event-tables", str(BUILD / "tables")]
    ours = str(BUILD / "collectd-perf")
    rows = map(json.loads, subprocess.check_output([ours, "list", *flags]).splitlines())
    names = {row["event"].lower() for row in rows if "event" in row and row["source"] == "table"}
    shared = names & names_of_perf(environment)
    has_perf = len(shared) >= max(COUNTS)
    if not has_perf:
        print("perf is missing or has no tables for this mock, so it is left out.")
    chosen = random.Random(1).sample(sorted(shared if has_perf else names), max(COUNTS))

    commands = {}
    for count in COUNTS:
        commands[OURS, count] = [ours, "resolve", *flags, *chosen[:count]]
        if has_perf:
            # perf cannot resolve alone: it also tries to open the events.
            commands[PERF, count] = ["perf", "stat", "-C0", "-e", ",".join(chosen[:count]), "true"]
    return commands


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/resolve", description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    rounds = parser.parse_args().rounds

    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(MACHINES / "skylakex.tar.gz") as archive:
            archive.extractall(folder)
        root = Path(folder) / "skylakex"
        mock = {"SYSFS_PATH": str(root / "sys"), "PERF_CPUID": (root / "cpuid").read_text().strip()}
        environment = {**os.environ, **mock}
        commands = commands_for(root, environment)
        times: dict[tuple[str, int], list[float]] = {key: [] for key in commands}
        for _ in range(rounds):
            for key, command in commands.items():
                try:
                    times[key].append(cpu_milliseconds(command, environment))
                except ChildProcessError as error:
                    if key[0] == OURS:
                        sys.exit(str(error))

    rows = [["CPU time in ms", *(f"{count:,} names" for count in COUNTS)]]
    for tool in dict.fromkeys(tool for tool, _ in times):
        cells = [times[tool, count] for count in COUNTS]
        rows.append([tool, *(spread(cell, 1) if cell else "fails here" for cell in cells)])
    print_table("Table events on the skylakex mock", rows)
    growth = ratios(times[OURS, max(COUNTS)], times[OURS, min(COUNTS)])
    print_table("Target", [TARGET_HEAD, target_row("1,000 names against 10", growth, 2)])


if __name__ == "__main__":
    main()
