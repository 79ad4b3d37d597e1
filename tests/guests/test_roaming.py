"""Light cgroups that move between CPUs, with more events than counters."""

from guests.bed.cgroups import MOUNT
from guests.bed.pmu import COUNTERS, assert_unbiased, copies

CPUS = 4
CGROUPS = 16
TRUTH = "armv8_pmuv3/inst_retired,name=truth/uD"


def roam(guest, job):
    """One task at a time, since an emulated CPU also counts what the others run meanwhile."""
    guest.run(
        f"""for round in $(seq 160); do
            workload pin $((round % {CPUS})) visit {MOUNT}{job.path} {CGROUPS} loop 50000 sleep 1
        done"""
    )


def test_light_cgroups_on_several_cpus_are_not_undercounted(collectd, guest, pmu_engine, job):
    light = [job.make(str(i)) for i in range(CGROUPS)]

    def count(events):
        watched = {"Cgroup": f"{job.path}/*", "IgnoreCgroup": "/"}
        daemon = collectd(events=events, Engine=pmu_engine, interval=1, **watched)
        roam(guest, job)
        daemon.settle()
        daemon.stop()
        return daemon

    # On bpf the idle CPUs take turns too, which adds to the true count: it must be of the same run.
    if pmu_engine == "bpf":
        daemon = exact = count([TRUTH, *copies(2 * COUNTERS)])
    else:
        exact, daemon = count([TRUTH[:-1]]), count(copies(2 * COUNTERS))
    truths = {cgroup: exact.total(cgroup, "truth") for cgroup in light}
    assert_unbiased(daemon, pmu_engine, truths, 2 * COUNTERS)
