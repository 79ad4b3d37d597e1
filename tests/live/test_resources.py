"""What the plugin takes from the daemon and the kernel, and that it gives it back."""

import os
import re
import resource
import subprocess
from collections import Counter

import pytest

from live import CPU_COUNT, FOUR_EVENTS, only_bpf, only_direct, traced
from support import wait_for
from support.backends import free_port, http_get

# Descriptors that select() can take, which other plugins need.
FD_SETSIZE = 1024
# Counters beside those that were asked for, which tell whether a CPU was offline or idle.
HELPERS = 3 * CPU_COUNT


def cgroups_for(counters):
    return counters // (len(FOUR_EVENTS) * CPU_COUNT) + 1


@pytest.fixture
def usual_limit():
    """A prefix that gives the soft limit of a systemd service, below a large hard limit."""
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 10000:
        pytest.skip("the hard limit on open files is too low")
    return ["prlimit", "--nofile=1024:"]


@only_direct
def test_write_prometheus_serves_beside_3000_counters(monitor, cgroup, usual_limit):
    cgroup.make_many(cgroups_for(3000))
    port = free_port()
    conf = "LoadPlugin write_prometheus\n<Plugin write_prometheus>\n"
    conf += f'  Host "127.0.0.1"\n  Port "{port}"\n</Plugin>\n'
    daemon = monitor(events=FOUR_EVENTS, conf=conf, prefix=usual_limit, interval=0.5)
    daemon.settle()
    counters = daemon.counters()
    assert len(counters) >= 3000 and min(counters) >= FD_SETSIZE
    assert f'perf="{(cgroup / 0).series}",type="page-faults"' in http_get(port, "/metrics")
    sockets = [fd for fd, target in daemon.descriptors().items() if target.startswith("socket")]
    assert sockets and max(sockets) < FD_SETSIZE


def test_the_file_limit_rises_only_as_needed_and_nothing_is_inherited(monitor, cgroup, usual_limit):
    cgroup.make_many(cgroups_for(2000))
    daemon = monitor(events=FOUR_EVENTS, prefix=usual_limit, interval=0.5)
    assert daemon.health("cgroups_skipped") == 0
    soft, _ = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    assert soft <= 2 * (FD_SETSIZE + len(daemon.counters()))
    ours = [info for target, info in daemon.descriptor_details() if target.startswith("anon_inode")]
    assert ours and all(int(info["flags"], 8) & os.O_CLOEXEC for info in ours)


@only_direct
@pytest.mark.parametrize("limit", [1024, 2048])
def test_a_low_file_limit_admits_whole_cgroups_and_leaves_a_reserve(monitor, cgroup, limit):
    wanted = 2 + len(cgroup.make_many(cgroups_for(3000)))
    daemon = monitor(events=FOUR_EVENTS, prefix=["prlimit", f"--nofile={limit}"], interval=0.3)
    cgroup.run("visit", cgroup, wanted - 2, "touch", 10)
    daemon.settle()
    admitted = daemon.cgroups()
    assert 2 < len(admitted) < wanted
    assert daemon.health("cgroups_skipped") == wanted - len(admitted)
    assert all(daemon.total(name, "page-faults") >= 10 for name in admitted)
    assert daemon.total(cgroup, "page-faults") >= 10 * (wanted - 2)
    assert len([fd for fd in daemon.descriptors() if fd < FD_SETSIZE]) <= FD_SETSIZE - 100
    assert len(daemon.complaints) == 1 and "LimitNOFILE" in daemon.complaints[0]


@only_bpf
def test_descriptors_do_not_depend_on_the_number_of_cgroups(monitor, cgroup):
    daemon = monitor(events=FOUR_EVENTS)
    few = len(daemon.descriptor_details())
    cgroup.make_many(500)
    daemon.wait(lambda: daemon.health("cgroups") == 502, "the cgroups to be found")
    daemon.wait(lambda: len(daemon.descriptor_details()) <= few, "as few descriptors as before")
    assert len(daemon.counters()) <= len(FOUR_EVENTS) * CPU_COUNT + HELPERS


def test_steady_state_opens_nothing_and_reads_each_group_once(monitor, cgroup, engine, tmp_path):
    cgroup.make_many(200)
    daemon = monitor(events=[["page-faults", "context-switches"]], interval=0.5)
    trace = tmp_path / "trace"
    before = len(daemon.counts(cgroup, "page-faults"))
    with traced(daemon, trace, "--decode-fds", "--trace=perf_event_open,openat,getdents64,read"):
        daemon.settle()
    daemon.settle()
    intervals = len(daemon.counts(cgroup, "page-faults")) - before
    calls = trace.read_text()
    assert "perf_event_open(" not in calls and cgroup.series not in calls
    reads = Counter(re.findall(r"read\((\d+)<anon_inode:\[perf_event\]>", calls))
    groups = 202 * CPU_COUNT if engine == "direct" else 0
    assert groups <= len(reads) <= groups + HELPERS
    assert all(count <= intervals for count in reads.values())


def exists(kind, number):
    show = ["/usr/sbin/bpftool", kind, "show", "id", number]
    return subprocess.run(show, capture_output=True).returncode == 0


def test_a_killed_daemon_leaves_nothing_in_the_kernel(monitor, cgroup, engine):
    children = cgroup.make_many(20)
    daemon = monitor()
    objects = {
        (kind, info[f"{kind}_id"])
        for _, info in daemon.descriptor_details()
        for kind in ("prog", "map", "link")
        if f"{kind}_id" in info
    }
    assert bool(objects) == (engine == "bpf")
    assert all(exists(*each) for each in objects)
    daemon.process.kill()
    daemon.process.wait()
    wait_for(lambda: not any(exists(*each) for each in objects), "the BPF objects to go")
    # An open counter would keep its cgroup from being freed.
    for child in children:
        child.remove()
    wait_for(lambda: cgroup.dying() == 0, "the cgroups to be freed")
