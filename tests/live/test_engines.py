"""The choice of engine."""

from pathlib import Path

import pytest

from live import GETPPID


@pytest.fixture(params=["no BTF", "no capability"])
def without_bpf(request, mount):
    """The daemon's prefix for a system where no BPF program loads."""
    if request.param == "no BTF":
        mount("-t", "tmpfs", "none", "/sys/kernel/btf")
        return []
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("at this perf_event_paranoid, the capability that perf needs allows BPF too")
    return ["setpriv", "--bounding-set=-bpf,-sys_admin", "--inh-caps=-all"]


def test_bpf_is_the_default(collectd, cgroup):
    assert collectd(Cgroup=cgroup.pattern).health("bpf") == 1


@pytest.mark.parametrize("engine", ["auto"])
def test_auto_falls_back_and_says_why(monitor, cgroup, without_bpf):
    daemon = monitor(prefix=without_bpf)
    cgroup.run("getppid", 11)
    daemon.settle()
    assert (daemon.health("up"), daemon.health("bpf")) == (1, 0)
    assert daemon.total(cgroup, GETPPID) == 11
    cause = "CAP_BPF" if without_bpf else "BTF"
    assert len([line for line in daemon.log.splitlines() if cause in line]) == 1
    assert "direct" in daemon.log


@pytest.mark.parametrize("engine", ["bpf"])
def test_an_engine_that_was_asked_for_is_not_replaced(monitor, without_bpf):
    daemon = monitor(prefix=without_bpf)
    daemon.settle()
    assert daemon.health("up") == 0
    assert daemon.cgroups() == set()
    assert daemon.counters() == []
    assert ("CAP_BPF" if without_bpf else "BTF") in daemon.complaints[0]
