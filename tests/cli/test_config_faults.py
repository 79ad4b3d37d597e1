"""Each allocation and system call of reading a configuration fails in turn."""

import json
import subprocess

import pytest

from support import BUILD, PATIENCE

SKIPPED = 77
DOCUMENT = {
    "core": {"events": [["a", "b"], "c"], "custom_events": [{"name": "c", "config": [1]}]},
    "metrics": ["ipc", {"name": "m", "expr": "a\\-b + " * 200 + "1"}],
}


@pytest.mark.parametrize("events", [[], ["a,{b,cpu/x=1,y=2/}:u"]])
@pytest.mark.parametrize("kind", ["allocations", "calls"])
def test_any_one_failure_leaves_no_crash_leak_or_shorter_configuration(tmp_path, kind, events):
    (tmp_path / "perf.json").write_text(json.dumps(DOCUMENT))
    for name in ("folder/a.conf", "globbed/b.conf", "single.conf"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f'<Plugin perf>\nCgroup "{name}"\n</Plugin>\n')
    (tmp_path / "main.conf").write_text(
        'LoadPlugin perf\n<Plugin perf>\nConfigFile "perf.json"\n</Plugin>\n'
        '<Include "folder">\nFilter "*.conf"\n</Include>\n'
        'Include "globbed/*.conf"\nInclude "single.conf"\n'
    )
    command = [BUILD / "faults-config", kind, "main.conf", *events]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=PATIENCE)
    if result.returncode == SKIPPED:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr
    length, refused = map(int, result.stdout.split())
    assert length > 50 and refused > 10
