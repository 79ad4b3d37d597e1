"""Snapshots as released versions wrote them. The samples never change: a new version adds one."""

from cli.mocks import Mock, resolve
from support import SOURCE


def test_a_snapshot_of_version_1_loads(cli, tmp_path):
    mock = Mock(tmp_path).x86(model=254).pmu("gpu", 22, cpumask=0)
    mock.pmu("uncore_imc_0", 20, cpumask=0).pmu("uncore_imc_1", 21, cpumask=0)
    mock.file("proc/sys/kernel/random/boot_id", "0b6f1c52-6a0e-4c58-9d0b-5f3a7e21c4d9")
    flags = [*mock.flags, "--event-snapshot", SOURCE / "tests/cli/samples/snapshot-1.json"]
    names = ["sample_words", "sample.table", "sched:sample", "uncore_imc/sample/"]
    rows = resolve(cli, flags, *names, "gpu/sample_level/")

    assert [(row["type"], row["config"], row["config1"], row["config2"]) for row in rows] == [
        (4, "0x1", "0x2", "0x3"),
        (4, "0x211", "0x0", "0x0"),
        (2, "0x7", "0x0", "0x0"),
        (20, "0x4", "0x0", "0x0"),
        (21, "0x4", "0x0", "0x0"),
        (22, "0x7", "0x0", "0x0"),
    ]
    assert {row["source"] for row in rows} == {"snapshot"}
    assert (rows[3]["scale"], rows[3]["unit"], rows[5]["level"]) == (2**-14, "MiB", True)
