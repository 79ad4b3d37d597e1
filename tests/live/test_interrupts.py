"""The bpf engine interrupts other CPUs as seldom as it can."""

import re
import subprocess
import sys
from collections import Counter

from live import only_bpf, traced

pytestmark = only_bpf

THREADS = """
import os, sys, threading
os.sched_setaffinity(0, {int(sys.argv[1])})
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(flush=True)
exec(sys.argv[2])
"""


def flushes(trace):
    """For each CPU, how often the flush program was run there."""
    return Counter(map(int, re.findall(r"BPF_PROG_TEST_RUN.* cpu=(\d+)", trace.read_text())))


def test_an_interval_takes_one_flush_of_each_cpu_also_with_churn(monitor, cgroup, tmp_path):
    daemon = monitor(interval=0.5, Cgroup=cgroup.path)
    before = len(daemon.points("perf_health/gauge-up"))
    with traced(daemon, tmp_path / "trace", "--trace=bpf"):
        for number in range(20):
            cgroup.make(number).remove()
            subprocess.run(["sleep", "0.02"], check=True)
    daemon.settle(1)
    intervals = len(daemon.points("perf_health/gauge-up")) - before
    counts = flushes(tmp_path / "trace")
    assert counts and max(counts.values()) <= intervals


def test_the_move_of_a_threaded_process_spares_other_cpus(
    monitor, cgroup, two_cpus, on_first_cpu, tmp_path
):
    """A mover on the process's own CPU would never find it running."""
    places = cgroup.make_many(2)
    daemon = monitor(interval=1)
    command = [sys.executable, "-c", THREADS, str(two_cpus[1]), "while True: pass"]
    before = len(daemon.points("perf_health/gauge-up"))
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with traced(daemon, tmp_path / "trace", "--trace=bpf"):
            for number in range(40):
                places[number % 2].adopt(process.pid)
                subprocess.run(["sleep", "0.01"], check=True)
        process.kill()
    daemon.settle(1)
    intervals = len(daemon.points("perf_health/gauge-up")) - before
    counts = flushes(tmp_path / "trace")
    assert counts[two_cpus[0]] <= intervals < counts[two_cpus[1]]
