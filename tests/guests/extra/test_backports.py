"""The newest kernel that Debian has, as it comes and with PREEMPT_RT."""

import pytest
from guests import test_waiting as waiting
from guests import test_waiting_on_two_cpus as two_cpus
from live import test_incidents as incidents
from live import test_waiting as live

CPUS = 2

guest, stage, version = waiting.guest, waiting.stage, two_cpus.version


@pytest.fixture(scope="module", params=["backports", "backports-rt"])
def kernel(request):
    return request.param


test_incident = incidents.test_an_incident_shows_its_cause_and_its_culprits
test_totals, test_moves = waiting.test_totals, two_cpus.test_moves
test_sleep = two_cpus.test_sleep
test_quota = waiting.test_many_tasks_under_an_ancestors_quota
test_regrouping = live.test_a_task_that_is_moved_under_one_quota_stays_throttled


def test_thousands_of_new_tasks_leave_the_kernel_well(collectd, guest, stage, kernel):
    """Each is added to the hook's table under a run queue's lock, with the default set."""
    assert ("PREEMPT_RT" in guest.run("uname -v")) == kernel.endswith("-rt")
    leaf = stage.make("forks")
    pids = stage.add(leaf, "spawn 1000 nap 1", count=2, cpu="any")
    daemon = collectd(Engine="bpf", Cgroup=stage.top.pattern, interval=0.05)
    stage.go()
    stage.wait_until_halted(pids)
    daemon.settle()
    assert daemon.total(leaf, "context-switches") >= 2000
    assert daemon.complaints == []
    assert "BUG" not in guest.run("dmesg")
