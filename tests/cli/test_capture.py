"""collectd-perf capture: the archive stands in for the machine, and names nobody."""

import getpass
import gzip
import os
import re
import shutil
import signal
import socket
import tarfile

import pytest

from cli.mocks import Mock, write
from cli.test_examples import MACHINES


@pytest.fixture
def capture(cli, tmp_path):
    """capture(root) gives the unpacked archive's folder, and the bytes of the tar file."""

    def run(root):
        archive, scratch = tmp_path / "a:b.tar.gz", tmp_path / "scratch"
        scratch.mkdir()
        cli("capture", "--host-root", root, archive, env=os.environ | {"TMPDIR": str(scratch)})
        assert not list(scratch.iterdir())
        with tarfile.open(archive, "r:gz") as opened:
            assert {(m.uid, m.gid, m.uname, m.gname) for m in opened} == {(0, 0, "", "")}
            opened.extractall(tmp_path / "copy")
        return tmp_path / "copy", gzip.decompress(archive.read_bytes())

    return run


@pytest.mark.parametrize("name", MACHINES)
def test_a_mock_machines_copy_gives_the_same_plan(cli, capture, machine, tables, tmp_path, name):
    root = shutil.copytree(machine(name), tmp_path / "odd [*] {name}", symlinks=True)
    write(root / "proc/sys/kernel/nmi_watchdog", "1\n")
    write(root / "sys/firmware/acpi/tables/NFIT", "table")
    copy, _ = capture(root)
    literals = "smt_on has_pmem num_packages num_dies num_cores num_cpus".split()
    metrics = write(tmp_path / "m", "".join(f"m_{word} = #{word};\n" for word in literals))
    counts = write(tmp_path / "counts", {"duration_time": 1})
    for words in (
        ["list", "--json"],
        ["check", "--all", "-M", "ipc,TopdownL1,memory_read_bytes_per_s"],
        ["explain", "--metrics-file", metrics, "--counts", counts, *(f"m_{w}" for w in literals)],
    ):
        host, copied = (
            cli(*words, "--event-tables", tables, "--host-root", each).stdout.replace(str(each), "")
            for each in (root, copy)
        )
        assert host == copied


def test_this_machines_copy_gives_the_same_encodings_and_groups(cli, capture, tables):
    copy, content = capture("/")
    on_host, on_copy = (["--json", "--event-tables", tables, "--host-root", r] for r in ("/", copy))
    names = [row["event"] for row in cli("list", *on_copy).rows if row.get("source") == "sysfs"]
    for words in ["resolve", "page-faults", *names], ["explain", "cpus_used", "wait_percent"]:
        assert cli(*words, *on_host).rows == cli(*words, *on_copy).rows
    for name in socket.gethostname(), getpass.getuser():
        assert not re.search(rb"(?<![\w-])%b(?![\w-])" % re.escape(name.encode()), content)


def test_no_name_of_a_host_user_or_container_is_kept(capture, tmp_path):
    mock = Mock(tmp_path / "secret-folder").x86().tracepoints({"uprobes:secret_probe": 7})
    mock.file("proc/cpuinfo", "vendor_id : GenuineIntel\nSerial : secret\nmachine : secret")
    mock.file("proc/sysinfo", "Type: 2964\nSequence Code: secret\nVM00 Name: secret")
    mock.file("proc/service_levels", "VM: secret\nCPU-MF: Counter facility: version=3.5")
    for path in (
        "proc/sys/kernel/hostname proc/sys/kernel/random/boot_id proc/1/mountinfo etc/passwd "
        "sys/fs/cgroup/secret.service/cgroup.procs sys/firmware/acpi/tables/NFIT "
        "sys/bus/event_source/devices/cpu/uevent var/lib/docker/containers/a/config.v2.json"
    ).split():
        mock.file(path, "secret")
    copy, content = capture(mock.root)
    assert b"secret" not in content
    assert (copy / "proc/sysinfo").read_text() == "Type: 2964\n"


def test_failures_name_their_cause(cli, tmp_path):
    assert "cannot write" in cli("capture", tmp_path / "no/file", status=1).stderr
    assert "No space left" in cli("capture", "/dev/full", status=1).stderr
    assert "sysfs" in cli("capture", "--host-root", tmp_path, tmp_path / "a", status=1).stderr
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("programs", [[], ["tar"]], ids=["no tar", "no gzip"])
def test_a_failure_leaves_the_file_as_it_was(cli, tmp_path, programs):
    for name in programs:
        (tmp_path / name).symlink_to(shutil.which(name))
    old, new = write(tmp_path / "old", "kept"), tmp_path / "new"
    for path in old, new:
        assert "tar" in cli("capture", path, status=1, env={"PATH": str(tmp_path)}).stderr
    assert old.read_text() == "kept" and not new.exists()


def test_a_longer_file_is_replaced_whatever_the_caller_has_set(cli, tmp_path):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.close(0)
        os.close(1)

    write(tmp_path / "old", "x" * 1000000)
    cli("capture", "old", cwd=tmp_path, env={}, preexec_fn=prepare)
    assert b"proc/cpuinfo" in gzip.decompress((tmp_path / "old").read_bytes())
