"""why --since, on logs that are given to it. The sample never changes: a new version adds one."""

import fcntl
import json
import os
import re
import time
from pathlib import Path

import pytest

from support import SOURCE
from support.manual import fenced

SAMPLE = SOURCE / "tests/cli/samples/incidents-1.jsonl"
LINES = SAMPLE.read_text().splitlines()
T0 = 1767322800  # 2026-01-02 03:00 UTC
POD = "pod/shop/web-5d78c9869d-b2k4p/app"
ODD = '/system.slice/café\\x2d"1"?.service'
NAMES = ["docker/postgres", POD, "/c4", ODD]


@pytest.fixture
def since(cli, tmp_path):
    def ask(*words, text=None, start="2026-01-02 03:00", zone="UTC", **settings):
        log = SAMPLE
        if text is not None:
            log = tmp_path / "log"
            log.write_bytes(text if isinstance(text, bytes) else text.encode())
        flags = ["--since", start, "--incident-log", log]
        return cli("why", *flags, *words, env=os.environ | {"TZ": zone}, **settings)

    return ask


def names(result):
    return [each["name"] for each in result.rows[0]["incidents"]]


def spans(rows):
    return [(row["start"] - T0, row["end"] - T0) for row in rows]


def incident(number, **keys):
    line = {**json.loads(LINES[8]), "id": number, "start": T0 + number, "end": T0 + number + 1}
    return json.dumps(line | keys) + "\n"


def test_a_log_of_version_1_is_read(since):
    result = since("--until", "03:30", "--json")
    (answer,) = result.rows
    assert names(result) == NAMES and not result.stderr
    assert spans(answer["incidents"]) == [(10, 13), (113, 114), (113, 114), (733, 734)]
    assert spans(answer["unwatched"]) == [(133, 733), (734, 1800)]
    assert answer["thinned"] == []
    first = answer["incidents"][0]
    assert (first["cause"], first["seconds"], first["open"]) == ("disk_neighbour", 2.76, False)
    assert (first["series"], first["device"]) == ("docker__postgres", "nvme0n1")
    assert first["culprits"][0]["processes"] == [{"name": "restic", "pid": 42}]

    text = since(start="2025-12-01").stdout
    for words in (
        f"{POD} lost 0.4 s in 1 s to the memory limit of 256 MiB that is set for pod/shop/web-",
        "1 process killed",
        "(cpu.idle)",
        f"03:12:14 UTC, when it had not ended\n  {ODD} lost 1 s",
        "in fuse_simple_request",
        "has dropped some incidents from 2025-12-21 13:13:20 to 2025-12-27 08:06:40 UTC",
    ):
        assert words in text


def test_the_task_page_shows_what_is_printed(since):
    (shown,) = [block for language, block in fenced("docs/incidents.md") if language == "text"]
    assert since("--until", "03:30", "postgres").stdout.startswith(shown)


def test_the_span_is_local_and_takes_what_overlaps_it(since):
    local = {"start": "2026-01-02 04:00:12", "zone": "CET-1"}
    assert names(since("--until", "04:01:52", "--json", **local)) == NAMES[:1]
    assert names(since("--until", "04:01:53", "--json", **local)) == NAMES[:3]
    assert names(since("--json", start="2026-01-02 03:00:14")) == NAMES[1:]
    assert "2026-01-02 04:00:10 to 04:00:13 CET" in since(**local).stdout


@pytest.mark.parametrize(
    "name, found",
    {
        "docker/postgres": [0],
        "docker__postgres": [0],
        "postgres": [0],
        "3f2a9c1d5e7b": [0],
        "/docker/": [0],
        "/sys/fs/cgroup/c4": [2],
        "workload/shop/web": [1],
        "workload__shop__web": [1],
        "shop/web": [1],
        "pod/shop/web-*": [1],
        "*.service": [3],
        ODD: [3],
        "/": [0, 1, 2, 3],
        "root": [0, 1, 2, 3],
        "r*": [],
        "system_slice": [3],
        "kubepods__pod1": [1],
        "namespace__shop": [1],
        "namespace__sh": [],
        "post": [],
        "/postgres": [],
        "/backup.service": [],
        "": [],
    }.items(),
)
def test_names(since, name, found):
    assert names(since("--json", name)) == [NAMES[index] for index in found]


@pytest.mark.parametrize("name", ["pod/shop/web-1", "pod__shop__web-1", "pod/*/*-1", "web-1"])
def test_a_pod_has_the_incidents_of_its_containers(since, name):
    titles = ["k8s/shop/web-1/app", "k8s/shop/web-10/app", "k8s/shop/web-1/log"]
    text = "".join(incident(number, name=title) for number, title in enumerate(titles))
    assert names(since("--json", name, text=text)) == titles[::2]


def test_a_number_is_a_name_before_it_is_a_pid(since):
    own = Path("/proc/self/cgroup").read_text()
    paths = re.findall("perf_event.*?:(.*)", own) + re.findall("^0::(.*)", own, re.M)
    text = incident(1, name="/own", path=paths[0]) + incident(2, name="/below", path="/below")
    assert names(since("--json", os.getpid(), text=text)) == ["/own"]
    text += incident(3, name=f"lxc/{os.getpid()}", path="/box")
    assert names(since("--json", os.getpid(), text=text)) == [f"lxc/{os.getpid()}"]


def test_a_process_stands_for_its_container_wherever_in_that_it_is(since, cgroup):
    box = cgroup / "box"
    text = incident(1, name="lxc/box", path=box.path)
    text += incident(2, name=cgroup.path, path=cgroup.path)
    process = box.make("init.scope").start("mark", "sleep", 60000)
    process.mark()
    assert names(since("--json", process.pid, text=text)) == ["lxc/box"]


def test_a_name_without_incidents_is_an_empty_answer(since):
    assert since("nginx").stdout.startswith("The log has no incidents of nginx from")


@pytest.mark.parametrize(
    "save",
    [
        lambda lines: "\ufeff" + "\r\n".join(lines),
        lambda lines: "\r".join(lines),
        lambda lines: "\n\n".join(f"\t{line} " for line in lines),
        lambda lines: "\n".join(json.dumps(json.loads(line), sort_keys=True) for line in lines),
        lambda lines: "\n".join(lines + lines),
        lambda lines: "\n".join(line[:-1] + ',"new":[{"end":0}]}' for line in lines),
    ],
)
def test_a_log_that_was_saved_another_way_reads_the_same(since, save):
    assert since("--until", "04:00", text=save(LINES)) == since("--until", "04:00")


def test_a_line_that_is_skipped_costs_only_itself(since):
    lines = [*LINES[:2], LINES[2][:99], "\0" * 99 + LINES[8], incident(9, version=2), *LINES[9:]]
    result = since("--json", text="\n".join([*lines, incident(10, type="new")]))
    assert names(result) == NAMES
    assert "damaged lines are skipped: 1 in" in result.stderr and "line 3" in result.stderr
    assert "lines of a later version or an unknown type are skipped: 2 in" in result.stderr


def test_names_stay_plain_text(since):
    odd = "a\x1b[2J\u202e\n"
    culprits = [{"name": odd, "processes": [{"name": odd}]}]
    text = incident(1, name=odd, culprits=culprits, device=odd) + incident(2, cause=odd)
    assert since(text=text).stdout.count("a?[2J????") == 5
    raw = incident(1, name="RAW").encode().replace(b"RAW", b"\xff\xe2\x80\xae")
    assert names(since("--json", text=raw)) == ["????"]


def test_of_too_many_each_cgroup_gets_its_worst_shown(since):
    lines = [incident(n, name="/flaps", series="flaps", seconds=n) for n in range(1, 500)]
    lines += [incident(500, name="/rare", series="rare", seconds=0.1)]
    lines += [incident(n, series=str(n), cause="low_weight", seconds=999) for n in range(501, 550)]
    text = since(text="".join(lines)).stdout
    assert "has 549 incidents" in text and text.count(" lost ") == 20
    assert "/flaps lost 499 s" in text and "/rare lost" in text and "yield" not in text


def test_an_incident_in_the_future_shows_after_the_clock_was_set_back(since):
    text = incident(1, start=time.time() + 600, end=time.time() + 601)
    assert len(names(since("--json", start="1m", text=text))) == 1


def test_the_time_since_the_last_line_was_watched_only_if_its_writer_runs(since, tmp_path):
    def unwatched(age, held):
        line = {"version": 1, "type": "watched", "start": 0, "end": time.time() - age, "writer": 77}
        (tmp_path / "live").write_text(json.dumps(line))
        with open(tmp_path / "live") as log:
            fcntl.lockf(log, fcntl.LOCK_SH, 1, held)
            answer = since("--json", "--incident-log", log.name, start="1h").rows[0]
        return [round(gap["end"] - gap["start"], -1) for gap in answer["unwatched"]]

    assert unwatched(50, held=77) == []
    assert unwatched(50, held=78) == [50]
    assert unwatched(300, held=77) == [300]


def test_collectd_conf_leads_to_the_log(cli, tmp_path):
    conf = tmp_path / "collectd.conf"
    (tmp_path / "base").mkdir()
    for number, name in enumerate(["base/perf-incidents.jsonl", "base/other", "other"]):
        (tmp_path / name).write_text(incident(number, name=name))

    def found(option, *flags):
        conf.write_text(
            f'BaseDir "{tmp_path}/base"\nLoadPlugin perf\n<Plugin perf>\n{option}\n</Plugin>\n'
        )
        words = ["--since", "@0", "--json", "--collectd-conf", conf, *flags]
        return names(cli("why", *words, cwd=tmp_path))

    assert found("") == ["base/perf-incidents.jsonl"]
    assert found('IncidentLog "other"') == ["base/other"]
    assert found(f'IncidentLog "{tmp_path}/other"') == ["other"]
    assert found('IncidentLog "none"', "--incident-log", "other") == ["other"]


def test_mistakes_name_their_cause(cli, since, tmp_path):
    assert "such as 15m, 2h, 03:10" in since(start="01/02/2026", status=2).stderr
    assert '--until: "soon" is not a time' in since("--until", "soon", status=2).stderr
    assert "later than --until" in since("--until", "2026-01-01", status=2).stderr
    assert "in the future" in since(start="2999-01-01", status=2).stderr
    assert "--interval" in since("--interval", 1, status=2).stderr
    assert "needs --since" in cli("why", "--until", "1h", status=2).stderr
    assert "BaseDir" in since("--incident-log", tmp_path / "none", status=1).stderr
    assert "no incident log" in since(text="one\ntwo\n", status=1).stderr
    assert "UTF-8" in since(text=SAMPLE.read_text().encode("utf-16"), status=1).stderr
    with open(tmp_path / "huge", "wb") as huge:
        huge.truncate(161_000_000)
    for path in huge.name, "/dev/zero":
        assert "larger than 64 MB" in since("--incident-log", path, status=1).stderr
