"""collectd-perf why, on staged incidents."""

import json
import os
import re
import select
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from support import COMMAND, PATIENCE, incidents
from support.hosts import Host
from support.stage import FOREVER

LOST = r" lost [\d.]+ m?s in [\d.]+ m?s to (.*)"


@contextmanager
def watching(*words):
    """Runs `why` for the length of the block. The list then has the lines of its answer."""
    primary, secondary = os.openpty()
    command = [COMMAND, "why", "--interval", "600", *map(str, words)]
    lines = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=secondary, text=True) as why:
        try:
            assert select.select([primary], [], [], PATIENCE)[0]
            assert os.read(primary, 999).startswith(b"Watching for 600 s")
            yield lines
        finally:
            why.send_signal(signal.SIGINT)
            lines += why.communicate(timeout=PATIENCE)[0].splitlines()
            os.close(primary)
            os.close(secondary)
    assert why.returncode == 0


def only(cgroup):
    return "--cgroup", cgroup.pattern, "--ignore-cgroup", "/"


TROUBLES = [each for each in incidents.INCIDENTS if each != incidents.calm]


def assert_starts_with_victim_and_cause(lines, incident):
    own = {"wait-throttled": "its CPU quota of 0.2 CPUs", "wait-self": "its own threads"}
    lost_to = own.get(incident.cause, "a neighbour on its CPUs")
    assert re.fullmatch(incident.victim.path + LOST, lines[0])[1] == lost_to, lines

    waiting = re.search(r"\n  waited for a CPU .* (\d+) %((\n    .*)+)", "\n".join(lines))
    assert int(waiting[1]) > 30, lines
    parts = re.findall(r"\n    (?:for|behind) (.*?)(?: \(.*\))? +[\d.]+ m?s", waiting[2])
    causes = [each.path for each in incident.culprits] or [lost_to]
    assert parts[: len(causes)] == causes
    assert "nothing stands out" not in "".join(lines)


@pytest.mark.parametrize("make", TROUBLES)
def test_the_answer_starts_with_the_victim_and_the_cause(stage, cgroup, make):
    incident = make(stage)
    with watching(*only(cgroup), incident.victim.path) as lines:
        incident.begin()
        time.sleep(0.1 if make is incidents.culprit_exits else 1)
    assert_starts_with_victim_and_cause(lines, incident)


def test_with_no_name_the_victim_comes_before_the_hog_and_no_parent_is_listed(cli, stage, cgroup):
    incident = incidents.hog_and_decoy(stage)
    incident.begin()
    lines = cli("why", "-I", 1, *only(cgroup)).stdout.splitlines()
    assert re.fullmatch(incident.victim.path + LOST, lines[0])
    assert not any(line.startswith(f"{cgroup.path} ") for line in lines)


def test_a_storm_of_page_faults_is_named(cli, stage, cgroup):
    storm = stage.make("storm")
    stage.add(storm, f"{FOREVER} touch 4000 sleep 20")
    stage.go()
    first = cli("why", "-I", 1, *only(cgroup)).stdout.splitlines()[0]
    assert re.match(rf"{storm.path} took [\d,]+ page faults a second", first)


def test_on_a_calm_host_nothing_stands_out(cli, stage, cgroup):
    incident = incidents.calm(stage)
    incident.begin()
    result = cli("why", "-I", 1, *only(cgroup))
    assert result.stdout.startswith("Nothing stands out: in ") and not result.stderr
    assert "\n  nothing stands out" in cli("why", "-I", 1, incident.victim.path).stdout


def test_a_path_needs_no_first_slash_and_the_host_has_no_threads(cli, stage, cgroup):
    incident = incidents.hog_and_decoy(stage)
    incident.begin()
    victim = cli("why", "-I", 0.3, incident.victim.path[1:]).stdout
    assert victim.startswith(incident.victim.path + " lost ")
    assert "\n    behind other tasks of the host " in cli("why", "-I", 0.3, "/").stdout


def test_the_json_agrees_with_the_kernels_accounts(stage, cgroup):
    incident = incidents.two_hogs(stage)
    before = stage.accounts(incident.victim)
    with watching("--json", incident.victim.series, cgroup.path) as lines:
        stage.play(1)
    after = stage.accounts(incident.victim)

    victim, parent = json.loads(*lines)["cgroups"]
    assert (victim["name"], victim["series"]) == (incident.victim.path, incident.victim.series)
    assert victim["stands_out"] == ["waiting"]
    assert victim["events"]["wait-time"] == pytest.approx(after.wait - before.wait, rel=0.02)
    assert victim["events"]["run-time"] == pytest.approx(after.run - before.run, rel=0.02)
    assert [each["path"] for each in victim["culprits"][:2]] == [c.path for c in incident.culprits]
    blamed = sum(each["nanoseconds"] for each in victim["culprits"])
    assert blamed == pytest.approx(victim["events"]["wait-others"], rel=0.02)
    assert parent["events"]["wait-self"] > blamed
    [cause] = victim["causes"]
    assert cause["cause"] == "neighbour"
    assert cause["seconds"] == pytest.approx((after.wait - before.wait) / 1e9, rel=0.02)


def test_stat_names_the_culprits_in_each_format(cli, stage, cgroup):
    incident = incidents.two_hogs(stage)
    incident.begin()
    victim, hogs = incident.victim, incident.culprits
    stat = "stat", "-n", 1, "-I", 0.5, *only(cgroup)

    table = cli(*stat).stdout
    assert re.search(r"wait_percent +culprit ", table)
    assert re.search(rf"^{victim.path} +[\d.]+ +[\d.]+ +{hogs[0].path} ", table, re.MULTILINE)
    rows = [line.split(",")[1:4] for line in cli(*stat, "--csv").stdout.splitlines()]
    objects = [[row["plugin"], row["instance"], row["name"]] for row in cli(*stat, "--json").rows]
    for found in rows, objects:
        names = [name for *victims, name in found if victims == ["perf_culprit", victim.series]]
        assert names[:2] == [hog.series for hog in hogs]


def test_a_path_is_answered_though_the_default_skips_it_and_a_wrong_name_fails(cli, cgroup):
    minor = cgroup.make("home.mount")
    result = cli("why", "-I", 0.05, "no-such-thing", f"{minor.path}/", status=1)
    assert result.stdout.startswith(f"{minor.path} did not run")
    assert 'is called "no-such-thing"' in result.stderr


def test_a_path_that_is_not_there_gets_one_message_and_so_does_a_pattern(cli, cgroup):
    path, pattern = f"{cgroup.path}/nope", f"{cgroup.path}/other*"
    [error] = cli("why", "-I", 0.05, path, status=1).stderr.splitlines()
    assert f'is called "{path}"' in error
    flags = "--cgroup", cgroup.path, "--cgroup", pattern
    warning, error = cli("why", "-I", 0.05, *flags, path, status=1).stderr.splitlines()
    assert f'"{pattern}" matches nothing' in warning and f'is called "{path}"' in error


def test_a_container_is_known_by_whatever_is_at_hand(cli, cgroup, mount, tmp_path):
    host = Host(tmp_path / "host", mount, cgroup)
    web = host.docker("web")
    long_id = web.folder.name.removeprefix("docker-").removesuffix(".scope")
    host.docker("other")
    cgroup.make(f"conmon-{long_id}.scope")
    task = web.make("inner").start("mark", "wait")
    task.mark()
    flags = "why", "-I", 0.2, "--json", "--host-root", host.root
    for name in "docker/web", "web", long_id, long_id[:12], task.pid, f"{web.folder}/":
        result = cli(*flags, name)
        assert [each["name"] for each in result.rows[0]["cgroups"]] == ["docker/web"], name
        assert not result.stderr
    task.communicate(b"x")
    assert "no process, and no cgroup" in cli(*flags, task.pid, status=1).stderr


def test_what_is_asked_for_is_watched_past_the_limit(cli, cgroup, engine):
    last = cgroup.make_many(6)[-1].make("wanted")
    task = last.start("mark", "linger")
    task.mark()
    flags = "why", "-I", 0.1, "--json", "--engine", engine, "--max-cgroups", 2
    for name in last.path, "wanted", last.series, task.pid:
        [answer] = cli(*flags, name).rows[0]["cgroups"]
        assert answer["path"] == last.path
        assert answer["events"]["run-time"] > 0 and "page-faults" in answer["events"]
    task.communicate(b"x")


def test_a_name_stays_plain_text(cli, cgroup):
    odd = cgroup.make('a\x1b[31m%s"é')
    shown = f'{cgroup.path}/a?[31m%s"é'
    assert cli("why", "-I", 0.05, odd.path).stdout.startswith(f"{shown} did not run")
    [answer] = cli("why", "-I", 0.05, "--json", shown).rows[0]["cgroups"]
    assert answer["name"] == answer["path"] == shown


def test_it_says_what_it_could_not_measure(cli, cgroup):
    flags = "why", "-I", 0.05, "--engine", "direct", *only(cgroup)
    result = cli(*flags)
    assert result.stdout.startswith("Nothing stands out in what could be measured")
    assert "Not measured: waiting and its causes, as only the bpf engine" in result.stdout
    assert not result.stderr

    [answer] = cli(*flags, "--json", cgroup.path).rows
    events = answer["cgroups"][0]["events"]
    gaps = [gap["what"] for gap in answer["not_measured"]]
    assert "run-time" in events and "wait-time" not in events
    assert ("IPC and cache misses" in gaps) == ("cycles" not in events)


def test_without_privileges_it_says_which_it_lacks(cli, cgroup):
    drop = ["setpriv", "--bounding-set=-bpf,-sys_admin"]
    result = cli("why", "-I", 0.05, *only(cgroup), prefix=drop, status=None)
    if result.returncode == 0:
        assert re.search("Not measured: waiting and its causes, as .*lacks CAP_BPF", result.stdout)
    else:
        assert "kernel.perf_event_paranoid" in result.stderr
