"""Who waited behind whom: at every level, in crowds, and under each option."""

import pytest

from support.hosts import Host
from support.incidents import busy, two_hogs
from support.stage import FOREVER
from support.waiting import PARTS, Watch, assert_near

SIDES = ["wait-self", "wait-others", "wait-caused"]


@pytest.fixture
def host(tmp_path, mount, stage):
    return Host(tmp_path / "host", mount, stage.top)


def make_pods(host, stage, pods):
    """Pods of two busy containers, in two namespaces and two to a workload. Gives the names of
    the series at each level."""
    levels = {kind: set() for kind in ["k8s", "pod", "workload", "namespace"]}
    for number in range(pods):
        space, workload = f"n{number // 2 % 2}", f"w{number // 2}"
        pod = f"{workload}-{number % 2}"
        for container in host.pod(space, pod, "a", "b")[:2]:
            stage.add(container)
        levels["k8s"] |= {f"k8s__{space}__{pod}__{name}" for name in "ab"}
        levels["pod"].add(f"pod__{space}__{pod}")
        levels["workload"].add(f"workload__{space}__{workload}")
        levels["namespace"].add(f"namespace__{space}")
    return levels


@pytest.mark.parametrize("pods", [6, 52], ids=["few", "too-many-pairs"])
def test_the_sides_are_right_for_pods_and_their_sums(collectd, stage, host, pods):
    """While one of a series' N busy tasks runs, the other N - 1 wait behind it."""
    levels = make_pods(host, stage, pods)
    with Watch(collectd, stage, HostRoot=host.root, interval=0.5) as watch:
        stage.play(1 + pods / 40)
    watch.assert_totals(stage.top)
    for kind, names in levels.items():
        watch.assert_sides_balance(names)
        for name in names:
            watch.assert_parts(name)
        own = sum(watch.growth(name, "wait-self") for name in names)
        if kind == "k8s":
            assert own < 0.001 * watch.growth(stage.top, "wait-time")
            continue
        truth = 0
        for name in names:
            inside = name.partition("__")[2]
            tasks = sum(each[5:].startswith((f"{inside}_", f"{inside}-")) for each in levels["k8s"])
            truth += (tasks - 1) * watch.growth(name, "run-time")
        assert_near(f"wait-self of each {kind}", own, truth, 0.1)
    assert max(map(len, watch.culprits_by_read().values()), default=0) <= 3


def test_containers_of_one_pod_are_each_others_culprits(collectd, stage, host):
    make_pods(host, stage, 1)
    with Watch(collectd, stage, HostRoot=host.root) as watch:
        stage.play(0.4)
    one, other = "k8s__n0__w0-0__a", "k8s__n0__w0-0__b"
    assert watch.culprits(one).keys() - {"root"} == {other}
    assert watch.culprits(other).keys() - {"root"} == {one}
    assert not watch.culprits("pod__n0__w0-0").keys() - {"root"}


@pytest.mark.parametrize("size", [100, 600], ids=["pairs", "entries"])
def test_a_crowd_loses_no_time_and_the_hog_is_still_named(collectd, stage, size):
    crowd, hog = stage.make("crowd"), busy(stage, "hog")
    members = crowd.make_many(size)
    stage.add_each(members, f"{FOREVER} burn {40000 // size} sleep 10")
    with Watch(collectd, stage, interval=1, MaxCgroups=1000, Culprits=2) as watch:
        stage.play(1.5)
    watch.assert_totals(crowd)
    watch.assert_sides_balance([*members, hog])
    watch.assert_sides_balance([crowd, hog])
    for event in ["run-time", "wait-time", "waits"]:
        assert sum(watch.growth(each, event) for each in members) == watch.growth(crowd, event)
    assert max(map(len, watch.culprits_by_read().values())) == 2
    first = [name for names in watch.culprits_by_read().values() for name in names]
    assert set(first) <= {hog.series, crowd.series, stage.top.series, "root"}
    assert watch.culprits(hog).keys() - {"root"} == {crowd.series}
    assert sum(hog.series in watch.culprits(each) for each in members) > 0.9 * size


@pytest.mark.parametrize("most", [0, 1])
def test_culprits_bounds_the_series_and_not_the_totals(collectd, stage, most):
    incident = two_hogs(stage)
    with Watch(collectd, stage, Culprits=most, interval=0.3) as watch:
        stage.play(0.5)
    watch.assert_totals(incident.victim)
    assert max(map(len, watch.culprits_by_read().values()), default=0) == most
    assert (incident.culprits[0].series in watch.culprits(incident.victim)) == bool(most)


def test_each_cpu_has_its_own_waits(collectd, stage):
    crowded = stage.make("crowded")
    stage.add(crowded, count=3)
    with Watch(collectd, stage, PerCPU=True) as watch:
        stage.play(0.3)
    watch.assert_totals(crowded)
    for event in ["run-time", "wait-time", "waits", *PARTS]:
        points = watch.daemon.points(f"perf_cpu-{crowded.series}/perf-{event}__cpu{stage.cpu}")
        assert points[-1].value == watch.growth(crowded, event)


def test_waits_on_cpus_that_are_left_out_are_not_counted(collectd, stage):
    here, there, both = stage.make("here"), stage.make("there"), stage.make("both")
    stage.add(here, count=2)
    stage.add(there, count=2, cpu=stage.other_cpu)
    roamer = stage.add(both, f"spin 150 pin {stage.cpu} spin 10 halt", cpu=stage.other_cpu)
    with Watch(collectd, stage, CPUs=str(stage.cpu)) as watch:
        stage.go()
        stage.wait_until_halted(roamer)
    watch.assert_totals(here)
    assert [watch.growth(there, event) for event in ["run-time", "wait-time", *SIDES]] == [0] * 5
    assert watch.growth(both, "run-time") == pytest.approx(10e6, rel=0.2)
    assert watch.growth(both, "wait-time") < 0.5 * watch.kernel(both, "wait")


def test_a_cgroup_has_its_waits_from_its_birth_to_its_removal(collectd, stage):
    hog = busy(stage, "hog")
    with Watch(collectd, stage, interval=0.5, MinAge=0) as watch:
        brief = stage.make("brief")
        pids = stage.add(brief, "spin 100 halt")
        before = stage.accounts(brief)
        stage.go()
        stage.wait_until_halted(pids)
        stage.halt()
        after = stage.accounts(brief)
        stage.remove(watch.daemon.watch(brief))
    # Joining and dying are in the cgroup's life too.
    assert after.wait - before.wait <= watch.growth(brief, "wait-time") <= after.wait + 50e6
    assert watch.growth(brief, "wait-caused") > 90e6
    assert brief.series in watch.culprits(hog)
    watch.assert_sides_balance([brief, hog])


def test_a_daemon_in_its_own_pid_namespace_has_all_waits(collectd, stage):
    incident = two_hogs(stage)
    prefix = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    watch = Watch(collectd, stage, prefix=prefix)
    stage.play(0.5)
    watch.finish()
    watch.daemon.process.kill()
    watch.daemon.process.wait()
    watch.assert_totals(incident.victim)
    assert incident.culprits[0].series in watch.culprits(incident.victim)
