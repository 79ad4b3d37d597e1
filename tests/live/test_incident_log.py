"""The daemon's incidents: in its log, in perf_incident and in notifications."""

import json
import random
import re
import tempfile
import time
from pathlib import Path

import pytest

from support import SOURCE
from support.incidents import busy, quota
from support.mounts import hung
from support.stage import FOREVER

LOG = "perf-incidents.jsonl"


@pytest.fixture
def judging(collectd, cgroup):
    """A daemon with the default set. The machine's other cgroups have incidents of their own."""

    def start(**settings):
        tops = [each.name for each in cgroup.mount.iterdir() if each.is_dir()]
        others = [f"/{top}/**" for top in tops if f"/{top}" != cgroup.path]
        return collectd(Engine="bpf", IgnoreCgroup=["/", *others], **settings)

    return start


@pytest.fixture
def past(cli):
    def ask(log, *names):
        return cli("why", "--since", "5m", "--json", "--incident-log", log, *names).rows[0]

    return ask


def gauge(daemon, cgroup, cause):
    return [point.value for point in daemon.points(f"perf_incident-{cgroup.series}/gauge-{cause}")]


def test_a_burst_between_two_reads_is_remembered(stage, judging, past, cli):
    victim = busy(stage, "victim")
    stage.go()
    daemon = judging(interval=30)
    log = daemon.folder / LOG
    daemon.wait(lambda: log.exists() and log.stat().st_size, "the first second to be judged")
    job = stage.make("job", weight=900)
    pids = stage.add(job, "spin 1800 halt")
    before, start = stage.accounts(victim).wait, time.time()
    stage.go(pids)
    stage.wait_until_halted(pids)
    end, lost = time.time(), (stage.accounts(victim).wait - before) / 1e9
    stage.remove(job)

    def ended():
        return [each for each in past(log, victim.path)["incidents"] if each["end"] > end - 0.3]

    daemon.wait(ended, "the incident", timeout=5)
    assert past(log)["unwatched"][-1]["end"] < start
    daemon.stop()
    (found,) = past(log, victim.path)["incidents"]
    assert (found["cause"], found["series"]) == ("neighbour", victim.series)
    assert found["start"] == pytest.approx(start, abs=1.1)
    assert found["end"] == pytest.approx(end, abs=1.1)
    assert found["seconds"] == pytest.approx(lost, abs=0.4)
    assert found["culprits"][0]["path"] == job.path
    (pid,) = [pid for pid, home in stage.tasks.items() if home is victim]
    assert past(log, pid)["incidents"] == [found]
    words = cli("why", "--since", "1m", "--collectd-conf", daemon.conf, victim.path).stdout
    assert f"behind {job.path} (workload, pid {pids[0]})" in words

    first, last = daemon.points("perf_health/gauge-up")
    (rate,) = gauge(daemon, victim, "neighbour")
    assert rate * (last.time - first.time) == pytest.approx(found["seconds"], rel=0.25)
    assert log.stat().st_mode & 0o777 == 0o600 and not daemon.complaints


def test_a_storm_is_a_handful_of_notifications_each_with_its_okay(stage, judging, past):
    parent = stage.make("victims")
    victims = [parent.make(f"v{n}") for n in range(100)]
    stage.add_each(victims, f"{FOREVER} burn 20 sleep 50")
    hog = stage.make("hog")
    stage.add(hog, f"{FOREVER} spin 80 sleep 20", realtime=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "take").write_text(f"#!/bin/sh\ncat >{folder}/$$.note\n")
        for path in folder, folder / "take":
            path.chmod(0o777)
        block = f'<Plugin exec>\nNotificationExec "nobody" "{folder}/take"\n</Plugin>'
        daemon = judging(interval=1, NotifyAfter=2, conf=f"LoadPlugin exec\n{block}")

        def logged(severity):
            return re.findall(
                rf"severity = {severity}, host = host, (.*), message = (.*)", daemon.log
            )

        def executed(severity):
            notes = [path.read_text() for path in folder.glob("*.note")]
            return sorted(
                note.splitlines()[-1] for note in notes if f"Severity: {severity}" in note
            )

        stage.go()
        daemon.wait(lambda: "more, of which" in daemon.log, "the crowd to be announced")
        stage.halt()
        daemon.wait(lambda: len(logged("OKAY")) == 4 == len(executed("OKAY")), "the OKAYs")
        for severity in "WARNING", "OKAY":
            assert executed(severity) == sorted(message for _, message in logged(severity))

    assert sorted(who for who, _ in logged("WARNING")) == sorted(who for who, _ in logged("OKAY"))
    for who, message in logged("WARNING"):
        assert "plugin = perf_incident" in who and "type_instance = neighbour" in who
        assert re.search(rf"/victims/v\d+ lost .* neighbour .* behind {hog.path}", message)
    found = past(daemon.folder / LOG, parent.path)["incidents"]
    assert len(found) == 100 and not any(each["open"] for each in found)
    for victim in victims:
        *during, after = gauge(daemon, victim, "neighbour")
        assert min(during) > 0 == after


def test_no_disk_holds_up_counting(stage, judging, mount, tmp_path):
    """The tight one has no room for the smaller copy of a full log."""
    scene = quota(stage)
    reasons = {"full": "No space", "tight": "No space", "ro": "Read-only", "hung": "not answer"}
    for name, options in {"full": "size=4k", "tight": "size=17m", "ro": "ro", "hung": "rw"}.items():
        (tmp_path / name).mkdir()
        mount("-t", "tmpfs", "-o", options, "none", tmp_path / name)
    (tmp_path / "full/ballast").write_bytes(bytes(4096))
    line = json.loads((SOURCE / "tests/cli/samples/incidents-1.jsonl").read_text().split("\n")[2])
    filled = "".join(json.dumps(line | {"id": n}) + "\n" for n in range(40000))[:16_000_000]
    (tmp_path / "tight" / LOG).write_text(filled)
    scene.begin()
    with hung(tmp_path / "hung"):
        # LeakSanitizer would wait for the stuck thread to stop.
        prefix = ["env", "ASAN_OPTIONS=detect_leaks=0"]
        daemons = {
            name: judging(interval=1, IncidentLog=tmp_path / name / LOG, prefix=prefix)
            for name in reasons
        }
        for name, daemon in daemons.items():
            daemon.wait(lambda: len(gauge(daemon, scene.victim, "quota")) >= 3, "three values")
            daemon.wait(lambda: daemon.complaints or name == "hung", "the warning")
            assert daemon.stop() == 0
            (warning,) = daemon.complaints
            assert "cannot write the incident log" in warning and reasons[name] in warning
    assert [path.read_text() == filled for path in (tmp_path / "tight").iterdir()] == [True]


@pytest.mark.threads
def test_daemons_that_share_a_log_and_are_killed_leave_whole_lines(stage, judging, past, tmp_path):
    scene, log = quota(stage), tmp_path / LOG
    scene.begin()
    daemons = [judging(interval=30, IncidentLog=log) for _ in range(2)]

    def incidents():
        return past(log, scene.victim.path)["incidents"] if log.exists() else []

    daemons[0].wait(lambda: len(incidents()) == 2, "both to record the incident", timeout=5)
    log.unlink()
    daemons[0].wait(lambda: len(incidents()) == 2, "both to record it again")
    chance = random.Random(1)
    for daemon in daemons:
        time.sleep(chance.random() / 2)
        daemon.process.kill()
        daemon.process.wait()
    assert all(json.loads(line)["version"] == 1 for line in log.read_text().splitlines())
    assert [(each["cause"], each["open"]) for each in incidents()] == [("quota", True)] * 2


def test_what_decides_whether_the_daemon_judges(stage, judging, collectd):
    scene = quota(stage)
    scene.begin()
    on, off = judging(interval=0.5), judging(interval=0.5, Incidents=False)
    lacking = judging(events=["page-faults"], NotifyAfter=1)
    forced = judging(events=["page-faults"], Incidents=True)
    direct = collectd(Engine="direct", Cgroup=scene.victim.path)
    tested = judging(start=False)
    assert tested.test() == 0
    on.wait(lambda: gauge(on, scene.victim, "quota"), "the incident")
    forced.wait(lambda: gauge(forced, scene.victim, "quota"), "the incident")
    off.settle()

    def names(daemon):
        return {key for key in daemon.series if re.match("perf(_metric|_health)?[-/]", key)}

    assert names(on) == names(off) and (on.folder / LOG).exists()
    assert names(forced) == names(lacking)
    for daemon in off, lacking, direct, tested:
        assert not (daemon.folder / LOG).exists()
        assert not any(key.startswith("perf_incident") for key in daemon.series)
    assert "incidents are not looked for" in lacking.log and "incidents" not in direct.log
