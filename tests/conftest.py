"""Fixtures for all pytest tiers. BUILD in the environment names the build folder."""

import os
import subprocess
import tarfile
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import BUILD, SOURCE, backends, cgroups, command, mounts  # noqa: E402
from support.collectd import Collectd  # noqa: E402


@pytest.fixture(scope="session")
def cli():
    """cli("resolve", "--json", "cycles").rows; see support.command.run()."""
    return command.run


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    """machine("skylakex") is the root of a mock machine. Tests share it: copy it to change it."""
    folder = tmp_path_factory.mktemp("machines")

    def unpack(name):
        if not (folder / name).exists():
            with tarfile.open(SOURCE / "tests/machines" / f"{name}.tar.gz") as archive:
                archive.extractall(folder)
        return folder / name

    return unpack


@pytest.fixture(scope="session")
def tables():
    """The kernel's event tables, for --event-tables."""
    folder = BUILD / "tables"
    if not folder.exists():
        if not any(Path("/usr/src").glob("linux-source-*.tar.*")):
            pytest.skip("the event tables come from a linux-source package, and none is installed")
        subprocess.run([SOURCE / "scripts/tables", folder], check=True)
    release = (folder / "release").read_text().strip()
    if [int(part) for part in release.split(".")[:2]] < [6, 12]:
        pytest.skip(f"needs the event tables of Linux 6.12 or later, and these are of {release}")
    return folder


@pytest.fixture(scope="session")
def root():
    if os.geteuid() != 0:
        pytest.skip("counting on the live kernel needs root")


@pytest.fixture
def cgroup(root):
    """An empty cgroup at the top of the hierarchy, removed with all that the test puts in it."""
    mount = cgroups.find_mount()
    if not mount:
        pytest.skip("the perf_event controller is not on cgroup2")
    top = cgroups.Cgroup.private(mount)
    yield top
    top.remove()


@pytest.fixture
def mount(root):
    """mount("-t", "tmpfs", "none", path), in a namespace that ends with the test."""
    with mounts.private_mounts() as function:
        yield function


@pytest.fixture
def tracefs(mount):
    """Whatever the test starts finds tracefs in its usual place."""
    path = Path("/sys/kernel/tracing")
    if not path.is_mount():
        mount("-t", "tracefs", "none", path)
    return path


@pytest.fixture
def fuse_control(mount):
    """Whatever the test starts finds FUSE's connections where systemd mounts them."""
    path = Path("/sys/fs/fuse/connections")
    if not path.exists():
        pytest.skip("this kernel has no FUSE")
    if not path.is_mount():
        mount("-t", "fusectl", "none", path)


@pytest.fixture(params=["bpf", "direct"])
def engine(request):
    return request.param


@pytest.fixture
def collectd(root, tmp_path):
    """collectd(events=["page-faults"], Engine="bpf") is a running support.collectd.Collectd.

    With start=False it is only configured. The log of each is shown if the test fails.
    """

    def finish(daemon):
        print(daemon.log)
        if daemon.process and daemon.process.returncode is None:
            daemon.stop()

    with ExitStack() as stack:

        def make(start=True, **settings):
            daemon = Collectd(Path(tempfile.mkdtemp(prefix="collectd", dir=tmp_path)), **settings)
            stack.callback(finish, daemon)
            return daemon.start() if start else daemon

        yield make


@pytest.fixture
def carbon(tmp_path_factory):
    with backends.Carbon(tmp_path_factory.mktemp("carbon")) as server:
        yield server


@pytest.fixture
def influxdb(tmp_path_factory):
    with backends.InfluxDB(tmp_path_factory.mktemp("influxdb")) as server:
        yield server
