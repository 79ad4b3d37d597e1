"""collectd-perf top, in a real terminal."""

import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from support import COMMAND, incidents
from support.hosts import Host
from support.terminal import Terminal

COLOUR = re.compile(r"\x1b\[[0-9;]*\b[34][0-7]m")


@pytest.fixture
def top(cgroup, tmp_path):
    """Starts top on the cgroups "busy", "calm" and "idle", of which the first works."""
    for name in ("busy", "calm", "idle"):
        cgroup.make(name)
    worker = (cgroup / "busy").start("repeat", 10**6, "spin", 2, "sleep", 10)

    def start(*flags, prefix=(), **size):
        selection = ["--cgroup", f"{cgroup.path}/*", "--ignore-cgroup", "/", "--interval", 0.2]
        terminal = Terminal(tmp_path, *prefix, COMMAND, "top", *selection, *flags, **size)
        stack.enter_context(terminal).wait("/busy")
        return terminal

    with ExitStack() as stack:
        yield start
    worker.kill()
    worker.communicate()


def order(*names):
    return lambda screen: tuple(re.findall(r"^\S*/(\w+) ", screen, re.MULTILINE)) == names


def test_it_shows_rates_and_units_with_the_busiest_first(top, cgroup):
    cgroup.make("asleep")
    terminal = top(columns=120)
    screen = terminal.wait(order("busy", "asleep", "calm", "idle"))
    assert (
        re.search(r"cgroup +lost +cause +culprit +cpus_used .*cpu-clock", screen)
        and "ms/s" in screen
    )
    assert 0 < float(re.search(r"/busy +\S+ +\S+ .*?  (\d\S*)", screen)[1]) < 1
    terminal.press("q")
    assert "cpus_used" not in terminal.wait("status=0")


def test_keys_sort_filter_and_rename(top, cgroup):
    terminal = top()
    terminal.press("r")
    terminal.wait(order("calm", "idle", "busy"))
    terminal.press("Left")
    terminal.wait(order("idle", "calm", "busy"))
    terminal.press("r", *["Right"] * 5)
    terminal.wait("by wait_percent")

    terminal.press("/", "I", "D", "q", "BSpace", "Enter")
    terminal.wait(order("idle"))
    terminal.press("n")
    terminal.wait(f"{cgroup.series}__idle")
    terminal.press("n", "/", "!")
    terminal.wait("rows 0-0 of 0")
    terminal.press("Escape")
    terminal.wait("rows 1-3 of 3")


def test_it_follows_cgroups_and_scrolls(top, cgroup):
    terminal = top()
    for number in range(40):
        cgroup.make(f"job{number}")
    (cgroup / "calm").remove()
    assert "/job39" not in terminal.wait("of 42,")
    terminal.press("End")
    assert "/busy" not in terminal.wait("/job39")
    terminal.press("Home")
    terminal.wait("/busy")


def test_it_survives_a_resize(top):
    # With so long an interval, only the resize can cause the drawing.
    terminal = top("--interval", 1000, "-e", "cpu-clock,context-switches,page-faults", lines=30)
    terminal.resize(44, 10)
    screen = terminal.wait(
        lambda screen: "q quit" in screen.splitlines()[-1] and " more col" in screen
    )
    assert "page-faults" not in screen
    terminal.press(*">" * 5)
    terminal.wait(re.compile(r"faults\n.*/s\n").search)
    for size in ((3, 2), (1, 1), (160, 40)):
        terminal.resize(*size)
        terminal.press("Down")
    screen = terminal.wait("cpu-clock  context-switches  page-faults")
    assert "q quit" in screen.splitlines()[39]
    terminal.press("C-c")
    terminal.wait("status=0")


def test_a_cgroups_name_cannot_steer_the_terminal(top, cgroup):
    cgroup.make("a\x1b[31mé日本")
    screen = top().wait("/a?[31mé日本")
    ends = {len(line) + 2 * ("日本" in line) for line in screen.splitlines() if cgroup.path in line}
    assert len(ends) == 1


def test_a_warning_is_shown_and_printed_at_the_end(top):
    terminal = top("-e", "page-faults,no-such-event")
    terminal.wait("no-such-event")
    terminal.press("q")
    assert "warning:" in terminal.wait("status=0")


@pytest.mark.parametrize("refusal", ["", "1"])
def test_colour_can_be_refused(top, refusal):
    terminal = top(prefix=["env", f"NO_COLOR={refusal}"])
    assert bool(COLOUR.search(terminal.screen("-e"))) == (not refusal)


def test_it_starts_on_the_leaves_and_has_a_key_for_the_tree(top, cgroup):
    cgroup.make("calm/job")
    cgroup.make("web.service/worker")
    terminal = top("--cgroup", cgroup.pattern, columns=200)
    terminal.wait(lambda screen: "rows 1-4 of 4" in screen and "/web.service " in screen)
    terminal.press("t")
    rows = re.findall(rf"^( *){cgroup.path}(\S*)", terminal.wait("of 7,"), re.MULTILINE)
    assert [(len(indent), name) for indent, name in rows] == [
        (0, ""),
        (1, "/busy"),
        (1, "/calm"),
        (2, "/calm/job"),
        (1, "/idle"),
        (1, "/web.service"),
        (2, "/web.service/worker"),
    ]
    terminal.press("t")
    terminal.wait("of 4,")


def count_programs(command):
    """The BPF programs that the process with this command line holds."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cmdline").read_text().split("\0")[:-1] == list(map(str, command)):
                return sum("bpf-prog" in os.readlink(fd) for fd in (process / "fd").iterdir())


def test_80_columns_show_the_loss_its_cause_and_culprit_and_enter_says_why(stage, cgroup, tmp_path):
    incident = incidents.two_hogs(stage)
    incident.begin()
    victim, hog = incident.victim.path, incident.culprits[0].path
    command = COMMAND, "top", "--cgroup", cgroup.pattern, "--interval", 0.5
    with Terminal(tmp_path, *command, columns=80) as terminal:
        row = re.compile(rf"\n{victim} +0\.[789]\d +neighbour +{hog} +0\.\d+")
        screen = terminal.wait(row.search)
        assert "by lost" in screen and "n names" in screen
        assert re.findall(rf"\n({cgroup.path}/\w+)", screen)[-1] == hog
        programs = count_programs(command)
        terminal.press("Left", "Down", "Down", "Enter")
        terminal.wait(re.compile(rf"\n{victim} lost .*\n.*\n    behind {hog} ").search)
        assert count_programs(command) == programs > 0
        stage.remove(incident.victim)
        terminal.wait("is gone")
        terminal.press("Escape")
        terminal.wait("rows 1-2 of 2")
        terminal.press("Home", "Enter")
        terminal.wait(f"\n{hog} lost ")
        terminal.press("q")
        terminal.wait("status=0")


def test_80_columns_keep_the_name_that_a_pod_is_known_by(cgroup, mount, tmp_path):
    host = Host(tmp_path / "host", mount, cgroup)
    host.pod("shop", "checkout-5d78c9869d-b2k4p", "app")
    host.pod("shop", "recommendation-engine-7f9c6bd4d8-x7w2z", "app")
    command = COMMAND, "top", "--host-root", host.root, "--cgroup", cgroup.pattern
    with Terminal(tmp_path, *command, columns=80) as terminal:
        screen = terminal.wait(lambda screen: screen.count("/app ") == 2)
    assert "checkout..b2k4p/app " in screen
    assert re.search(r"\nrecommenda.*x7w2z/app ", screen)
