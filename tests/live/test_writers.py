"""Writers that stall, and filter chains in front of them."""

import re
import socket
import threading
from pathlib import Path

import pytest

from support import PATIENCE
from support.examples import example, make_old, skip_under_sanitizer

SKIPPING = "perf plugin: skipping intervals"
MODULES = "LoadPlugin match_regex\nLoadPlugin target_set\n"


def chain(name, plugin, target):
    match = f'<Match "regex">\nPlugin "{plugin}"\n</Match>\n'
    return f'<Chain "{name}">\n<Rule>\n{match}{target}\n</Rule>\n</Chain>\n'


RENAME = '<Target "set">\nHost "other"\nPlugin "x_%{plugin}"\n</Target>'
ALLOW_ONLY_COUNTS = (
    'PreCacheChain "mine"\n'
    + chain("mine", "^perf$", 'Target "return"')
    + '<Chain "mine">\nTarget "stop"\n</Chain>\n'
)


def resident_megabytes(daemon):
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


def spawn(daemon):
    """Starts one whose health may never show."""
    daemon._spawn("-f")
    daemon.wait(lambda: "counting on" in daemon.log, "the start")
    return daemon


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "WriteQueueLimitHigh 2000\nWriteQueueLimitLow 2000\n",
        MODULES + ALLOW_ONLY_COUNTS,
        'PreCacheChain "none"\n',
    ],
    ids=["no limit", "a limit that drops values", "a chain that hides the health", "no chain"],
)
def test_a_stalled_writer_costs_no_memory_and_no_count(collectd, cgroup, settings):
    skip_under_sanitizer("a sanitizer's own memory would be measured")
    jobs = cgroup.make_many(500)
    make_old(cgroup)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        changes = {
            "2003": listener.getsockname()[1],
            "Interval 10": "Interval 0.1",
            "LoadPlugin syslog": "LoadPlugin uptime",
            "StoreRates true": "StoreRates false",
        }
        conf = example("graphite/collectd.conf", changes) + settings
        daemon = spawn(collectd(conf=conf, Cgroup=cgroup.pattern, write_threads=5, start=False))
        with listener.accept()[0] as receiver, receiver.makefile() as lines:
            daemon.wait(lambda: SKIPPING in daemon.log, "the warning", 20)
            assert ("Dropping" in daemon.log) == ("Limit" in settings)
            before = resident_megabytes(daemon)
            jobs[7].run("touch", 5000)
            jobs[8].run("touch", 3000, "sleep", 2000)
            jobs[8].remove()
            # Each of those twenty intervals has 3 MB of values.
            assert resident_megabytes(daemon) - before < 2

            threading.Thread(target=lambda: all(lines), daemon=True).start()
            # A limit that is below one interval drops values at random, and so perhaps a last one.
            for job, faults in [(jobs[7], 5000), (jobs[8], 3000)][: 2 - ("Limit" in settings)]:
                daemon.wait(lambda: daemon.total(job, "page-faults") >= faults, "the total")
                assert daemon.total(job, "page-faults") < faults + 200
            daemon.stop()
    assert ("PreCacheChain names no chain" in daemon.log) == ('"none"' in settings)
    assert daemon.log.count(SKIPPING) == daemon.log.count("have caught up") == 1


@pytest.mark.threads
@pytest.mark.parametrize(
    "rules",
    [
        chain("PreCache", "^perf_health$", 'Target "stop"'),
        chain("PreCache", "^perf", RENAME),
        chain("PreCache", ".", 'Target "write"\nTarget "stop"'),
        ALLOW_ONLY_COUNTS,
    ],
    ids=["drop", "rename", "bypass the cache", "allow"],
)
@pytest.mark.parametrize("place", ["before", "after"])
def test_a_chain_costs_no_interval_and_sees_no_marker(collectd, rules, place):
    daemon = collectd(events=["page-faults"], Cgroup="/", interval=0.05, start=False)
    text = daemon.conf.read_text()
    daemon.conf.write_text(MODULES + rules + text if place == "before" else text + MODULES + rules)
    output = daemon.folder / "output"
    spawn(daemon).wait(lambda: output.read_text().count("perf-page-faults") > 6, "intervals", 10)
    assert daemon.stop() == 0 and not daemon.complaints
    assert "marker" not in output.read_text() + daemon.log
