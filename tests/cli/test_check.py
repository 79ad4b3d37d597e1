"""collectd-perf check on mock machines."""

import json
import re
import shutil

import pytest

from cli.mocks import write


@pytest.fixture
def check(cli, on):
    def run(name, *flags, **settings):
        return cli("check", *on(name), *flags, **settings)

    return run


def groups_of(result):
    """The PMU, the percent of the time and the events of each group."""
    rows = re.findall(r"^(\S.*?) +(\d+) %  (.*)", result.stdout, re.MULTILINE)
    return [(pmu, int(percent), events) for pmu, percent, events in rows if pmu != "Accuracy"]


def test_nothing_is_opened_on_a_mock(check, tmp_path):
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "-e", "trace=perf_event_open,bpf,exit_group", "-o", trace]
    result = check("skylakex", "--strict", prefix=["env", "ASAN_OPTIONS=detect_leaks=0", *strace])
    assert re.findall(r"(\w+)\(", trace.read_text()) == ["exit_group"]
    assert ("cpu", 100, "cycles, instructions, cache-misses") in groups_of(result)
    assert "GenuineIntel-6-55" in result.stdout and "cpus_used, wait_percent, ipc" in result.stdout


@pytest.mark.parametrize("count, percent", [(1, 100), (2, 50), (4, 25)])
def test_groups_that_each_fill_the_pmu_share_the_time(check, count, percent):
    groups = [f"{{r{n}11,r{n}12,r{n}13,r{n}14}}" for n in range(1, count + 1)]
    result = check("skylakex", "-e", ",".join(groups))
    assert [row[1] for row in groups_of(result)] == [percent] * count
    assert ("take turns" in result.stdout) == (count > 1)


def test_a_pinned_group_keeps_its_counters(check):
    result = check("skylakex", "-e", "{r11,r12}:D,{r21,r22},{r31,r32}")
    assert sorted(row[1] for row in groups_of(result)) == [50, 50, 100]


def test_the_boxes_of_an_uncore_pmu_share_a_line(check):
    [(pmu, percent, _)] = groups_of(check("skylakex", "-e", "uncore_imc/cas_count_read"))
    assert re.fullmatch(r"uncore_imc_\* \(\d+\)", pmu) and percent == 100


def test_it_tells_of_the_cost_of_topdown_events(check):
    assert "costly to read from BPF" in check("sapphirerapids", "-M", "TopdownL1").stdout
    assert "costly" not in check("sapphirerapids", "-M", "TopdownL1", "--engine", "direct").stdout
    assert "costly" not in check("skylakex", "-M", "TopdownL1").stdout


def test_a_group_that_is_too_large_names_the_remedy(check):
    flags = ["-e", "cycles,{r11,r12,r13,r14,r15}"]
    assert "split" in check("skylakex", *flags).stderr
    check("skylakex", "--strict", *flags, status=1)


@pytest.mark.parametrize("pattern", ["a.service", "/sys/fs/cgroup/a", "/absent", "absent"])
def test_a_pattern_that_matches_nothing_gets_one_warning(cli, machine, tmp_path, pattern):
    root = shutil.copytree(machine("amdzen3"), tmp_path / "host", symlinks=True)
    write(root / "sys/fs/cgroup/cgroup.controllers", "cpu\n")
    write(root / "proc/1/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n")
    flags = ["--host-root", root, "--cgroup", pattern]
    result = cli("check", *flags)
    assert result.stderr.count(f'"{pattern}"') == 1 and "with 1 warning." in result.stdout
    assert "a pattern matches nothing" in cli("check", "--strict", *flags, status=1).stdout


@pytest.mark.parametrize("events", ["page-faults", "page-faults,no-such-event"])
def test_missing_tables_get_one_warning(cli, machine, tmp_path, events):
    flags = ["--host-root", machine("amdzen3"), "--event-tables", tmp_path / "nope"]
    lines = cli("check", *flags, "-e", events).stderr.splitlines()
    [warning] = [line for line in lines if "warning: cannot read" in line]
    assert str(tmp_path / "nope") in warning and "point EventTables at" in warning


def test_nothing_left_to_count_is_a_failure(check):
    assert "nothing" in check("amdzen3", "-e", "no-such-event", status=1).stderr


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_files_as_people_save_them(check, tmp_path, encoding, newline):
    document, conf = tmp_path / "perf.json", tmp_path / "collectd.conf"
    for path, text in (
        (document, json.dumps({"Core": {"Events": [["cycles", "branches"]]}}, indent=2)),
        (conf, f'LoadPlugin perf\n<Plugin perf>\n\tConfigFile "{document}" # é\n</Plugin>\n'),
    ):
        path.write_text(text, encoding, newline=newline)
    result = check("amdzen3", "--collectd-conf", conf)
    assert groups_of(result) == [("cpu", 100, "cycles, branches")] and not result.stderr

    for path in (document, conf):
        path.write_text(path.read_text(encoding), "utf-16")
        errors = check("amdzen3", "--collectd-conf", conf, status=1).stderr
        assert str(path) in errors and "UTF-16" in errors


@pytest.mark.parametrize("place", ["core", "uncore", "metrics"])
def test_too_many_events_are_refused(cli, on, tmp_path, place):
    codes = [f"r{number + 1:x}" for number in range(100000)]
    document = {place: {"events": codes}}
    if place == "metrics":
        sums = ["+".join(codes[at : at + 10]) for at in range(0, 10010, 10)]
        document = {place: [{"name": f"m{at}", "expr": expr} for at, expr in enumerate(sums)]}
    flags = [*on("skylakex"), "--config-file", write(tmp_path / "perf.json", document)]
    assert "the limit is 10000" in cli("check", *flags, status=1).stderr
