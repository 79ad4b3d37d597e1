"""Debian 11's Linux 5.10, which is too old for the bpf engine."""

import pytest
from guests.bed.cgroups import assert_faults
from guests.bed.pmu import LENGTH, LOOP

CPUS = 2


@pytest.fixture(scope="module")
def kernel():
    return "5.10"


def test_it_falls_back_to_direct_says_why_and_counts(collectd, guest, job):
    print(guest.run("uname -rv"))
    daemon = collectd(events=["page-faults", "instructions:u"], Cgroup=job.pattern)
    child = job.make("child")
    daemon.watch(child)
    child.run(f"touch 1000 {LOOP}", cpu=1)
    daemon.settle()
    for cgroup in job, child:
        assert_faults(daemon.total(cgroup, "page-faults"), 1000)
        assert LENGTH <= daemon.total(cgroup, "instructions_u") <= LENGTH * 1.25
    assert (daemon.health("up"), daemon.health("bpf")) == (1, 0)
    (warning,) = daemon.complaints
    assert "using the direct engine" in warning and "Linux 5.17" in warning


def test_the_default_events_count(collectd, job):
    daemon = collectd(Cgroup=job.path)
    job.run("touch 1000")
    daemon.settle()
    assert_faults(daemon.total(job, "page-faults"), 1000)
    (warning,) = daemon.complaints
    assert "using the direct engine" in warning
