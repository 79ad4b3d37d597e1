"""Where the time of a switch goes: the hook is asked for one thing more in each row."""

import monitors
from budget import kernel_statistics, program_totals
from monitors import OURS, PLUGIN, SOFTWARE, Job
from rig import Tree, print_table, spread
from workload_cost import loads_of_one_cpu

STEPS = {
    "switches alone": SOFTWARE[:1],
    "with the clock, faults and migrations": SOFTWARE[1:],
    "with the time of waits": ("wait-time",),
    "with their causes": ("wait-others",),
}


def run(rounds: int) -> None:
    with kernel_statistics(), Tree(1000, 4) as tree:
        loads, jobs = loads_of_one_cpu(tree), {}
        events: list[str] = []
        for what, more in STEPS.items():
            events += more
            jobs[what] = OURS, Job(tree, tuple((name,) for name in events), interval=0.5)
        jobs["collectd, judging"] = PLUGIN, Job(tree, (), default=True, interval=0.5)

        costs: dict[str, dict[str, list[float]]] = {
            what: {name: [] for name in loads} for what in jobs
        }
        for what in list(jobs) * rounds:
            with monitors.run_monitor(*jobs[what]) as monitor:
                for name, load in loads.items():
                    before = program_totals(monitor.pid, "on_switch")
                    load()
                    after = program_totals(monitor.pid, "on_switch")
                    costs[what][name].append((after[0] - before[0]) / (after[1] - before[1]))
    rows = [[what, *map(spread, each.values())] for what, each in costs.items()]
    print_table("Nanoseconds in the hook, by the kernel's statistics", [["", *loads], *rows])
