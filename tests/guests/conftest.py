"""Fixtures that boot guests. What they download and build is kept in the build folder's guests/."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.register_assert_rewrite("guests.bed")

from guests.bed import cgroups, product  # noqa: E402
from guests.bed.collectd import GuestCollectd  # noqa: E402
from guests.bed.debian import KERNELS, Cache, Debian  # noqa: E402
from guests.bed.guest import Guest  # noqa: E402
from support import BUILD  # noqa: E402

# These take minutes, or need what Debian 12 lacks. They run only when they are named.
collect_ignore = ["extra"]


@pytest.fixture(scope="session")
def store():
    return Cache(BUILD / "guests")


@pytest.fixture(scope="session")
def boot_arm64(store, testrun_uid, tmp_path_factory):
    """`with boot_arm64("6.1", cpus=2) as guest` has a PMU and the project, and no cgroup mount."""
    debian = Debian(store, "arm64", testrun_uid)
    packages = ["busybox-static", "util-linux", "libgcc-12-dev", *product.development_packages()]
    root = debian.root("root", packages)
    build = store.get(
        "arm64-build", lambda to: product.cross_build(to, root / "tree"), testrun_uid, keep=True
    )
    programs = ["perf.so", "collectd-perf", "workload", "rival"]

    def boot(kernel, files=(), package=None, disks=False, **hardware):
        """With `disks`, it has all that support.disks needs."""
        files = {f"/guest/{name}": build / name for name in programs} | dict(files)
        disk = debian.root(f"root-{package}", [*packages, package]) if package else root
        folder = tmp_path_factory.mktemp("guest")
        if disks:
            disk = debian.root("root-disks", [*packages, *product.DISK_PACKAGES])
            files["/guest/slow-file"] = product.cross_build_slow_file(folder, disk / "tree")
        image = debian.kernel(kernel, "disks" if disks else None)
        return Guest(folder, "arm64", image, disk, files, **hardware)

    return boot


@pytest.fixture(scope="module", params=KERNELS)
def kernel(request):
    return request.param


@pytest.fixture(scope="module")
def guest(request, boot_arm64, kernel):
    """An arm64 guest with cgroup2 that a module's tests share. The module may set CPUS."""
    with boot_arm64(kernel, cpus=getattr(request.module, "CPUS", 1)) as booted:
        booted.run(cgroups.V2)
        yield booted


@pytest.fixture
def job(guest):
    """A new cgroup at the top of the guest's hierarchy."""
    return cgroups.Cgroup(guest)


@pytest.fixture
def daemon_class():
    return GuestCollectd


@pytest.fixture
def collectd(guest, daemon_class, tmp_path):
    """As on the host. Any test that uses it also fails if a total fell or the kernel warned."""

    def finish(daemon):
        try:
            daemon.stop()
        finally:
            print(daemon.log)
        daemon.assert_no_total_fell()
        assert guest.run("cat /proc/sys/kernel/tainted") == "0", guest.run("dmesg")

    with ExitStack() as stack:

        def make(**settings):
            daemon = daemon_class(guest, Path(tempfile.mkdtemp(dir=tmp_path)), **settings)
            stack.callback(finish, daemon)
            return daemon.start()

        yield make
