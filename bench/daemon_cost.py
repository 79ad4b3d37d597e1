"""What collectd uses with the default set at Interval 10, while it judges each second."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack

from monitors import CONSTANTS, PLUGIN, Job, cpu_seconds, run_monitor
from rig import TARGET_HEAD, Tree, background_load, print_table, ratios, spread, target_row

INTERVAL = 10
SLEEPERS = 10_000
BASE = f"{SLEEPERS:,} sleeping threads"
QUIET = f"{BASE}, Incidents false"
EMPTY = "no sleeping threads"
FLOOR = "a plugin that only sends as many constants"
FEW, MANY = 100, 1000
ATOP = "atop -w, each second"


def daemon_cost(tree: Tree, *others: tuple[str, ...]) -> list[float]:
    """Milliseconds a second, for the plugin and for each other monitor with its options. The
    daemons run side by side, so they meet the same load."""
    with ExitStack() as stack:
        daemons = []
        for name, *options in (PLUGIN,), *others:
            job = Job(tree, (), True, interval=INTERVAL, plugin_options=tuple(options))
            daemons.append(stack.enter_context(run_monitor(name, job)))
        # The first values that the cache sees cost more than later ones.
        time.sleep(INTERVAL)
        before = [cpu_seconds(daemon.pid) for daemon in daemons]
        time.sleep(INTERVAL)
        used = [cpu_seconds(daemon.pid) - start for daemon, start in zip(daemons, before)]
        for daemon in daemons:
            daemon.check_log()
    return [1000 * each / INTERVAL for each in used]


def atop_cost(seconds: int = 4) -> float:
    """Without the empty variable, atop would turn the machine's process accounting on."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["atop", "-w", f"{folder}/log", "1"]
        with subprocess.Popen(command, env=os.environ | {"ATOPACCT": ""}) as atop:
            try:
                time.sleep(2)
                before = cpu_seconds(atop.pid)
                time.sleep(seconds)
                return 1000 * (cpu_seconds(atop.pid) - before) / seconds
            finally:
                atop.kill()


def one_round(tree: Tree, quick: bool) -> dict[str, float]:
    costs = dict(zip((EMPTY, FLOOR), daemon_cost(tree, (CONSTANTS,))))
    with background_load("sleep", SLEEPERS // len(tree.leaves[:100]), folders=tree.leaves[:100]):
        costs[BASE], costs[QUIET] = daemon_cost(tree, (PLUGIN, "Incidents false"))
        costs[ATOP] = atop_cost()
    for count in [] if quick else [FEW, MANY]:
        with background_load("spin", max(os.sched_getaffinity(0)), folders=tree.folders[:count]):
            costs[f"{count:,} runnable threads"] = daemon_cost(tree)[0]
    return costs


def run(rounds: int, quick: bool) -> None:
    with Tree(1000, 4) as tree, background_load("busy", 100, folders=tree.leaves[:5]):
        results = [one_round(tree, quick) for _ in range(1 if quick else min(rounds, 3))]
    costs = {name: [each[name] for each in results] for name in results[0]}
    rows = [[name, spread(values, 2)] for name, values in costs.items()]
    print_table("collectd with 1,000 cgroups", [["", "ms of CPU a second"], *rows])
    limits = [(BASE, ATOP, 1 / 250), (BASE, EMPTY, 1.25), (BASE, QUIET, 1.5)]
    limits += [] if quick else [(f"{MANY:,} runnable threads", f"{FEW:,} runnable threads", 11)]
    targets = [target_row(f"{a} / {b}", ratios(costs[a], costs[b]), most) for a, b, most in limits]
    print_table("Targets for the daemon", [TARGET_HEAD, *targets])
