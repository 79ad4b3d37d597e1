"""Staged incidents give the right series. tests/guests/extra runs them in guests too."""

import pytest

from support import incidents
from support.waiting import PARTS, Watch


@pytest.mark.parametrize("staging", incidents.INCIDENTS, ids=lambda each: each.__name__)
def test_an_incident_shows_its_cause_and_its_culprits(collectd, stage, staging):
    incident = staging(stage)
    victim = incident.victim
    with Watch(collectd, stage, interval=0.5) as watch:
        incident.begin()
        if staging is not incidents.culprit_exits:
            stage.shell.run("sleep 1")

    waited = watch.growth(victim, "wait-time")
    culprits = watch.culprits(victim)
    watch.assert_totals(victim)
    for bystander in incident.bystanders:
        assert culprits.get(bystander.series, 0) <= 0.05 * waited
    if not incident.cause:
        assert not culprits.keys() - {"root"}  # the rest of the machine may not be calm
        return
    assert max(PARTS, key=lambda part: watch.growth(victim, part)) == incident.cause
    assert watch.growth(victim, incident.cause) > 0.85 * waited
    named = sorted(culprits.keys() - {"root"}, key=culprits.get, reverse=True)
    assert named[: len(incident.culprits)] == [each.series for each in incident.culprits]
    # The victim wanted the CPU all the time, so it waited for as long as each culprit ran.
    for culprit in incident.culprits:
        # One that has lived between two reads has no series.
        ran = 400e6 if staging is incidents.culprit_exits else watch.growth(culprit, "run-time")
        assert culprits[culprit.series] == pytest.approx(ran, rel=0.1)
    if staging is incidents.two_hogs:
        assert culprits[named[0]] / culprits[named[1]] == pytest.approx(3, rel=0.15)
    if staging is incidents.quota:
        throttled = watch.kernel(victim, "throttled")
        assert watch.growth(victim, "wait-throttled") == pytest.approx(throttled, rel=0.05)
        assert sum(culprits.values()) <= 1.01 * waited - throttled
    elif not incident.culprits:
        assert named == []
