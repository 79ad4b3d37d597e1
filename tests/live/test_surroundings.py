"""Each command ends with the right status, whatever its locale, environment and outputs are."""

import os
import subprocess

import pytest

from support import COMMAND, PATIENCE, SOURCE
from support.command import assert_no_sanitizer_report
from support.terminal import Terminal

QUICK = ["--engine", "direct", "-e", "page-faults"]
NAMES = ["café", "日本語" * 25, "a\N{COMBINING ACUTE ACCENT}\U000e0fff", "not\udcffutf8"]
INCIDENTS = SOURCE / "tests/cli/samples/incidents-1.jsonl"
COMMANDS = {
    "help": (["--help"], 0),
    "list": (["list", "page-*"], 0),
    "resolve": (["resolve", "software/config=2,name=café/"], 0),
    "resolve half": (["resolve", "cs", "café"], 1),
    "explain": (["explain", "cpus_used"], 0),
    "check": (["check", *QUICK], 0),
    "check strictly": (["check", "--strict", *QUICK, "-e", "café"], 1),
    "stat": (["stat", "-n1", "-I0.01", *QUICK], 0),
    "stat csv": (["stat", "--csv", "-n1", "-I0.01", *QUICK], 0),
    "why since": (["why", "--since", "@0", "--incident-log", INCIDENTS], 0),
    "why": (["why", "-I0.01", "--engine", "direct"], 0),
}


def run(words, redirections="", stdout=subprocess.PIPE, stderr=subprocess.PIPE, **settings):
    done = subprocess.run(
        ["/bin/sh", "-c", f'exec "$@" {redirections}', "sh", COMMAND, *words],
        stdout=stdout,
        stderr=stderr,
        errors="replace",
        timeout=PATIENCE,
        **settings,
    )
    assert_no_sanitizer_report(done.stderr or "")
    return done


@pytest.fixture
def selection(cgroup):
    for name in NAMES:
        cgroup.make(name)
    return ["--cgroup", cgroup.pattern]


@pytest.fixture
def unread():
    """A pipe whose reader has gone."""
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_status_says_what_the_command_found_unless_its_output_is_lost(selection, unread, name):
    words, status = [*COMMANDS[name][0], *selection], COMMANDS[name][1]
    for redirections in "<&-", "2>&-", "2>/dev/full":
        done = run(words, redirections)
        assert done.returncode == status and done.stdout, redirections
    for redirections in ">&-", ">/dev/full":
        done = run(words, redirections)
        assert done.returncode == 1 and "cannot write the output" in done.stderr, redirections
    assert run(words, "<&- >&- 2>&-").returncode == 1
    assert run(words, stdout=unread, stderr=unread).returncode == status


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("environment", [{}, {"LC_ALL": "xx_XX.none"}], ids=["bare", "unknown"])
def test_no_environment_is_needed(selection, name, environment):
    done = run([*COMMANDS[name][0], *selection], env=environment)
    assert done.returncode == COMMANDS[name][1] and done.stdout
    assert name not in ("check", "stat", "resolve") or "café" in done.stdout


@pytest.mark.parametrize("columns", [4, 80])
@pytest.mark.parametrize("name", ["list", "check", "stat", "why"])
def test_a_terminal_of_any_width_needs_no_locale(selection, tmp_path, name, columns):
    words = ["env", "LC_ALL=C", COMMAND, *COMMANDS[name][0], *selection]
    with Terminal(tmp_path, *words, columns=columns) as terminal:
        terminal.wait(lambda screen: "status=0" in screen.replace("\n", ""))


def test_top_needs_no_locale_and_says_that_it_needs_term(selection, tmp_path):
    words = [COMMAND, "top", "-I0.05", *QUICK, *selection]
    with Terminal(tmp_path, "env", "LC_ALL=C", *words) as terminal:
        terminal.wait("café")
    with Terminal(tmp_path, "env", "-i", *words) as terminal:
        assert "TERM" in terminal.wait("status=1")


@pytest.mark.parametrize("status", [0, 7])
@pytest.mark.parametrize("interval", [[], ["-I0.01"]], ids=["totals", "intervals"])
def test_a_counted_commands_status_outlives_the_outputs(root, unread, interval, status):
    words = ["stat", *QUICK, *interval, "--", "sh", "-c", f"sleep 0.05; exit {status}"]
    for redirections in "2>&-", ">&-", ">/dev/full", "<&- >&- 2>&-":
        assert run(words, redirections, env={}).returncode == status, redirections
    assert run(words, stderr=unread).returncode == status
    assert run(words, "2>/dev/full").returncode == (status or 1)
    done = run([words[0], "-o", "/dev/full", *words[1:]])
    assert done.returncode == (status or 1) and "No space left" in done.stderr


@pytest.mark.parametrize("closed", ["2>&-", "<&- >&- 2>&-"])
def test_closed_streams_stay_closed_and_nothing_else_gets_into_the_file(root, tmp_path, closed):
    counts = tmp_path / "counts"
    counts.write_text("old " * 1000)
    words = ["stat", "--csv", "-o", counts, *QUICK, "-e", "no-such-event"]
    assert run([*words, "--", "test", "!", "-e", "/proc/self/fd/2"], closed).returncode == 0
    lines = counts.read_text().splitlines()
    assert lines[0].startswith("time,") and {line.count(",") for line in lines} == {4}


def test_a_command_that_cannot_be_counted_leaves_the_file_alone(root, tmp_path):
    (tmp_path / "counts").write_text("old")
    done = run(["stat", "-o", tmp_path / "counts", "-e", "no-such-event", "--", "true"])
    assert done.returncode == 1 and (tmp_path / "counts").read_text() == "old"


def test_a_full_disk_leaves_an_old_capture_alone(cli, mount, tmp_path):
    mount("-t", "tmpfs", "-o", "size=4k", "none", tmp_path)
    with open(tmp_path / "old", "wb") as sparse:
        sparse.truncate(100)
    (tmp_path / "filler").write_bytes(b"x" * 4096)
    assert "No space left" in cli("capture", tmp_path / "old", status=1).stderr
    assert (tmp_path / "old").read_bytes() == bytes(100)
