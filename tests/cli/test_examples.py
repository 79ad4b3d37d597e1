"""The presets and the plugin's block in conf/."""

import json
import re

import pytest

from support.examples import CONF, example

PRESETS = sorted(path.stem for path in (CONF / "presets").iterdir())
MACHINES = ["alderlake", "amdzen3", "neoverse-n1", "sapphirerapids", "skylakex"]


def read_preset(name):
    return json.loads(re.sub(r"(?m)^//.*", "", example(f"presets/{name}.json", {})))


def lacks(machine_name, metric):
    if metric == "TopdownL1":
        return machine_name in ("amdzen3", "neoverse-n1")
    if metric.startswith("memory_"):
        return machine_name in ("amdzen3", "neoverse-n1")
    if metric == "nps1_die_to_dram":
        return machine_name != "amdzen3"
    return metric == "PipelineL1"


@pytest.mark.parametrize("machine_name", MACHINES)
@pytest.mark.parametrize("preset", PRESETS)
def test_presets_work_across_vendors(cli, on, preset, machine_name):
    flags = "--json", *on(machine_name)
    document = read_preset(preset)
    metrics = [entry if isinstance(entry, str) else entry["name"] for entry in document["metrics"]]
    path = CONF / f"presets/{preset}.json"
    rows = cli("explain", *flags, "--config-file", path, *metrics, status=None).rows

    failed = {row["metric"] for row in rows if "error" in row}
    assert failed == {metric for metric in metrics if lacks(machine_name, metric)}, rows
    assert len(rows) >= len(metrics)
    for group in document.get("core", {}).get("events", []):
        cli("resolve", *flags, *([group] if isinstance(group, str) else group))


def test_the_topdown_preset_has_amds_name_for_it(tables):
    metrics = json.loads((tables / "x86/amdzen4/pipeline.json").read_text())
    groups = {metric.get("MetricGroup") for metric in metrics}
    assert groups & set(read_preset("topdown")["metrics"]) == {"PipelineL1"}


def test_the_commented_block_shows_every_option(cli):
    flags = cli("stat", "--help").stdout.split("The plugin's options")[1].split("Examples")[0]
    options = {flag.replace("-", "") for flag in re.findall(r"(?m)^ +--(?!no-)(\S+)", flags)}
    shown = re.findall(r"(?m)^ *#(\w+)", example("perf.conf", {}))
    assert {option.lower() for option in shown} == options
