"""The shipped alerts, in Debian's Prometheus with seconds for its minutes, and as thresholds."""

import re
import secrets
import time

import pytest

from support import incidents, wait_for
from support.backends import Prometheus
from support.examples import example, make_old, skip_under_sanitizer
from support.stage import FOREVER


@pytest.fixture(autouse=True)
def plain_build():
    skip_under_sanitizer("the work here is the servers' and their configuration's")


def alerts(server, name, state="firing"):
    return [
        alert
        for alert in server.api("alerts")["alerts"]
        if alert["labels"]["alertname"] == name and alert["state"] == state
    ]


def is_staged(cgroup, cause):
    """The rest of this machine is in `root`, and the flood may wait for a CPU behind it."""
    return cgroup != "root" and (cgroup, cause) != ("docker__backup", "neighbour")


def watch(collectd, cluster, server):
    """A daemon with both sets of alerts."""
    make_old(cluster.top)
    options = {"HostRoot": cluster.host.root, "Cgroup": cluster.top.pattern}
    daemon = collectd(conf=server.conf + example("alert.conf", {}), interval=0.5, **options)
    daemon.wait(lambda: server.query("perf_health_up"), "a scrape")
    return daemon


def notices(daemon, severity):
    """The series and causes of the thresholds' notifications."""
    fields = rf"= {severity},.*= perf_incident, plugin_instance = (\S+), .*type_instance = (\w+)"
    return sorted(each for each in re.findall(fields, daemon.log) if is_staged(*each))


def test_each_incident_pages_once(collectd, cluster, disks, tmp_path):
    incidents.busy(cluster.stage, "hog", weight=2000)
    cluster.add(cluster.docker("starved"))
    service = cluster.stage.make("web.service", quota=(5, 50))
    cluster.add(service, cpu=cluster.other_cpu)
    cluster.add(cluster.make("limited", quota=(5, 50)), cpu=cluster.other_cpu)
    flood = cluster.share(disks())
    expected = [
        (f"{cluster.top.series}__web_service", "quota"),
        ("docker__starved", "neighbour"),
        ("workload__shop__database", "disk_neighbour"),
        ("workload__shop__limited", "quota"),
    ]
    with Prometheus(tmp_path, pending="2s") as server:
        daemon = watch(collectd, cluster, server)
        flood()
        cluster.go()

        def pages():
            return sorted(
                (each["labels"]["alertname"], re.sub(r"[\d.:]{4,}", "N", text))
                for each in server.api("alerts")["alerts"]
                if each["state"] == "firing"
                and is_staged(*map(each["labels"].get, ("cgroup", "cause")))
                for text in [each["annotations"]["summary"].replace(cluster.top.path, "")]
            )

        daemon.wait(lambda: len(pages()) >= 4 <= len(notices(daemon, "WARNING")), "all", 20)
        daemon.settle()
        hog, loses = f"{cluster.top.series}__hog", "loses N s a second to the cause"
        assert pages() == [
            ("PerfIncident", f"/web.service on N {loses} quota."),
            (
                "PerfIncident",
                f"docker/starved on N {loses} neighbour, mostly behind "
                + re.sub(r"[\d.:]{4,}", "N", f"{hog}."),
            ),
            (
                "PerfIncident",
                f"shop/database {loses} disk_neighbour, mostly behind docker__backup.",
            ),
            (
                "PerfWorkloadThrottled",
                "shop/limited is held back by its CPU limit, for N s a second.",
            ),
        ]
        assert notices(daemon, "WARNING") == sorted(expected)

        cluster.halt()
        daemon.wait(lambda: len(pages()) == 1, "the end of all but the flood", 10)
        assert set(notices(daemon, "OKAY")) == set(expected) - {expected[2]}


def test_an_idle_job_a_rollout_and_a_calm_service_do_not_page(collectd, cluster, tmp_path):
    old = cluster.make("cart")
    cluster.add(old)
    job = cluster.stage.make("job")
    cluster.set_idle(job)
    cluster.add(job)
    cluster.add(cluster.docker("calm"), f"{FOREVER} burn 300 sleep 20", cpu=cluster.other_cpu)
    with Prometheus(tmp_path, pending="2s") as server:
        daemon = watch(collectd, cluster, server)
        cluster.go()
        quiet = f'perf_incident_ratio{{cause="low_weight", cgroup="{job.series}"}} > 0'
        daemon.wait(lambda: server.query(quiet), "the job's quiet incident", 20)
        daemon.settle(reads=4)
        new = cluster.make("cart", "-7f9c6bd5d4-q9z4w")
        cluster.go(cluster.add(new))
        cluster.remove(old)
        daemon.settle(reads=8)
        ever = 'last_over_time(ALERTS{alertstate="firing", cgroup!="root"}[1m])'
        assert not [each for each, _ in server.query(ever) if each["alertname"] != "PerfPluginDown"]
        assert server.query(quiet) and not notices(daemon, "WARNING")
        assert not [each for each in notices(daemon, "OKAY") if each[0] == job.series]


def test_neighbours_that_take_turns_fire_one_alert(collectd, cluster, tmp_path):
    incidents.busy(cluster, "victim")
    hogs = {name: cluster.add(cluster.make(name, weight=300)) for name in ("first", "second")}
    # A turn is longer than the rules' window, and shorter than the time that an alert is pending.
    with Prometheus(tmp_path, window="2s", pending="5s") as server:
        watch(collectd, cluster, server)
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
