"""A user's home on a file system that never answers."""

import secrets
from pathlib import Path

import pytest

from live import GETPPID
from support.hosts import Host
from support.mounts import hung

pytestmark = pytest.mark.threads

PASSWORDS = "alice:x:1000:1000::/home/alice:/bin/sh\nbob:x:1001:1001::/home/bob:/bin/sh\n"


@pytest.fixture
def host(tmp_path, mount, tracefs, cgroup):
    host = Host(tmp_path / "host", mount, cgroup)
    host.write("/etc/passwd")
    host.path("/etc/passwd").write_text(PASSWORDS)
    return host


def rootless(host, user, uid, name):
    container_id = secrets.token_hex(32)
    folder = f"/home/{user}/.local/share/docker/containers/{container_id}"
    host.write(f"{folder}/config.v2.json", {"Name": f"/{name}"})
    return host.cgroup.make(f"user.slice/user-{uid}.slice/docker-{container_id}.scope")


def test_only_the_names_in_a_hung_home_are_late(host, monitor):
    stuck = rootless(host, "alice", 1000, "web")
    with hung(host.path("/home/alice")):
        daemon = monitor(HostRoot=host.root, Cgroup="docker__*")
        others = {"docker__bob__web": rootless(host, "bob", 1001, "web")}
        others["docker__web"] = host.docker("web")
        for calls, (name, container) in enumerate(others.items(), 1):
            daemon.watch(name)
            container.run("getppid", calls)
        stuck.run("getppid", 1000)
        daemon.settle()
        assert daemon.cgroups() == {"root", *others}
    daemon.watch("docker__alice__web")
    daemon.settle()
    names = "docker__bob__web", "docker__web", "docker__alice__web"
    assert [daemon.total(name, GETPPID) for name in names] == [1, 2, 1000]


def test_the_daemon_stops_while_a_home_hangs(host, monitor):
    rootless(host, "alice", 1000, "web")
    with hung(host.path("/home/alice")):
        # LeakSanitizer would wait for the stuck thread to stop.
        prefix = ["env", "ASAN_OPTIONS=detect_leaks=0"]
        daemon = monitor(HostRoot=host.root, Cgroup="docker__*", prefix=prefix)
        daemon.settle()
        assert daemon.health("up") == 1
        places = Path(f"/proc/{daemon.pid}/task").glob("*/wchan")
        assert any("fuse" in place.read_text() for place in places)
        assert daemon.stop() == 0
