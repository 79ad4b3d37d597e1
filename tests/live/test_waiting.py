"""Running and waiting against the kernel's own accounts. The guests run these tests too."""

import pytest

from support.incidents import busy
from support.stage import FOREVER, SPIN
from support.waiting import LENGTHS, Watch, assert_near


def test_totals_are_the_kernels_for_each_kind_of_task(collectd, stage):
    leaves = spinning, sleepy, brief = [stage.make(name) for name in ["spin", "sleepy", "brief"]]
    stage.add(spinning, count=2)
    stage.add(sleepy, f"{FOREVER} burn 100 doze 500", count=2)
    spawner = stage.add(brief, "spawn 60 burn 500 nap 1")
    with Watch(collectd, stage) as watch:
        stage.go()
        stage.shell.run("sleep 0.5")
        stage.wait_until_halted(spawner)
    for cgroup in [*leaves, stage.top]:
        watch.assert_totals(cgroup)
    watch.assert_sides_balance(leaves)


def test_a_wait_before_a_migration_is_blamed_where_it_was(collectd, stage):
    """The victim is moved to and fro between two hogs, nearly always while it waits.

    The simulator has the exact shares.
    """
    victim, mover = stage.make("victim", weight=5), stage.make("mover", weight=10000)
    hogs = {cpu: stage.make(f"hog{cpu}") for cpu in [stage.cpu, stage.other_cpu]}
    for cpu, hog in hogs.items():
        stage.add(hog, cpu=cpu)
    (pid,) = stage.add(victim)
    moves = f"shove {pid} {stage.cpu} sleep 90 shove {pid} {stage.other_cpu} sleep 30"
    stage.add(mover, f"{FOREVER} {moves}")
    with Watch(collectd, stage, interval=0.5, Culprits=5) as watch:
        stage.play(1.5)
    watch.assert_totals(victim)
    assert {hog.series for hog in hogs.values()} <= watch.culprits(victim).keys()
    watch.assert_sides_balance([victim, mover, *hogs.values()])


def test_tasks_that_move_themselves(collectd, stage):
    roaming = stage.make("roaming")
    stage.add(roaming, f"{FOREVER} pin {stage.other_cpu} burn 500 pin {stage.cpu} burn 500", 3)
    with Watch(collectd, stage) as watch:
        stage.play(0.5)
    watch.assert_totals(roaming)


def test_sleep_is_no_wait_also_for_a_task_that_is_moved_as_it_falls_asleep(collectd, stage):
    """From Linux 6.12 a task that has had more than its share stays queued for a while."""
    queue, mover = stage.make("queue"), stage.make("mover", weight=10000)
    stage.add(queue.make("hog"))
    napper = queue.make("napper")
    (pid,) = stage.add(napper, f"{FOREVER} loop 300000 sleep 150")
    moves = f"shove {pid} {stage.other_cpu} shove {pid} {stage.cpu} sleep 3"
    stage.add(mover, f"{FOREVER} {moves}", cpu=stage.other_cpu)
    with Watch(collectd, stage, [queue], interval=0.1) as watch:
        stage.play(1.5)
    ours, kernels = watch.growth(queue, "wait-time"), watch.kernel(queue, "wait")
    print(f"figure: waited {ours}, and {kernels} by schedstat")
    assert ours <= kernels
    assert watch.growth(napper, "waits-over-100ms") == 0


@pytest.mark.parametrize("tasks, depth", [(1, 0), (8, 2)])
def test_throttled_time_is_what_cpu_stat_implies(collectd, stage, tasks, depth):
    leaf = limited = stage.make("limited", quota=(30, 100))
    for level in range(depth):
        leaf = stage.make(f"level{level}", leaf)
    stage.add(leaf, count=tasks)
    with Watch(collectd, stage) as watch:
        stage.play(1.2)
    watch.assert_totals(leaf)
    throttled, truth = watch.growth(leaf, "wait-throttled"), watch.kernel(limited, "throttled")
    assert truth > 0
    assert_near("throttled", throttled, tasks * truth, 0.05)
    assert watch.growth(limited, "wait-throttled") == throttled


def test_a_task_that_is_moved_under_one_quota_stays_throttled(collectd, stage):
    limited = stage.make("limited", quota=(5, 100))
    homes = [stage.make(name, limited) for name in "ab"]
    busy(stage, "bystander", weight=1)
    (pid,) = stage.add(homes[0])
    procs = [f"{stage.v1 or home.mount}{home.path}/cgroup.procs" for home in homes]
    with Watch(collectd, stage, [limited], interval=0.5) as watch:
        stage.go()
        stage.shell.run("".join(f"sleep 0.13; echo {pid} >{each}\n" for each in procs[::-1] * 5))
    waited = watch.growth(limited, "wait-time")
    assert_near(
        "throttled",
        watch.growth(limited, "wait-throttled"),
        watch.kernel(limited, "throttled"),
        0.05,
    )
    assert watch.growth(limited, "wait-others") < 0.05 * waited


def test_a_throttling_counts_only_from_when_a_task_wakes(collectd, stage):
    """The sleeper outweighs its sibling and all else, so it waits for little but the quota."""
    limited = stage.make("limited", quota=(10, 200))
    spinner = busy(stage, "spinner", parent=limited, weight=1)
    sleeper = stage.make("sleeper", limited, weight=10000)
    sleeping = stage.add(sleeper, f"{FOREVER} sleep 310")
    with Watch(collectd, stage) as watch:
        stage.go()
        stage.shell.run("sleep 1.7")
        # If it halted last, cpu.stat could have a period that the spinner had no part in.
        stage.halt(sleeping)
    watch.assert_totals(sleeper)
    truth = watch.kernel(limited, "throttled")
    assert_near("spinner", watch.growth(spinner, "wait-throttled"), truth, 0.05)
    assert watch.growth(sleeper, "wait-throttled") < 0.6 * truth
    assert watch.growth(sleeper, "wait-idle") < 0.05 * truth


def test_a_throttling_that_was_slept_through_is_no_wait(collectd, stage):
    limited = stage.make("limited", quota=(40, 100))
    spinner, sleeper = stage.make("spinner", limited), stage.make("sleeper", limited)
    first = stage.add(spinner, "spin 130 halt")
    second = stage.add(sleeper, "repeat 5 burn 1500 sleep 1 halt", count=2)
    with Watch(collectd, stage) as watch:
        stage.go(first)
        stage.wait_until_halted(first)
        stage.shell.run("sleep 0.25")
        stage.go(second)
        stage.wait_until_halted(second)
    watch.assert_totals(sleeper)
    assert watch.growth(spinner, "wait-throttled") > 0
    assert watch.growth(sleeper, "wait-throttled") == 0


def test_a_starving_task_shows_meanwhile_and_has_one_long_wait(collectd, stage):
    victim, hog = stage.make("victim"), stage.make("hog")
    stage.add(victim)
    burst = stage.add(hog, "sleep 50 spin 800 halt", realtime=True)
    elsewhere, ahead = ["taskset", f"{1 << stage.other_cpu:x}"], ["chrt", "--fifo", "50"]
    unstarved = ahead if stage.other_cpu == stage.cpu else elsewhere
    with Watch(collectd, stage, interval=0.1, prefix=unstarved) as watch:
        stage.go()
        stage.wait_until_halted(burst)
    watch.assert_totals(victim)
    counts = [watch.growth(victim, name) for name in ["waits", *LENGTHS]]
    assert counts == sorted(counts, reverse=True)
    assert 1 <= counts[-1] <= 3  # the kernel interrupts a real-time task once a second
    assert watch.culprits(victim)[hog.series] == pytest.approx(800e6, rel=0.1)
    values = [point.value for point in watch.daemon.counts(victim, "wait-time")]
    steps = [after - before for before, after in zip(values, values[1:])]
    assert sum(step > 0 for step in steps) >= 5
    assert max(steps) < 0.6 * sum(steps)


@pytest.mark.parametrize("microseconds, longer", [(400, 1), (3000, 2), (30000, 3)])
def test_waits_are_counted_by_their_length(collectd, stage, microseconds, longer):
    """Each burst of a real-time task is one wait for the victim. What else makes the victim wait
    can add only as many waits of a length as fit in the rest of its waiting time."""
    victim, hog = stage.make("victim"), stage.make("hog")
    stage.add(victim)
    bursts = stage.add(hog, f"spawn 1 repeat 10 sleep 20 burn {microseconds}", realtime=True)
    with Watch(collectd, stage) as watch:
        stage.go()
        stage.wait_until_halted(bursts)
    rest = watch.kernel(victim, "wait") - 10 * microseconds * 1000
    for index, name in enumerate(LENGTHS):
        count, length = watch.growth(victim, name), 10 ** (5 + index)
        if index < longer:
            assert min(10, 10 - rest // 20e6) <= count <= 10 + rest // length
        else:
            assert count <= rest // (length - microseconds * 1000)


def test_a_wait_that_is_longer_than_the_ring_of_runs_is_shared_fairly(collectd, stage):
    """Two cgroups take turns thousands of times a second, and the victim seldom has a turn."""
    victim = busy(stage, "victim", weight=1)
    big, small = stage.make("big"), stage.make("small", weight=1000)
    stage.add(big)
    stage.add(small, f"{FOREVER} burn 50 doze 80")
    with Watch(collectd, stage, interval=0.5) as watch:
        stage.play(2)
    watch.assert_totals(victim)
    assert watch.growth(small, "waits") > 64 * watch.growth(victim, "waits")  # two runs each
    culprits = watch.culprits(victim)
    ran = [watch.kernel(each, "usage") for each in [small, big]]
    blamed = [culprits[each.series] for each in [small, big]]
    print(f"figure: share of blame {blamed[0] / sum(blamed):.3f}, of CPU {ran[0] / sum(ran):.3f}")
    assert blamed[0] / sum(blamed) == pytest.approx(ran[0] / sum(ran), abs=0.12)


def test_what_came_before_the_start_is_not_counted(collectd, stage):
    """One task has been waiting since before the daemon's start, and one running."""
    victim, hog = stage.make("victim", weight=1), stage.make("hog", weight=10000)
    stage.add(victim, SPIN)
    stage.add(hog, SPIN)
    stage.go()
    stage.shell.run("sleep 1")
    with Watch(collectd, stage, cgroups=[victim, hog]) as watch:
        stage.shell.run("sleep 0.7")
    reads = watch.daemon.points("perf_health/gauge-up")
    most = (reads[-1].time - reads[0].time + 0.01) * 1e9
    assert 0.6e9 < watch.growth(victim, "wait-time") < most
    assert 0.1e9 < watch.growth(hog, "run-time") < most
    watch.assert_parts(victim)
