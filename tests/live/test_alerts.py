"""The shipped alerts, in Debian's Prometheus with seconds for its minutes."""

import secrets
import time

import pytest

from support import incidents, wait_for
from support.backends import Prometheus
from support.examples import make_old, skip_under_sanitizer


@pytest.fixture(autouse=True)
def plain_build():
    skip_under_sanitizer("the work here is the servers' and their configuration's")


def alerts(server, name, state="firing"):
    return [
        alert
        for alert in server.api("alerts")["alerts"]
        if alert["labels"]["alertname"] == name and alert["state"] == state
    ]


def test_neighbours_that_take_turns_fire_one_alert(collectd, cluster, tmp_path):
    incidents.busy(cluster, "victim")
    hogs = {name: cluster.add(cluster.make(name, weight=300)) for name in ("first", "second")}
    make_old(cluster.top)
    # A turn is longer than the rules' window, and shorter than the time that an alert is pending.
    with Prometheus(tmp_path, window="2s", pending="5s") as server:
        options = {"HostRoot": cluster.host.root, "Cgroup": cluster.top.pattern}
        daemon = collectd(conf=server.conf, interval=0.5, **options)
        daemon.wait(lambda: server.query("perf_health_up"), "a scrape")
        for name in "first", "second", "first":
            cluster.halt()
            cluster.go(cluster.tasks.keys() - set(hogs["second" if name == "first" else "first"]))
            time.sleep(3)
        firing = alerts(server, "PerfWorkloadWaitsBehindAnother")
        (alert,) = [each for each in firing if each["labels"]["workload"] == "victim"]
        assert alert["annotations"]["summary"].endswith("mostly behind shop/first.")


def test_the_down_alert_starts_with_the_first_failed_scrape(collectd, tmp_path):
    with Prometheus(tmp_path, pending="10m", recent="2m") as server:
        daemon = collectd(conf=server.conf, interval=0.5, Cgroup="/")
        daemon.wait(lambda: server.query("perf_health_up"), "a scrape")
        daemon.wait(lambda: not alerts(server, "PerfPluginDown", "pending"), "calm")
        daemon.stop()
        wait_for(lambda: alerts(server, "PerfPluginDown", "pending"), "the alert", 10)


def test_what_is_left_out_alerts(collectd, cluster, tmp_path):
    cluster.top.make(f"docker-{secrets.token_hex(32)}.scope")
    make_old(cluster.top)
    with Prometheus(tmp_path) as server:
        options = {"HostRoot": cluster.host.root, "Cgroup": cluster.top.pattern, "MaxCgroups": 5}
        daemon = collectd(conf=server.conf, interval=0.5, **options)
        cluster.top.make_many(5)

        def gauges():
            return {each["labels"]["gauge"] for each in alerts(server, "PerfPluginUnhealthy")}

        daemon.wait(lambda: gauges() >= {"cgroups_skipped", "cgroups_unnamed"}, "both", 20)
