"""Reasons for a cgroup to wait, each set up on a support.stage.Stage.

    incident = hog_and_decoy(stage)    # before the monitor starts
    incident.begin()                   # it lasts until stage.halt(), or the stage's end
"""

from dataclasses import dataclass, field
from typing import Callable

from support.stage import FOREVER


@dataclass
class Incident:
    victim: object
    cause: str  # the event that has most of the victim's waiting; None if it hardly waits
    begin: Callable
    culprits: list = field(default_factory=list)  # the worst first
    bystanders: list = field(default_factory=list)  # they share the CPU, and are not to blame


def busy(stage, name, **settings):
    """A cgroup with a task that always wants the CPU."""
    cgroup = stage.make(name, **settings)
    stage.add(cgroup)
    return cgroup


def hog_and_decoy(stage):
    """The decoy is often the last to run before the victim, but takes little time."""
    victim, hog = busy(stage, "victim"), busy(stage, "hog", weight=300)
    decoy = stage.make("decoy", weight=1000)
    stage.add(decoy, f"{FOREVER} doze 3000")
    return Incident(victim, "wait-others", stage.go, [hog], [decoy])


def two_hogs(stage):
    """The victim waits three times as long behind the first."""
    victim = busy(stage, "victim")
    hogs = [busy(stage, "big", weight=300), busy(stage, "small")]
    return Incident(victim, "wait-others", stage.go, hogs)


def quota(stage):
    """The bystander has the CPU while the victim is throttled, which is 80 % of the time."""
    victim = busy(stage, "victim", weight=10000, quota=(100, 500))
    bystander = busy(stage, "bystander", weight=1)
    return Incident(victim, "wait-throttled", stage.go, [], [bystander])


def own_threads(stage):
    victim = stage.make("victim")
    stage.add(victim, count=4)
    return Incident(victim, "wait-self", stage.go)


def real_time(stage):
    victim, hog = busy(stage, "victim"), stage.make("realtime")
    stage.add(hog, f"{FOREVER} spin 15 sleep 10", realtime=True)
    return Incident(victim, "wait-others", stage.go, [hog])


def culprit_exits(stage):
    """begin() makes the hog, and returns once that has used 0.4 s of CPU time and is gone."""
    victim, culprits = busy(stage, "victim"), []

    def begin():
        culprits.append(stage.make("hog", weight=900))
        pids = stage.add(culprits[0], "spin 400 halt")
        stage.go()
        stage.wait_until_halted(pids)
        stage.remove(culprits[0])

    return Incident(victim, "wait-others", begin, culprits)


def calm(stage):
    victim, neighbour = stage.make("victim", weight=1000), stage.make("neighbour")
    stage.add(victim, f"{FOREVER} burn 300 sleep 20")
    stage.add(neighbour, f"{FOREVER} burn 100 sleep 50")
    return Incident(victim, None, stage.go, [], [neighbour])


INCIDENTS = [hog_and_decoy, two_hogs, quota, own_threads, real_time, culprit_exits, calm]
