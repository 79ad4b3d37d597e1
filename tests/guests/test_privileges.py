"""collectd without root, at each perf_event_paranoid level. Debian adds 3, its default."""

import re

import pytest
from guests.bed.cgroups import assert_faults

# The level, the capabilities, and what direct and bpf each lack then.
CASES = [
    (3, "", "SYS_ADMIN", "SYS_ADMIN"),
    (3, "perfmon", "SYS_ADMIN", "SYS_ADMIN"),
    (3, "perfmon bpf", "SYS_ADMIN", "SYS_ADMIN"),
    (3, "sys_admin", None, None),
    (2, "", "PERFMON", "PERFMON"),
    (2, "bpf", "PERFMON", "PERFMON"),
    (2, "perfmon", None, "BPF"),
    (2, "perfmon bpf", None, None),
    (1, "", "PERFMON", "PERFMON"),
    (0, "", None, "BPF"),
    (0, "bpf", None, "PERFMON"),
]


def as_nobody(capabilities):
    granted = ",".join(["-all", *(f"+{name}" for name in capabilities.split())])
    user = ["--reuid=65534", "--regid=65534", "--clear-groups"]
    return ["/usr/bin/setpriv", *user, f"--inh-caps={granted}", f"--ambient-caps={granted}"]


def assert_names(lines, lacking, level):
    """One line names what is lacking, with the level if it is the cause."""
    (line,) = [line for line in lines if "CAP_" in line]
    assert f"CAP_{lacking}" in line
    if lacking == "SYS_ADMIN" or (lacking == "PERFMON" and level > 0):
        assert re.search(rf"perf_event_paranoid\D+{level}", line)


@pytest.mark.parametrize("level, capabilities, direct_lacks, bpf_lacks", CASES)
def test_it_counts_or_names_what_is_missing(
    collectd, guest, job, level, capabilities, direct_lacks, bpf_lacks
):
    guest.write("/proc/sys/kernel/perf_event_paranoid", str(level))
    daemon = collectd(events=["page-faults"], Cgroup=job.path, prefix=as_nobody(capabilities))
    job.run("touch 1000")
    daemon.settle()
    if direct_lacks:
        assert daemon.health("up") == 0
        assert_names(daemon.complaints, direct_lacks, level)
        return
    assert_faults(daemon.total(job, "page-faults"), 1000)
    assert daemon.health("bpf") == (not bpf_lacks)
    if bpf_lacks:
        assert_names(daemon.log.splitlines(), bpf_lacks, level)
    else:
        assert daemon.complaints == []


def test_root_with_no_capabilities_is_told_the_level_and_the_capability(collectd, guest):
    """As under the unit file of collectd's own source, which empties the bounding set."""
    guest.write("/proc/sys/kernel/perf_event_paranoid", "3")
    daemon = collectd(prefix=["/usr/bin/setpriv", "--bounding-set=-all"])
    assert daemon.health("up") == 0
    assert_names(daemon.complaints, "SYS_ADMIN", 3)


@pytest.mark.parametrize("probe", ["kprobe:__arm64_sys_getppid", "uprobe:/guest/workload:main"])
@pytest.mark.parametrize("capabilities", ["perfmon bpf", "sys_admin"])
def test_a_probe_counts_or_names_what_is_missing(collectd, guest, job, probe, capabilities):
    guest.write("/proc/sys/kernel/perf_event_paranoid", "2")
    daemon = collectd(
        events=[probe, "page-faults"], Cgroup=job.path, prefix=as_nobody(capabilities)
    )
    guest.run(f"echo 0 >{job.mount}{job.path}/cgroup.procs; sleep 0.1; workload getppid 1")
    daemon.settle()
    counts = [p[-1].value for name, p in daemon.series.items() if f"{job}/perf-{probe[:6]}" in name]
    if capabilities == "sys_admin" or probe.startswith("kprobe"):
        assert (counts, daemon.complaints) == ([1], [])
    else:
        (warning,) = daemon.complaints
        assert "CAP_SYS_ADMIN" in warning


@pytest.mark.parametrize("more", ["", "dac_read_search"])
def test_a_tracepoint_takes_the_right_to_read_tracefs(collectd, guest, job, more):
    guest.write("/proc/sys/kernel/perf_event_paranoid", "2")
    guest.run("mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing")
    events = ["syscalls:sys_enter_getppid", "page-faults"]
    daemon = collectd(events=events, Cgroup=job.path, prefix=as_nobody(f"perfmon bpf {more}"))
    job.run("getppid 77")
    daemon.settle()
    if more:
        assert daemon.total(job, "syscalls_sys_enter_getppid") == 77
    else:
        (warning,) = daemon.complaints
        assert "/sys/kernel/tracing cannot be read" in warning
