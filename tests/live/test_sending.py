"""How the plugin hands its values to the daemon."""

import pytest

from live import FOUR_EVENTS, only_bpf

BURST = 65536 // 100  # values at the most


def test_a_relative_path_starts_where_the_daemon_did(collectd, tmp_path, monkeypatch):
    (tmp_path / "perf.json").write_text('{"events": ["minor-faults"]}')
    monkeypatch.chdir(tmp_path)
    daemon = collectd(ConfigFile="perf.json", Cgroup="/")
    daemon.settle()
    assert daemon.total("root", "minor-faults") >= 0 and not daemon.complaints


@pytest.mark.threads
@only_bpf
def test_a_paced_interval_has_one_time_and_is_finished_at_shutdown(monitor, cgroup):
    cgroup.make_many(1000)
    daemon = monitor(events=FOUR_EVENTS, interval=3)
    daemon.wait(lambda: len(daemon.counts("root", "cpu-clock")) == 2, "the second interval")
    assert daemon.stop() == 0

    counts = [points for name, points in daemon.series.items() if name.startswith("perf-")]
    assert len(counts) == 1002 * 4
    # The daemon throws away what is still in its queue, which is at most the last burst.
    seconds = [points[1].time for points in counts if len(points) > 1]
    assert len(seconds) >= len(counts) - BURST and len(set(seconds)) == 1
