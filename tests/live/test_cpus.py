"""The options PerCPU and CPUs."""

import re

from live import CPU_COUNT, FOUR_EVENTS, GETPPID, under_strace


def test_per_cpu_series_add_up_to_the_total(monitor, cgroup, two_cpus):
    child = cgroup.make("child")
    daemon = monitor(PerCPU=True)
    child.run("pin", two_cpus[0], "getppid", 100, "pin", two_cpus[1], "getppid", 23)
    daemon.settle()
    for place in (child, cgroup):
        prefix = f"perf_cpu-{place.series}/perf-{GETPPID}__cpu"
        by_cpu = {
            int(key.removeprefix(prefix)): points[-1].value
            for key, points in daemon.series.items()
            if key.startswith(prefix)
        }
        assert len(by_cpu) == CPU_COUNT
        assert [by_cpu[cpu] for cpu in two_cpus] == [100, 23]
        assert sum(by_cpu.values()) == daemon.total(place, GETPPID) == 123


def test_cpus_are_summed_by_default(monitor, cgroup):
    events = FOUR_EVENTS + ["task-clock", "minor-faults", "major-faults", "alignment-faults"]
    events += ["emulation-faults", "page-faults:u"]
    cgroup.make_many(60)
    daemon = monitor(events=events, Cgroup=f"{cgroup.path}/*", IgnoreCgroup="/")
    daemon.settle()
    assert len([key for key in daemon.series if not key.startswith("perf_health")]) == 600


def test_a_cpu_that_is_left_out_is_never_touched(monitor, cgroup, two_cpus, tmp_path):
    used, spared = two_cpus
    trace = tmp_path / "trace"
    tracing = under_strace(trace, "--trace=perf_event_open,bpf")
    child = cgroup.make("child")
    daemon = monitor(CPUs=str(used), PerCPU=True, prefix=tracing)
    cgroup.run("pin", spared, "getppid", 1000, "join", child, "pin", used, "getppid", 17)
    daemon.settle()
    assert daemon.total(cgroup, GETPPID) == 17
    assert not [key for key in daemon.series if key.endswith(f"__cpu{spared}")]
    calls = trace.read_text()
    opened = re.findall(r"perf_event_open\(.*\}, -?\d+, (-?\d+),", calls)
    flushed = re.findall(r"BPF_PROG_TEST_RUN.* cpu=(\d+)", calls)
    assert set(opened + flushed) == {str(used)}
