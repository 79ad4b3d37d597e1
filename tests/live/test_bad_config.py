"""A mistake stops this plugin alone, and an event that the machine lacks only its group."""

import pytest

from live import GETPPID, GETPPID_EVENT

OTHER_PLUGIN = "LoadPlugin load"


def custom(config):
    return (
        '{"core": {"events": ["x"],\n "custom_events": [\n'
        f'  {{"name": "x", "type": 1, "config": {config}}}]}}}}\n'
    )


# The text, the line of its mistake, and a word of the cause.
MISTAKES = {
    "broken JSON": ('{"core": {\n "events": ["page-faults"\n  "cpu-clock"]}}\n', 3, "expected"),
    "member that is no string": ('{"core": {"events": [\n ["page-faults", 7]]}}\n', 2, "string"),
    "empty config": (custom("[]"), 3, "config"),
    "negative config": (custom("[-1]"), 3, "config"),
    "config past 64 bits": (custom('["0x10000000000000000"]'), 3, "config"),
    "nothing to count": ('{"core": {"events": []}}\n', 1, "nothing"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_reported_once_and_other_plugins_go_on(collectd, tmp_path, mistake):
    text, line, cause = MISTAKES[mistake]
    path = tmp_path / "perf.json"
    path.write_text(text)
    assert collectd(ConfigFile=path, start=False).test() == 1

    daemon = collectd(ConfigFile=path, conf=OTHER_PLUGIN)
    daemon.wait(lambda: len(daemon.points("load/load")) >= 3, "the other plugin's values")
    daemon.settle()
    assert daemon.health("up") == 0
    assert daemon.cgroups() == set()
    reports = [message for message in daemon.complaints if str(path) in message]
    assert len(reports) == 1
    assert f"{path}:{line}:" in reports[0] and cause in reports[0].split(str(path))[1]


def test_a_sound_config_passes_the_daemons_test(monitor):
    assert monitor(start=False).test() == 0


@pytest.mark.parametrize("lacking", ["no-such-event", "absent"])
def test_an_event_that_the_machine_lacks_drops_only_its_group(monitor, cgroup, lacking):
    # The first has no encoding, and the kernel refuses the second.
    absent = {"name": "absent", "type": 1, "config": ["0xffff"]}
    core = {"events": [["page-faults", lacking], GETPPID_EVENT], "custom_events": [absent]}
    daemon = monitor(Config={"core": core})
    cgroup.run("getppid", 21)
    daemon.settle()
    assert daemon.total(cgroup, GETPPID) == 21
    assert daemon.counts(cgroup, "page-faults") == []
    assert (daemon.health("up"), daemon.health("groups_unsupported")) == (1, 1)
    assert len(daemon.complaints) == 1 and lacking in daemon.complaints[0]
