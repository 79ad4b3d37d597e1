"""Random lives of cgroups on the live kernel, against a plain model of what was done."""

import random
import secrets
import uuid
from collections import Counter

import pytest

from live import GETPPID, steps_of
from support.cgroups import Cgroup
from support.hosts import Host

PATHS = ["a", "a/x", "a/y", "a/x/deep", "b"]
# Each pod's namespace and workload. It has one container, and another UID in each of its lives.
PODS = {
    "cart-5d78c9869d-x7k2p": ("shop", "cart"),
    "cart-5d78c9869d-9xk2w": ("shop", "cart"),
    "db-0": ("shop", "db"),
    "job": ("batch", "job"),
}
# These start each life without a name, which may never come. Their container never has one.
LATE_PODS = {"cart-6f7d8c4b9-qq4zt": ("shop", "cart"), "late": ("slow", "late")}
NESTED = "kind"  # a pod of a cluster that runs in a container
PLACES = [*PATHS, *PODS, *LATE_PODS, NESTED]
STEADY = "namespace__steady"  # which no step touches
# Whether these appear depends on how long the test takes.
BY_ID = ["pod__" + "?" * 8, "k8s__" + "?" * 12]


def is_within(name, ancestor):
    return f"{name}/".startswith(f"{ancestor}/")


class Model:
    """Makes, removes and works in cgroups, and keeps what each series should then have."""

    def __init__(self, host, daemon, engine, capped):
        self.host, self.daemon, self.engine, self.capped = host, daemon, engine, capped
        self.living, self.done = {}, Counter()
        self.tops = {}  # for each living place: all that goes when it is removed
        self.nameless = {}  # for each such pod: its UID, and the work that its series lack so far
        self.missed = {}  # for each series that is sent: the work from before it had room

    def series_of(self, place):
        """All that hold this place's work."""
        top = self.host.cgroup
        if place in PATHS:
            return [top.series, *((top / each).series for each in PATHS if is_within(place, each))]
        if place == NESTED:
            return [top.series, f"docker__{NESTED}"]
        above = [top.series, f"{top.series}__kubepods_slice"]
        return above if place in self.nameless else [*above, *self.named_after(place)]

    def named_after(self, pod):
        namespace, workload = (PODS | LATE_PODS)[pod]
        return [
            *(f"namespace__{namespace}", f"workload__{namespace}__{workload}"),
            f"pod__{namespace}__{pod}",
            *[f"k8s__{namespace}__{pod}__app"] * (pod in PODS),
        ]

    def make(self, place):
        if place in self.living:
            return self.living[place]
        if "/" in place:
            self.make(place.rpartition("/")[0])
        if place in PATHS:
            self.living[place] = self.tops[place] = self.host.cgroup.make(place)
        elif place in PODS:
            self.living[place] = app = self.host.pod(PODS[place][0], place, "app")[0]
            self.tops[place] = Cgroup(app.mount, app.path.rpartition("/")[0])
        elif place in LATE_PODS:
            uid = uuid.uuid4()
            self.nameless[place] = uid, Counter()
            name = f"kubepods.slice/kubepods-pod{str(uid).replace('-', '_')}.slice"
            self.tops[place] = self.host.cgroup.make(name)
            self.living[place] = self.tops[place].make(f"crio-{secrets.token_hex(32)}.scope")
        else:
            self.tops[place] = self.host.docker(NESTED)
            inside = Host(self.host.path("elsewhere"), None, self.tops[place], folders=())
            self.living[place] = inside.pod("shop", "db-1", "app")[0]
        if self.engine == "direct":  # which counts a cgroup only once it has opened it
            self.daemon.settle()
        return self.living[place]

    def remove(self, place):
        if place in self.living:
            self.tops[place].remove()
        self.nameless.pop(place, None)
        self.living = {name: at for name, at in self.living.items() if not is_within(name, place)}

    def work(self, place, calls, other, more):
        """One task works in a place, and then moves itself to the other."""
        self.make(place).run("getppid", calls, "join", self.make(other), "getppid", more)
        for where, number in (place, calls), (other, more):
            self.done.update(dict.fromkeys(self.series_of(where), number))
            if where in self.nameless:
                self.nameless[where][1].update(dict.fromkeys(self.named_after(where), number))

    def name(self, pod):
        """The pod joins its series with all that it has done."""
        self.work(pod, 1, pod, 1)
        if pod in self.nameless:
            uid, work = self.nameless.pop(pod)
            self.host.write(f"/var/log/pods/{LATE_PODS[pod][0]}_{pod}_{uid}/log")
            self.done.update(work)
            self.daemon.watch(self.named_after(pod)[0])
            self.check()

    def totals(self):
        sent = self.daemon.cgroups() - {"root", STEADY}
        return {series: self.daemon.total(series, GETPPID) for series in sent}

    def check(self):
        """Only a cap can make a series miss work, only before its first value, and never a sum."""
        self.daemon.settle()
        for series, total in self.totals().items():
            is_whole = not self.capped or series.startswith(("namespace__", "workload__"))
            self.missed.setdefault(series, 0 if is_whole else max(0, self.done[series] - total))
        expected = {series: self.done[series] - lost for series, lost in self.missed.items()}

        def have_all():  # a pod's work joins its sums only once another thread has its name
            return all(self.daemon.total(each, GETPPID) >= expected[each] for each in expected)

        self.daemon.wait(have_all, expected)
        assert {series: self.daemon.total(series, GETPPID) for series in expected} == expected


@pytest.mark.parametrize("seed, cap", [(1, None), (2, None), (3, 4), (4, 7)])
def test_every_series_has_what_was_done_in_it(tmp_path, mount, monitor, engine, cgroup, seed, cap):
    choose, host = random.Random(seed), Host(tmp_path / "host", mount, cgroup)
    limit = {"MaxCgroups": cap} if cap else {}
    host.pod("steady", "bystander")
    daemon = monitor(
        HostRoot=host.root, IgnoreCgroup=[*BY_ID, "*__bystander"], interval=0.05, **limit
    )
    model = Model(host, daemon, engine, bool(cap))

    for _ in range(80):
        place, other = choose.choice(PLACES), choose.choice(PLACES)
        step = choose.choice(["work", "move", "remove", "remove", "read", "name"])
        if step == "read":
            model.check()
        elif step == "name":
            model.name(choose.choice(list(LATE_PODS)))
        elif step == "remove":
            model.remove(place)
        else:
            calls, more = choose.randrange(1, 500), choose.randrange(1, 500)
            model.work(place, calls, other if step == "move" else place, more)
    # A name that is back has a series, which includes its earlier lives.
    for place in PLACES:
        model.make(place)
    for pod in LATE_PODS:
        model.name(pod)
    everything = {series for place in PLACES for series in model.series_of(place)}
    for series in everything:
        if not cap or series.startswith(("namespace__", "workload__")):
            daemon.watch(series)
    model.check()

    assert model.missed[cgroup.series] == 0 < model.done[cgroup.series]
    assert model.missed.keys() < everything if cap else model.missed.keys() == everything
    assert len(daemon.counts(STEADY, GETPPID)) >= len(daemon.counts("root", GETPPID)) - 1
    for series in model.missed:
        assert steps_of(daemon.counts(series, GETPPID))[0] == 0
