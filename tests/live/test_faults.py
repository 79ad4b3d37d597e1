"""Each allocation and each system call fails in turn; tests/faults/faults.c has the checks."""

import json
import subprocess

import pytest
from support import BUILD

SKIPPED = 77
DOCUMENT = {
    "core": {
        "events": [["page-faults", "faults-too"], "cpu-clock", "software/config=3,name=switches/"],
        "custom_events": [{"name": "faults-too", "type": 1, "config": ["0x5"]}],
    },
    "metrics": ["cpus_used", "doubled", {"name": "rate", "expr": "page-faults / duration_time"}],
}


@pytest.mark.parametrize("kind", ["allocations", "calls"])
def test_any_one_failure_leaves_no_crash_leak_or_partial_sum(cgroup, engine, kind, tmp_path):
    document, metrics = tmp_path / "perf.json", tmp_path / "perf.metrics"
    document.write_text(json.dumps(DOCUMENT))
    metrics.write_text("doubled = 2 * rate if #num_cpus > 0 else 0;\n")

    result = subprocess.run(
        [BUILD / "faults", kind, engine, cgroup, cgroup.path, document, metrics],
        preexec_fn=lambda: cgroup.adopt(0),
        capture_output=True,
        text=True,
        timeout=900,
    )
    if result.returncode == SKIPPED:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr
    failures, refused, survived = map(int, result.stdout.split())
    assert failures > 50 and refused > 10 and survived > 10
