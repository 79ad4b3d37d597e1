"""The plugin's block and the software preset of conf/, and the names in docs/series.md."""

import re

import pytest

from support import SOURCE
from support.examples import CONF, example
from support.hosts import contain


@pytest.mark.parametrize("document", [None, "ConfigFile", "Config"])
def test_the_commented_block_works_with_its_options_on(cli, collectd, tables, tmp_path, document):
    (tmp_path / "perf.metrics").write_text("faults = page-faults;\n")
    cli("list", "--save", tmp_path / "perf-events.json", "cpu-clock")
    changes = {
        '"/etc/collectd/': f'"{tmp_path}/',
        "/usr/share/collectd-perf/presets/cache.json": CONF / "presets/software.json",
        "/usr/share/collectd-perf/tables": tables,
        '"/host"': '"/"',
    }
    conf = example("perf.conf", changes)
    if document:
        conf = re.sub(rf"(?m)^ *#(?=(?!Config)\w|{document} )", "", conf)
    daemon = collectd(conf=conf)
    daemon.settle()

    assert daemon.health("up") == 1
    assert daemon.counts("root", "page-faults")
    assert ("perf_cpu-root/perf-page-faults__cpu0" in daemon.series) == bool(document)
    assert "unknown" not in daemon.log


def test_the_software_preset_counts_in_full(cli, root):
    cli("check", "--strict", "--config-file", CONF / "presets/software.json")


def test_the_documented_paths_get_the_documented_names(cli, cgroup):
    page = (SOURCE / "docs/series.md").read_text()
    names = dict(re.findall(r"(?m)^\| `(/\S*)` \| `(\S+)` \|", page))
    # Seen from a container, the test's own cgroup is the root.
    prefix = contain(cgroup)
    for path in names.keys() - {"/"}:
        cgroup.make(f"container{path}")
    rows = cli("stat", "--json", "--count", 1, "--interval", 0.01, prefix=prefix).rows

    assert len(names) == 8
    assert {row["instance"] for row in rows} >= set(names.values())
