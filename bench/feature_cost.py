"""What each feature costs through the command and the plugin, on a small and a large host."""

import os
import pty
import subprocess
import termios
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import Callable

import monitors
from monitors import COMMAND, PLUGIN, Job
from rig import TARGET_HEAD, Tree, busy_load, print_table, target_row

SIZES = (100, 10000)
INTERVALS = 3


def whole_run(*arguments: str) -> Callable[[Job], float]:
    def measure(job: Job) -> float:
        command = [str(COMMAND), arguments[0], *job.selection(), *arguments[1:]]
        return monitors.cpu_of_run(command)

    return measure


def discard(descriptor: int) -> None:
    with suppress(OSError), open(descriptor, "rb", buffering=0) as screen:
        while screen.read(1 << 16):
            pass


def on_terminal(*arguments: str) -> Callable[[Job], float]:
    def measure(job: Job) -> float:
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (50, 160))
        threading.Thread(target=discard, args=[screen]).start()
        command = [str(COMMAND), *arguments, *job.selection(), "--interval", str(job.interval)]
        environment = os.environ | {"TERM": "xterm"}
        with subprocess.Popen(command, stdin=terminal, stdout=terminal, env=environment) as process:
            os.close(terminal)
            time.sleep(1.5 * job.interval + 0.3)
            before = monitors.cpu_seconds(process.pid)
            time.sleep(INTERVALS * job.interval)
            used = monitors.cpu_seconds(process.pid) - before
            assert process.poll() is None, command
            process.kill()
        return used / INTERVALS

    return measure


def in_collectd(*options: str) -> Callable[[Job], float]:
    def measure(job: Job) -> float:
        with monitors.run_monitor(PLUGIN, replace(job, plugin_options=options)) as monitor:
            return monitor.cpu_per_interval(INTERVALS)

    return measure


FEATURES = {
    "why, a whole run": whole_run("why", "--interval", "0.5"),
    "why --json, a whole run": whole_run("why", "--json", "--interval", "0.5"),
    "top": on_terminal("top"),
    "stat": on_terminal("stat"),
    "stat --json": on_terminal("stat", "--json"),
    "stat --json --labels": on_terminal("stat", "--json", "--labels"),
    "collectd": in_collectd(),
    "collectd, Culprits 0": in_collectd("Culprits 0"),
    "collectd, Labels true": in_collectd("Labels true"),
}


def run() -> None:
    costs: dict[str, list[float]] = {name: [] for name in FEATURES}
    for count in SIZES:
        interval = 1.0 if count > 1000 else 0.25
        with Tree(count, 4) as tree, busy_load(tree.folders, interval):
            for name, measure in FEATURES.items():
                costs[name].append(1000 * measure(Job(tree, (), True, interval=interval)))
    rows = [[name, *(f"{cost:.2f}" for cost in each)] for name, each in costs.items()]
    head = ["", *(f"{count:,} cgroups" for count in SIZES)]
    print_table("CPU per interval with the default set and all cgroups busy, ms", [head, *rows])
    growth = [
        target_row(f"a hundred times the cgroups: {name}", [large / small], 11 * 11)
        for name, (small, large) in costs.items()
    ]
    print_table("Targets for the features", [TARGET_HEAD, *growth])
