"""scripts/demo. With GRAPH in the environment it runs longer, and its graph is saved there."""

import json
import os
import re
import subprocess
import time
from glob import glob
from pathlib import Path

from support import BUILD, SOURCE, wait_for
from support.examples import skip_under_sanitizer

GRAPH = os.environ.get("GRAPH")
SECONDS = 120 if GRAPH else 3
WORKLOADS = ["batch", "cache", "cron", "idle", "web", "zip"]
if (BUILD / "slow-file").exists() and os.path.exists("/dev/fuse") and glob("/dev/loop*"):
    WORKLOADS = sorted([*WORKLOADS, "backup", "db"])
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
    "colorList": "0072b2,009e73,999999,cc79a7,e69f00,d55e00,56b4e9,f0e442,000000",
    "fontSize": 12,
    "yMin": 0,
    "yUnitSystem": "none",
    "xFormat": "%H:%M:%S",
}


def test_the_demo_prints_and_graphs_its_workloads_and_cleans_up(cgroup, carbon, tmp_path):
    skip_under_sanitizer("the demo does not preload its runtime")
    writer = tmp_path / "writer.conf"
    writer.write_text(carbon.write_graphite())
    began = int(time.time())
    demo = [SOURCE / "scripts/demo", str(SECONDS), writer]
    output = subprocess.check_output(demo, env={**os.environ, "BUILD": str(BUILD)}, text=True)
    assert not (cgroup.mount / "demo").exists()

    rows = re.findall(r"^  demo__(\w+) +([\d.]+) +(\d+) +(\d+) +(\d+)$", output, re.MULTILINE)
    names, *columns = zip(*rows)
    cpus, waits, switches, faults = (dict(zip(names, map(float, column))) for column in columns)
    assert list(names) == WORKLOADS
    assert cpus["batch"] > cpus["idle"] == 0
    assert switches["web"] > 40 and faults["cache"] > 1000 > faults["web"] and faults["cron"] > 0
    assert waits["web"] > waits["idle"] == 0
    assert re.search(r"/demo/web lost .*\n.*\n +behind /demo/zip \(workload, pid ", output)
    assert "db" not in WORKLOADS or re.search(
        r"/demo/db lost .* disk IO on loop.*\n.*\n +behind /demo/backup \(backup, ", output
    )
    assert "name demo__brief, which was made and removed between two reads.\n" in output
    assert output.endswith("name the noisy neighbour: demo__zip\n")

    window = {"from": began + 1, "until": began + SECONDS}
    query = {"target": f"sortByName({CPUS_USED}, false, true)", **window}

    def drawn():
        found = json.loads(carbon.render(format="json", **query))
        return {series["target"] for series in found} - {"/demo/brief"}

    wait_for(lambda: drawn() == {f"/demo/{name}" for name in WORKLOADS}, "all workloads' series")
    picture = carbon.render(**query, **STYLE)
    assert picture.startswith(b"\x89PNG")
    if GRAPH:
        Path(GRAPH).write_bytes(picture)
