"""The frame of the command: help, flags, exit statuses and completion."""

import json
import re
import subprocess

import pytest

from support import COMMAND, SOURCE

COMMANDS = ["list", "resolve", "explain", "check", "stat", "top", "why", "capture"]
COMPLETION = SOURCE / "src/cli/completion.bash"
OPTION_TABLE = (SOURCE / "src/config/options.c").read_text()
OPTIONS = re.findall(r'\{"([A-Z]\w+)", "([a-z-]+)", ', OPTION_TABLE)


def flags_of(cli, command):
    return set(re.findall(r"^  (?:-., |    )(--[a-z-]+)", cli(command, "-h").stdout, re.MULTILINE))


def items_of(page):
    """The bold words in the heads of a manual page's entries."""
    heads = re.findall(r"^=item .*", (SOURCE / "docs" / page).read_text(), re.MULTILINE)
    return set(re.findall(r"B<([\w-]+)>", " ".join(heads)))


def complete(*words):
    script = f"""
        source /usr/share/bash-completion/bash_completion
        source {COMPLETION}
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*" COMP_POINT=${{#COMP_LINE}}
        _collectd_perf "$1"
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    command = ["bash", "-c", script, "bash", COMMAND, *words]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_help_and_version(cli):
    assert re.findall(r"^  (\w+)  ", cli("--help").stdout, re.MULTILINE) == COMMANDS
    assert re.fullmatch(r"collectd-perf [\d.]+\n", cli("--version").stdout)
    assert cli(status=2).stderr == cli("--help").stdout
    assert cli("help", "stat").stdout == cli("stat", "--help").stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_help_manual_and_completion_name_every_flag(cli, command):
    flags = flags_of(cli, command)
    assert len(OPTIONS) == 20 and {f"--{flag}" for _, flag in OPTIONS} <= flags
    assert flags <= items_of("collectd-perf.1.pod")
    assert flags == complete(command, "--")


def test_the_manuals_name_every_option_and_no_other_flag(cli):
    assert {key for key, _ in OPTIONS} <= items_of("collectd-perf.5.pod")
    flags = {"--version"}.union(*(flags_of(cli, command) for command in COMMANDS))
    assert {item for item in items_of("collectd-perf.1.pod") if item.startswith("--")} == flags


@pytest.mark.parametrize(
    "words, expected",
    [
        ([""], {*COMMANDS, "--help", "--version"}),
        (["stat", "--engine", ""], {"auto", "bpf", "direct"}),
        (["stat", "--count", ""], set()),
        (["stat", "-e", "cs,page-fau"], {"cs,page-faults"}),
        (["capture", f"{SOURCE}/LICEN"], {f"{SOURCE}/LICENSE"}),
        (["stat", "-e", "cs", "--", "sha256su"], {"sha256sum"}),
        (["top", "-M", "cpus_u"], {"cpus_used"}),
        (["why", "--interval", ""], set()),
        (["resolve", "minor-f"], {"minor-faults"}),
        (["check", "--config-file", f"{SOURCE}/LICEN"], {f"{SOURCE}/LICENSE"}),
    ],
)
def test_completion_of_values(words, expected):
    assert complete(*words) == expected


@pytest.mark.parametrize(
    "words, message",
    [
        ("stats", 'did you mean "stat"'),
        ("--json stat", "the command comes first"),
        ("stat --cgruop x", 'did you mean "--cgroup"'),
        ("stat -x", "unknown flag -x"),
        ("stat --count", "--count needs a value"),
        ("stat --csv=1", "--csv takes no value"),
        ("stat --csv --json", "either"),
        ("stat --count 0", "--count"),
        ("stat --interval 0", "--interval"),
        ("stat --interval nan", "--interval"),
        ("stat --engine fast", '--engine: "fast"'),
        ("stat --", "needs a COMMAND"),
        ("stat -n 1 -- true", "--count"),
        ("stat --cgroup /a -- true", "cgroup of its own"),
        ("stat -o file", "--output is for"),
        ("stat ls", 'a command goes after "--"'),
        ("capture", "needs FILE"),
        ("stat extra", 'unexpected argument "extra"'),
        ("stat -e cs --config {}", "give only one"),
        ("check --config {} --config-file x", "keep one"),
        ("resolve", "needs EVENT"),
        ("resolve -e cs", "give it EVENT... with no flag"),
        ("why --interval 0", "--interval"),
        ("top", "needs a terminal"),
    ],
)
def test_wrong_usage_exits_2_and_says_why(cli, words, message):
    result = cli(*words.split(), status=2)
    assert message in result.stderr and "--help" in result.stderr and not result.stdout


@pytest.mark.parametrize(
    "arguments",
    [("resolve", "cycles", 'a:"b,\\'), ("explain", "ipc", 'a:"b,\\'), ("list", "cpu*")],
)
def test_all_json_is_spaced_alike(cli, on, arguments):
    result = cli(*arguments, "--json", *on("amdzen3"), status=None)
    assert len(result.rows) > 1
    assert result.stdout.splitlines() == [json.dumps(row) for row in result.rows]


@pytest.mark.parametrize(
    "flag, hinted",
    [("-I1000", True), ("-I100000", True), ("-I60", False), ("--interval=500", False)],
)
def test_an_interval_that_looks_like_milliseconds_gets_a_hint(cli, flag, hinted):
    errors = cli("top", flag, status=2).stderr
    assert ("milliseconds" in errors) == hinted
    assert not hinted or f"write -I {int(flag[2:]) // 1000}\n" in errors
