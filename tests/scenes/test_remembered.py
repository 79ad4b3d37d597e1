"""The scenes whose cause is an incident, answered from the daemon's log and not by watching."""

import time

import pytest
from live import test_scenes
from live.test_scenes import first, limit, named
from support.scenes import Scene
from support.stage import live_stage

SECONDS = 4

globals().update(
    (name, vars(test_scenes)[name])
    for name in (
        "test_a_server_beside_an_encoder",
        "test_many_threads_under_a_quota",
        "test_a_sidecar_burns_the_pods_quota",
        "test_twenty_small_jobs_count_as_their_parent",
        "test_commits_beside_a_flood_of_writes",
        "test_commits_under_an_io_limit",
        "test_a_memory_limit_thrashes_the_page_cache",
        "test_a_neighbours_packets_are_received_on_its_cpu",
        "test_a_file_system_does_not_answer",
        "test_a_neighbour_and_a_memory_limit_are_both_told",
    )
)


@pytest.fixture
def scene(fuse_control, cgroup, tmp_path, collectd, cli):
    def causes(victim, **_):
        """Its incidents, the worst first. Each must be in perf_incident too."""
        daemon = collectd(interval=30)
        time.sleep(SECONDS + 0.3)
        daemon.stop()
        flags = "--since", "1m", "--json", "--collectd-conf", daemon.conf
        found = cli("why", *flags, victim.path).rows[0]["incidents"]
        print(found)
        for each in found:
            [point] = daemon.points(f"perf_incident-{victim.series}/gauge-{each['cause']}")
            assert point.value * SECONDS == pytest.approx(each["seconds"], rel=0.25)
        return sorted(found, key=lambda each: -each["seconds"])

    with live_stage(cgroup, tmp_path) as stage, Scene(stage, tmp_path) as made:
        made.causes, made.seconds = causes, SECONDS
        yield made


def test_one_process_among_many(scene):
    cache, cron = scene.make("cache"), scene.make("cron.service", weight=300)
    scene.serve(cache)
    scene.start(cron, "bash -c 'for _ in {1..39}; do sleep 600 & done; wait'")
    scene.start(cron, "bash -c 'exec xz -T1 </dev/zero >/dev/null'")
    assert named(first(scene.causes(cache), "neighbour")) == (cron.path, "xz")


def test_a_throttled_service_beside_jobs_that_yield_and_an_idle_server(scene):
    jobs, service = scene.make("jobs"), scene.make("service", quota=(20, 100))
    server = scene.make("server")
    scene.set_idle(jobs)
    scene.serve(service)
    scene.idle(server)
    for number in range(6):
        job = scene.make(f"job{number}", jobs)
        scene.set_idle(job)
        scene.encode(job)
    assert limit(first(scene.causes(service), "quota")) == (service.path, 0.2, "cpus")
    first(scene.causes(job), "low_weight")
    assert not scene.causes(server)
