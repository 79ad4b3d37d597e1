"""The kernel's event tables, chosen by the MIDR that the guest's CPU gives."""

import json

import pytest
from guests.bed.cgroups import OWN_INSTRUCTIONS, V2
from guests.bed.pmu import LENGTH, LOOP

TABLES = "/guest/tables"
# Codes from Arm's manuals. sysfs lists none of these events, since QEMU does not count them.
EVENTS = {
    "neoverse-n1": {"l1d_cache_refill": "0x3", "SAMPLE_POP": "0x4000", "ext_mem_req": None},
    "cortex-a53": {"ext_mem_req": "0xc0", "bus_access_rd": "0x60", "sample_pop": None},
    "max,pauth-impdef=on": {"ext_mem_req": None, "sample_pop": None},
}


@pytest.fixture(scope="module", params=EVENTS)
def model(request):
    return request.param


@pytest.fixture(scope="module")
def guest(boot_arm64, model, tables):
    with boot_arm64("6.1", {f"{TABLES}/arm64": tables / "arm64"}, model=model) as booted:
        booted.run(V2)
        yield booted


def test_a_model_has_its_own_events_and_no_others(guest, model):
    names = " ".join(EVENTS[model])
    _, output = guest.attempt(f"collectd-perf resolve --json --event-tables {TABLES} {names}")
    rows = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert {row["event"]: row.get("config") for row in rows} == EVENTS[model]
    assert {row["pmu"] for row in rows if "error" not in row} <= {"armv8_pmuv3"}


def test_table_events_open_beside_those_of_sysfs(collectd, model, job):
    daemon = collectd(
        events=[*EVENTS[model], "INST_RETIRED:u"], EventTables=TABLES, Cgroup=job.path
    )
    job.run(LOOP)
    daemon.settle()
    assert LENGTH <= daemon.total(job, "INST_RETIRED_u") <= LENGTH + OWN_INSTRUCTIONS
    for name, code in EVENTS[model].items():
        assert bool(daemon.counts(job, name)) == bool(code)
        assert sum(name in line for line in daemon.complaints) == (not code)
