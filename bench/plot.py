"""Draws CPU per interval against the number of cgroups."""

from pathlib import Path

from matplotlib.figure import Figure  # type: ignore
from monitors import OURS, OURS_DIRECT, PEER_BPF, PEER_DIRECT

LINES = [
    (PEER_DIRECT, "perf stat --for-each-cgroup", "#888888", "--"),
    (PEER_BPF, "perf stat --bpf-counters", "#888888", "-"),
    (OURS_DIRECT, "collectd-perf stat, direct", "#1f6fb2", "--"),
    (OURS, "collectd-perf stat, bpf", "#1f6fb2", "-"),
]


def draw(costs: dict[int, dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, label, colour, dashes in LINES:
        counts = [count for count in costs if name in costs[count]]
        axes.loglog(
            counts, [costs[n][name] for n in counts], dashes + "o", color=colour, label=label
        )
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter("{x:,g}")
    axes.set(xlabel="cgroups", ylabel="CPU per interval (ms)", title="Four events, written as CSV")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=100)
