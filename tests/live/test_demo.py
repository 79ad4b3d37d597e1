"""scripts/demo. With GRAPH in the environment it runs longer, and its graph is saved there."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from support import BUILD, SOURCE
from support.collectd import sanitizer_environment

GRAPH = os.environ.get("GRAPH")
SECONDS = 120 if GRAPH else 3
WORKLOADS = ["batch", "cache", "cron", "idle", "web"]
CPUS_USED = r'aliasSub(host.perf_metric-demo__*.gauge-cpus_used, ".*__(\w+).*", "/demo/\1")'
STYLE = {
    "title": "CPUs used, by cgroup",
    "width": 880,
    "height": 320,
    "areaMode": "stacked",
    "areaAlpha": 0.8,
    "lineMode": "connected",
    "bgcolor": "white",
    "fgcolor": "333333",
    "majorGridLineColor": "cccccc",
    "minorGridLineColor": "eeeeee",
    "colorList": "0072b2,009e73,999999,cc79a7,e69f00",
    "fontSize": 12,
    "yMin": 0,
    "yUnitSystem": "none",
    "xFormat": "%H:%M:%S",
}


def test_the_demo_prints_and_graphs_its_workloads_and_cleans_up(cgroup, carbon, tmp_path):
    if sanitizer_environment():
        pytest.skip("the demo does not preload a sanitizer")
    writer = tmp_path / "writer.conf"
    writer.write_text(carbon.write_graphite())
    began = int(time.time())
    demo = [SOURCE / "scripts/demo", str(SECONDS), writer]
    output = subprocess.check_output(demo, env={**os.environ, "BUILD": str(BUILD)}, text=True)
    assert not (cgroup.mount / "demo").exists()

    rows = re.findall(r"^  demo__(\w+) +([\d.]+) +(\d+) +\d+ +(\d+)$", output, re.MULTILINE)
    assert [row[0] for row in rows] == WORKLOADS
    for column, busiest in [(1, "batch"), (2, "web"), (3, "cache")]:
        assert max(rows, key=lambda row: float(row[column]))[0] == busiest

    window = {"from": began + 1, "until": began + SECONDS}
    query = {"target": f"sortByName({CPUS_USED}, false, true)", **window}
    drawn = json.loads(carbon.render(format="json", **query))
    assert sorted(series["target"] for series in drawn) == [f"/demo/{name}" for name in WORKLOADS]
    picture = carbon.render(**query, **STYLE)
    assert picture.startswith(b"\x89PNG")
    if GRAPH:
        Path(GRAPH).write_bytes(picture)
