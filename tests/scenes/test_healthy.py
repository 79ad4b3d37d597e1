"""Servers in good health, which the plugin judges each second. None may have an incident."""

import json
import os
import time
from collections import Counter

import pytest
from support.disks import PARALLEL

SECONDS = 60 * float(os.environ.get("MINUTES", 10))


def postgresql(scene, cgroup, light):
    client = scene.start_postgres(cgroup, scene.disk().mounted)
    scene.client(f"{client}pgbench -n -N -c 4 -T 3600 {'--rate 50' * light}")


def redis(scene, cgroup, light):
    if light:
        scene.client(f"redis-cli -s {scene.idle(cgroup)} -r -1 -i 0.002 incr visits")
    else:
        scene.serve(cgroup)


def nginx(scene, cgroup, light):
    (scene.folder / "pace.lua").write_text("function delay() return 20 end" * light)
    scene.client(f"wrk -t 1 -c 16 -d 1h -s {scene.folder}/pace.lua {scene.start_nginx(cgroup)}")


def idle_io_uring(scene, cgroup, _):
    scene.fio(cgroup, scene.disk(filesystem=None), ioengine="io_uring", rate_iops=1, seconds=3600)


def disk_with_room(scene, cgroup, _):
    disk = scene.disk(PARALLEL, None)
    scene.fio(scene.make("backup"), disk, numjobs=4, seconds=3600)
    scene.fio(cgroup, disk, seconds=3600)


SERVERS = [postgresql, redis, nginx, idle_io_uring, disk_with_room]
CASTS = {each.__name__: [each] for each in SERVERS} | {"together_at_light_load": SERVERS}


@pytest.mark.parametrize("cast", CASTS)
def test_no_cause_is_an_incident(scene, cli, collectd, cast):
    servers = [scene.make(each.__name__) for each in CASTS[cast]]
    for start, cgroup in zip(CASTS[cast], servers):
        start(scene, cgroup, len(servers) > 1)
    daemon = collectd(Cgroup=scene.stage.top.pattern, interval=10)
    counts, end = Counter(), time.monotonic() + SECONDS
    while time.monotonic() < end:
        counts["answers"] += 1
        flags = "--json", "--interval", min(10, SECONDS)
        for found in cli("why", *flags, *(each.path for each in servers)).rows[0]["cgroups"]:
            counts.update(f"{found['path']} {each['cause']}" for each in found["causes"])
    daemon.stop()

    log = "--incident-log", daemon.folder / "perf-incidents.jsonl"
    [past] = cli("why", "--since", "1d", "--json", *log, *(each.path for each in servers)).rows
    print(json.dumps(counts, indent=1), json.dumps(past["incidents"]), sep="\n")
    assert not past["incidents"]
    assert {key.split()[-1] for key in counts} <= {"answers", "threads", "disk"}
