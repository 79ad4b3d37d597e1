"""collectd-perf stat, on the live kernel."""

import csv
import re
import signal
import subprocess
import time
from collections import Counter
from contextlib import contextmanager

import pytest

from live import GETPPID, GETPPID_EVENT
from support import COMMAND, PATIENCE
from support.terminal import Terminal

ONCE = ["--count", 1, "--interval", 0.05]


@contextmanager
def running(*flags):
    command = [COMMAND, "stat", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_with_exact_totals(cgroup, tracefs, engine, number):
    flags = ["-e", GETPPID_EVENT, "--engine", engine, "--cgroup", cgroup.path]
    with running("--csv", "--interval", 1000, *flags) as process:
        assert process.stdout.readline() == b"time,plugin,instance,name,value\n"
        cgroup.run("getppid", 1234)
        process.send_signal(number)
        output, errors = process.communicate(timeout=PATIENCE)
    assert (process.returncode, errors) == (0, b"")
    assert f",perf,{cgroup.series},{GETPPID},1234\n" in output.decode()


def test_a_closed_pipe_ends_it_at_once(root):
    with running("--csv", "--interval", 1000, "-e", "page-faults") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(PATIENCE) == 0
        assert b"error" not in process.stderr.read()


@pytest.mark.parametrize("form", [[], ["--csv"], ["--json"]])
def test_a_full_disk_is_an_error(root, form):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [COMMAND, "stat", "-I", "0.01", *form],
            stdout=full,
            stderr=subprocess.PIPE,
            timeout=PATIENCE,
        )
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_csv_and_json_have_one_row_a_series_each_interval(cli, cgroup):
    flags = ["-n", 3, "-I", 0.05, "-e", "page-faults", "-M", "cpus_used", "--cgroup", cgroup.path]
    began = time.time()
    as_csv = list(csv.DictReader(cli("stat", "--csv", *flags).stdout.splitlines()))
    as_json = cli("stat", "--json", *flags).rows

    def series(rows):
        return Counter((row["plugin"], row["instance"], row["name"]) for row in rows)

    assert series(as_csv) == series(as_json) and set(series(as_csv).values()) == {3}
    assert ("perf", cgroup.series, "page-faults") in series(as_csv)
    assert ("perf_metric", "root", "cpus_used") in series(as_csv)
    assert list(as_json[0]) == list(as_csv[0])
    assert {type(row["value"]) for row in as_json if row["plugin"] == "perf"} == {int}
    times = sorted({row["time"] for row in as_json})
    assert len(times) == 3 and began < times[0] and times[-1] < time.time()


@pytest.mark.parametrize("form", ["--csv", "--json"])
def test_rows_are_written_in_large_pieces(cli, cgroup, tmp_path, form):
    cgroup.make_many(500)
    trace = tmp_path / "trace"
    strace = ["env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-e", "trace=write", "-o", trace]
    result = cli("stat", form, "-n", 3, "-I", 0.01, "--cgroup", cgroup.pattern, prefix=strace)
    # The header and the end of each interval are short; any other piece has 48 KiB or more.
    assert 3 <= trace.read_text().count("write(1,") <= 1 + 3 + len(result.stdout) // (48 << 10)


def test_the_table_has_titles_units_and_rates(cgroup, tracefs):
    child = cgroup.make("a\x1b[1m b")
    with running("-I", 0.5, "-e", GETPPID_EVENT, "--cgroup", cgroup.pattern) as process:
        process.stdout.readline()
        child.run("getppid", 5000)
        process.terminate()
        output = process.stdout.read().decode()
    assert "\x1b" not in output
    assert re.search(rf"^cgroup +{GETPPID_EVENT}\n +/s\n", output, re.MULTILINE)
    seconds = re.findall(r"over (\S+) s", output)
    rates = re.findall(rf"^{cgroup.path}/a\?\[1m b +([\d.]+)([kM]?)$", output, re.MULTILINE)[1:]
    # Both numbers are rounded, so each interval gives a range.
    scale = {"": 1, "k": 1e3, "M": 1e6}
    low, high = (
        sum(
            float(rate) * scale[unit] * (float(s) + error)
            for (rate, unit), s in zip(rates, seconds)
        )
        for error in (-0.005, 0.005)
    )
    assert 0.99 * low <= 5000 <= 1.01 * high


def test_metrics_without_events_are_a_column_each(cli, cgroup, tmp_path):
    (tmp_path / "m").write_text("answer = 42 + 0 * page-faults;\nunused = page-faults;\n")
    flags = ["--metrics-file", tmp_path / "m", "-M", "answer,cpus_used", "--cgroup", cgroup.path]
    lines = [line.split() for line in cli("stat", *ONCE, *flags).stdout.splitlines()]
    assert lines[1] == ["cgroup", "answer", "cpus_used"]
    assert [cgroup.path, "42.0", "0"] in lines
    rows = cli("stat", "--json", *ONCE, *flags).rows
    assert {row["plugin"] for row in rows} == {"perf_metric", "perf_health"}


def test_a_terminal_gets_colour_and_every_column_within_its_width(cgroup, tmp_path):
    events = "cpu-clock,context-switches,page-faults,minor-faults,major-faults,cpu-migrations"
    command = [COMMAND, "stat", *ONCE, "-e", events, "--cgroup", cgroup.path]
    with Terminal(tmp_path, *command, columns=60) as terminal:
        screen = terminal.wait("status=0")
        assert "\x1b[1m" in terminal.screen("-e")
        assert all(len(line) <= 60 for line in terminal.screen("-J").splitlines()[1:])
    assert screen.count(cgroup.path) == 2 and "migrations" in screen


def test_nothing_left_to_count_is_a_failure(cli, root):
    result = cli("stat", "--json", *ONCE, "-e", "no-such-event", status=1)
    assert "no-such-event" in result.stderr and not result.stdout
