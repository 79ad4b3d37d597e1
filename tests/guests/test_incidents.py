"""A short form of the staged incidents on Debian's kernels. extra/test_incidents.py has all."""

import pytest
from guests import test_waiting as waiting
from live import test_incidents as live
from support import incidents

guest, stage = waiting.guest, waiting.stage


@pytest.fixture(scope="module")
def version():
    return "v2"


@pytest.mark.parametrize(
    "staging", [incidents.quota, incidents.culprit_exits], ids=lambda each: each.__name__
)
def test_incident(collectd, stage, staging):
    live.test_an_incident_shows_its_cause_and_its_culprits(collectd, stage, staging)
