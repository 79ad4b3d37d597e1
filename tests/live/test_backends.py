"""The values arrive in real carbon and InfluxDB, through collectd's stock writers and types."""

import pytest

from live import FOUR_EVENTS, GETPPID, GETPPID_EVENT, only_bpf
from support import wait_for

# Counts, per-CPU counts and a metric: with the health, every type that is sent without a PMU.
EVERY_KIND = {
    "Config": {"core": {"events": [GETPPID_EVENT]}, "metrics": ["cpus_used"]},
    "PerCPU": True,
    "write_threads": 5,
}
ROUTES = ["network", "write_influxdb_udp"]


def graphite_name(identifier):
    return "host." + identifier.replace("/", ".")


def test_totals_and_every_series_reach_carbon(monitor, cgroup, carbon):
    daemon = monitor(conf=carbon.write_graphite("StoreRates false"), interval=0.5, **EVERY_KIND)
    cgroup.run("getppid", 1234)
    total = graphite_name(f"perf-{cgroup.series}/perf-{GETPPID}")
    daemon.wait(lambda: carbon.values(total)[-1:] == [1234], "the total")
    for identifier in daemon.series:
        daemon.wait(lambda: carbon.values(graphite_name(identifier)), identifier)


def test_carbon_stores_rates_by_default(monitor, cgroup, carbon):
    daemon = monitor(conf=carbon.write_graphite(), interval=1)
    cgroup.start("repeat", 100000, "getppid", 100, "sleep", 10)
    name = graphite_name(f"perf-{cgroup.series}/perf-{GETPPID}")
    rate = daemon.wait(lambda: max(carbon.values(name), default=0), "a rate")
    daemon.settle(reads=1)
    points = daemon.counts(cgroup, GETPPID)
    rates = [(b.value - a.value) / (b.time - a.time) for a, b in zip(points, points[1:])]
    assert any(rate == pytest.approx(sent, rel=0.1) for sent in rates)


def stored(influxdb, route, function):
    """That function of each series' values, by collectd's identifier."""
    rows = influxdb.query(route, f"SELECT {function}(value) AS result FROM /^perf/ GROUP BY *")
    found = {}
    for row in rows:
        plugin = row["measurement"].removesuffix("_value")
        instance = "-" + row["instance"] if row.get("instance") else ""
        found[f"{plugin}{instance}/{row['type']}-{row['type_instance']}"] = row["result"]
    return found


@pytest.mark.parametrize("route", ROUTES)
def test_totals_and_every_series_reach_influxdb(monitor, cgroup, influxdb, route):
    daemon = monitor(conf=getattr(influxdb, route), **EVERY_KIND)
    cgroup.run("getppid", 1234)
    total = f"perf-{cgroup.series}/perf-{GETPPID}"
    daemon.wait(lambda: stored(influxdb, route, "last").get(total) == 1234, "the total")
    daemon.wait(lambda: stored(influxdb, route, "last").keys() == daemon.series.keys(), "the rest")
    assert stored(influxdb, route, "first")[total] == 0
    assert "conflict" not in influxdb.log and "Dropping" not in influxdb.log


@only_bpf
@pytest.mark.parametrize("route", ROUTES)
def test_influxdb_loses_nothing_of_4000_cgroups(monitor, cgroup, influxdb, route):
    cgroup.make_many(4000)
    conf = getattr(influxdb, route)
    daemon = monitor(events=FOUR_EVENTS, conf=conf, interval=5, write_threads=5)

    def sent():
        return sum(len(points) for key, points in daemon.series.items() if key.startswith("perf-"))

    def arrived():
        rows = influxdb.query(route, "SELECT count(value) FROM /^perf(_value)?$/")
        return sum(row["count"] for row in rows)

    daemon.wait(lambda: sent() >= 2 * 4002 * len(FOUR_EVENTS), "the zeros and one read")
    daemon.stop()
    assert influxdb.dropped_packets() == 0
    wait_for(lambda: arrived() == sent(), f"all {sent()} points")
