"""The first cause and the names that `why` gives for each kind of trouble.

scripts/scenes runs the same tests with real programs.
"""

import json
import re
import time

import pytest

from live.test_why import only, watching
from support.disks import PARALLEL
from support.examples import skip_under_sanitizer
from support.scenes import MEBIBYTE, Scene
from support.stage import SPIN


@pytest.fixture
def scene(request, stage, tmp_path):
    if not re.search("sidecar|io_limit|psync|fuse|frozen|commands", request.node.name):
        skip_under_sanitizer("other scenes run the same code")
    with Scene(stage, tmp_path) as made:
        yield made


def first(causes, kind):
    assert causes and causes[0]["cause"] == kind, causes
    return causes[0]


def named(cause):
    """The first culprit's path and process."""
    culprit = cause["culprits"][0]
    return culprit["path"], culprit["processes"][0]["name"]


def limit(cause):
    return tuple(cause["limit"][key] for key in ("path", "value", "unit"))


def test_a_server_beside_an_encoder(scene):
    cache, video = scene.make("cache"), scene.make("video", weight=300)
    scene.serve(cache)
    pid = scene.encode(video)
    cause = first(scene.causes(cache), "neighbour")
    assert cause["culprits"][0]["processes"][0] == {"name": scene.encoder, "pid": pid}
    assert cause["culprits"][0]["path"] == video.path


def test_many_threads_under_a_quota(scene):
    app = scene.make("app", quota=(30, 100))
    scene.compute_in_threads(app)
    cause = first(scene.causes(app), "quota")
    assert limit(cause) == (app.path, 0.3, "cpus") and not cause["culprits"]


def test_a_sidecar_burns_the_pods_quota(scene):
    pod = scene.make("pod", quota=(20, 100))
    app, sidecar = scene.make("app", pod), scene.make("sidecar", pod, weight=300)
    scene.serve(app)
    scene.encode(sidecar)
    cause = first(scene.causes(app), "quota")
    assert limit(cause) == (pod.path, 0.2, "cpus")
    assert named(cause) == (sidecar.path, scene.encoder)


def test_one_process_among_many_and_then_in_the_servers_own_cgroup(scene):
    cache, cron = scene.make("cache"), scene.make("cron.service", weight=300)
    scene.serve(cache)
    scene.start(cron, "bash -c 'for _ in {1..39}; do sleep 600 & done; wait'")
    scene.start(cron, "bash -c 'exec xz -T1 </dev/zero >/dev/null'")
    assert named(first(scene.causes(cache), "neighbour")) == (cron.path, "xz")

    scene.kill(cron)
    scene.start(cache, "nice -n -5 bash -c 'exec xz -T1 </dev/zero >/dev/null'")
    assert named(first(scene.causes(cache), "threads")) == (cache.path, "xz")


@pytest.mark.parametrize("at_the_top", [False, True])
def test_twenty_small_jobs_count_as_their_parent(scene, cgroup, at_the_top):
    cache, ci = scene.make("cache"), scene.make("ci", weight=300)
    scene.serve(cache)
    for number in range(20):
        if at_the_top:
            job = type(cgroup).private(cgroup.mount)
            scene.undo.callback(job.remove)
        else:
            job = scene.make(f"job{number}", ci)
        joins = f"join {scene.stage.v1}{ci.path}" if scene.stage.v1 else ""
        pid = scene.start(ci, f"{scene.program('cc')} {joins} {SPIN}")
        job.adopt(pid)
    if at_the_top and not scene.stage.v1:
        scene.shell.run(f"echo 1 >{scene.home(cgroup)}/cpu.weight")
    cause = scene.causes(cache)[0]
    assert named(cause) == ("/" if at_the_top else ci.path, "cc")
    assert cause["culprits"][0]["name"] == ("many small cgroups" if at_the_top else ci.path)
    assert at_the_top or cause["cause"] == "neighbour"


def test_a_job_that_is_made_and_removed_during_the_watch(scene):
    cache = scene.make("cache")
    scene.serve(cache)
    with watching("--json", cache.path) as lines:
        job = scene.make("job", weight=900)
        scene.encode(job)
        time.sleep(scene.seconds)
        scene.kill(job)
        scene.stage.remove(job)
    cause = first(json.loads(*lines)["cgroups"][0]["causes"], "neighbour")
    assert named(cause) == (job.path, scene.encoder)


def test_a_throttled_service_comes_before_jobs_that_yield(scene):
    jobs, service = scene.make("jobs"), scene.make("service", quota=(20, 100))
    scene.set_idle(jobs)
    scene.serve(service)
    for number in range(2):
        scene.idle(scene.make(f"server{number}"))
    for number in range(6):
        job = scene.make(f"job{number}", jobs)
        scene.set_idle(job)
        scene.encode(job)
    text = scene.why()
    assert re.match(rf"{service.path} lost .* to its CPU quota of 0.2 CPUs\n", text)
    assert re.search(rf"\n6 cgroups in {jobs.path} lost .* set to yield \(cpu.idle\)\n", text)
    assert not re.search(rf"(?m)^{scene.stage.top.path}/(server|jobs)", text)


@pytest.mark.parametrize("direct", [1, 0], ids=["direct", "buffered"])
def test_commits_beside_a_flood_of_writes(scene, direct):
    database, backup, disk = scene.make("database"), scene.make("backup"), scene.disk()
    scene.commit(database, disk)
    scene.limit_memory(backup, 64 * MEBIBYTE)  # or its writes would only fill the page cache
    scene.flood_disk(backup, disk, direct)
    cause = first(scene.causes(database, seconds=2 * scene.seconds), "disk_neighbour")
    assert named(cause) == (backup.path, "fio") and cause["device"] == disk.name


def test_commits_under_an_io_limit(scene):
    database, disk = scene.make("database"), scene.disk()
    scene.limit_io(database, disk, iops=40)
    scene.commit(database, disk)
    cause = first(scene.causes(database, seconds=2 * scene.seconds), "disk_limit")
    assert limit(cause) == (database.path, 40, "iops") and cause["device"] == disk.name


def test_a_flood_is_not_blamed_for_what_an_io_limit_would_take_anyway(scene):
    """Its reads wait behind the flood for over a quarter of the time, and still fill the limit."""
    reader, disk = scene.make("reader"), scene.disk(filesystem=None)
    scene.limit_io(reader, disk, iops=20)
    scene.fio(scene.make("backup"), disk, ioengine="libaio", iodepth=8)
    scene.fio(reader, disk)
    causes = scene.causes(reader, seconds=3 * scene.seconds)
    first(causes, "disk_limit")
    assert "disk_neighbour" not in [each["cause"] for each in causes]


@pytest.mark.parametrize("engine", ["psync", "mmap"])
def test_a_memory_limit_thrashes_the_page_cache(scene, engine):
    reader = scene.make("reader")
    scene.thrash(reader, scene.disk(), engine)
    causes = scene.causes(reader)
    assert limit(first(causes, "memory_limit")) == (reader.path, 64 * MEBIBYTE, "bytes")
    assert "threads" not in [each["cause"] for each in causes]


def test_a_neighbours_packets_are_received_on_its_cpu(scene):
    web = scene.make("web")
    scene.serve_pages(web)
    scene.flood_packets(scene.make("sender"))
    assert not first(scene.causes(web), "interrupts")["culprits"]


@pytest.mark.parametrize("what", ["fuse", "fsfreeze"])
def test_a_file_system_does_not_answer(scene, what):
    app, disk = scene.make("app"), scene.disk()
    if what == "fuse":
        with disk.hung():
            scene.start(app, f"dd if={disk.folder}/file of=/dev/null")
            cause = first(scene.causes(app), "kernel")
    else:
        scene.shell.run(f"fsfreeze --freeze {disk.mounted}")
        scene.before_end.callback(scene.shell.run, f"fsfreeze --unfreeze {disk.mounted}")
        scene.start(app, f"touch {disk.mounted}/new")
        cause = first(scene.causes(app), "kernel")
    assert re.search("request_wait_answer" if what == "fuse" else "rwsem|_write", cause["function"])
    assert cause["seconds"] == pytest.approx(scene.seconds, rel=0.2)


@pytest.mark.parametrize("version", [2, 1])
def test_a_frozen_container(scene, version):
    app = scene.make("app")
    folder, is_v1 = scene.controller(app, "freezer")
    if version == 1 and not is_v1:
        pytest.skip("the freezer of cgroup v1 is not mounted")
    scene.serve(app)
    v1 = f"{folder}/freezer.state", "FROZEN", "THAWED"
    with scene.frozen(*(v1 if version == 1 else (f"{scene.home(app)}/cgroup.freeze", 1, 0))):
        answer = scene.answer(seconds=0.3)
    [found] = [each for each in answer["cgroups"] if each["path"] == app.path]
    assert first(found["causes"], "frozen")["seconds"] == pytest.approx(answer["seconds"], rel=0.2)


def test_an_applications_lock_gets_no_verdict(scene):
    database = scene.make("database")
    scene.wait_for_lock(database)
    text = scene.why(database)
    assert "\n  nothing stands out\n" in text and "an application's lock looks like idling" in text


def test_a_call_to_a_throttled_container_points_elsewhere(scene):
    caller, callee = scene.make("caller"), scene.make("callee", quota=(10, 100))
    scene.call(caller, callee)
    answer = scene.answer(caller)
    assert not answer["cgroups"][0]["causes"]
    [other] = [each for each in answer["elsewhere"] if each["path"] == callee.path]
    first(other["causes"], "quota")


def test_a_quota_and_a_disk_flood_are_both_told(scene):
    app, backup, disk = scene.make("app", quota=(50, 100)), scene.make("backup"), scene.disk()
    scene.encode(app)
    scene.fio(app, disk, size="1m", filename=disk.path)
    scene.flood_disk(backup, disk)
    causes = scene.causes(app)
    assert {each["cause"] for each in causes[:2]} == {"disk_neighbour", "quota"}
    assert causes[0]["seconds"] >= causes[1]["seconds"]


def test_a_neighbour_and_a_memory_limit_are_both_told(scene):
    app = scene.make("app")
    scene.thrash(app, scene.disk())
    scene.encode(app)
    scene.encode(scene.make("video", weight=900))
    causes = scene.causes(app)
    assert {each["cause"] for each in causes} == {"neighbour", "memory_limit"}
    assert causes[0]["seconds"] >= causes[1]["seconds"]


def test_a_busy_neighbour_on_a_disk_with_room_and_an_idle_ring_are_no_trouble(scene):
    database, ring, disk = scene.make("database"), scene.make("ring"), scene.disk(PARALLEL, None)
    scene.fio(scene.make("backup"), disk, numjobs=4)
    scene.fio(database, disk)
    scene.fio(ring, disk, ioengine="io_uring", rate_iops=2)
    busy, idle = (each["causes"] for each in scene.answer(database, ring)["cgroups"])
    assert [each["cause"] for each in busy] == ["disk"] and not idle


def test_a_starved_thread_is_seen_from_another_pid_namespace(cli, scene):
    victim, hog = scene.make("victim", weight=1), scene.make("hog", weight=10000)
    scene.stage.go(scene.stage.add(hog, count=20) + scene.stage.add(victim))
    flags = "why", "-I", scene.seconds, "--json", *only(scene.stage.top), victim.path
    for prefix in [], ["unshare", "--pid", "--fork"]:
        [answer] = cli(*flags, prefix=prefix).rows
        [cause] = answer["cgroups"][0]["causes"]
        assert cause["seconds"] == pytest.approx(answer["seconds"], rel=0.05)
        assert (cause["cause"], cause["culprits"][0]["path"]) == ("low_weight", hog.path)


def test_the_direct_engine_answers_from_what_it_has(scene):
    app = scene.make("app")
    scene.serve(app)
    with scene.frozen(f"{scene.home(app)}/cgroup.freeze", 1, 0):
        text = scene.why(app, flags="--engine direct", seconds=0.2)
    assert re.match(rf"{app.path} lost .* to being frozen\n", text)
    assert re.search("Not measured: waiting.*\nNot measured: stalls.* and disk neighbours", text)


def test_a_commands_report_ends_with_where_the_time_went(cli, scene):
    hog = scene.make("hog")
    scene.encode(hog)
    command = "taskset", "-c", scene.stage.cpu, scene.program("job"), "spin", 10
    report = cli("stat", "-e", "page-faults", "--", *command).stderr.split("seconds sys\n")[1]
    assert re.match(r"\nThe command lost .* to a neighbour on its CPUs\n", report)
    assert f"    behind {hog.path} ({scene.encoder}, pid " in report
