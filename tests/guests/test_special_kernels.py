"""Kernels that are locked down, or that can preempt anything."""

import re

import pytest
from guests.bed import cgroups
from guests.bed.cgroups import assert_faults
from support.scenes import Scene
from support.stage import Stage

RT, LOCKED = ("6.1-rt", ""), ("6.1", "lockdown=confidentiality")


@pytest.fixture
def guest(request, boot_arm64):
    kernel, options = request.param
    with boot_arm64(kernel, cpus=2, boot=options) as booted:
        booted.run(cgroups.V2)
        yield booted


@pytest.mark.parametrize("guest", [LOCKED], indirect=True, ids=["confidentiality"])
def test_a_lockdown_leaves_bpf_and_new_cgroups_count_from_birth(collectd, guest, job):
    daemon = collectd(events=["page-faults", "instructions:u"], Cgroup=job.pattern)
    with daemon.paused():
        born = job.make("born")
        born.run("touch 1000")
    daemon.settle()
    assert daemon.health("bpf") == 1
    assert daemon.complaints == []
    assert_faults(daemon.total(born, "page-faults"), 1000)


@pytest.mark.parametrize("guest", [LOCKED], indirect=True, ids=["confidentiality"])
def test_why_answers_from_what_a_lockdown_leaves_and_says_what_is_missing(guest):
    with Stage(guest, cgroups.Cgroup(guest), "/tmp") as stage:
        guest.write(f"{cgroups.MOUNT}/cgroup.subtree_control", "+cpu")
        victim, hog = stage.make("victim"), stage.make("hog", weight=300)
        stage.go(stage.add(victim) + stage.add(hog))
        text = Scene(stage, "/tmp").why(victim)
    assert re.match(rf"{victim.path} lost .* to a neighbour on its CPUs\n", text)
    assert f"    behind {hog.path} (workload, pid " in text
    missing = " ".join(re.findall("Not measured: (.*)", text))
    assert "disk neighbours" in missing and "interrupts" in missing


@pytest.mark.parametrize("guest", [RT], indirect=True, ids=["PREEMPT_RT"])
def test_flushes_that_interrupt_moves_spoil_nothing(collectd, guest, job):
    assert "PREEMPT_RT" in guest.run("uname -v")
    children = [job.make(number) for number in range(4)]
    daemon = collectd(
        events=["minor-faults"], Cgroup=job.pattern, interval=0.002, prefix=["taskset", "1"]
    )
    job.run(f"repeat 500 visit {job.mount}{job.path} 4 touch 1", cpu=1)
    daemon.settle()
    for child in children:
        assert_faults(daemon.total(child, "minor-faults"), 500)
    assert {point.value for point in daemon.points("perf_health/gauge-read_errors")} == {0}
