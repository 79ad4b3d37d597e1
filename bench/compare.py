"""Compares collectd-perf with perf, runqlat, offcputime, biolatency and atop.
Run it through bench/run."""

import argparse
import os
import platform
import resource
import subprocess
from pathlib import Path

import daemon_cost
import feature_cost
import hook_profile
import monitors
import other_build
import own_cost
import workload_cost

PARTS = ["workload", "own", "daemon", "features", "hook", "disk", "since"]


def describe_machine() -> None:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "")
    print(f"{os.cpu_count()} CPUs, {model or platform.machine()}, Linux {platform.release()}.")
    if monitors.has_pmu():
        print(f"The registers are hardware counters: {', '.join(monitors.HARDWARE)}.")
    else:
        print("There is no PMU, so the registers are msr/tsc/, opened several times.")
    print("Figures are medians of the rounds, with the quartiles in brackets.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="which cost to measure")
    parser.add_argument("--quick", action="store_true", help="1,000 cgroups and four events alone")
    parser.add_argument("--rounds", type=int, default=5, help="of the base case; default: 5")
    parser.add_argument(
        "--against", type=Path, help="compare with the build in that folder instead"
    )
    arguments = parser.parse_args()

    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    describe_machine()
    if arguments.against:
        other_build.run(arguments.against.resolve(), arguments.rounds)
        return
    parts = [arguments.only] if arguments.only else PARTS[: 3 if arguments.quick else None]
    if "workload" in parts:
        workload_cost.run(arguments.rounds, arguments.quick)
    if "own" in parts:
        own_cost.run(arguments.rounds, arguments.quick)
    if "daemon" in parts:
        daemon_cost.run(arguments.rounds, arguments.quick)
    if "features" in parts:
        feature_cost.run()
    if "hook" in parts:
        hook_profile.run(arguments.rounds)
    for script in ("disk", "since"):
        if script in parts:
            subprocess.run([Path(__file__).with_name(script)], check=True)


if __name__ == "__main__":
    main()
