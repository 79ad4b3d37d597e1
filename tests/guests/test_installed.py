"""The real packages under systemd, beside real container runtimes."""

import json
import re

import pytest
from guests.bed.debian import Debian, run
from guests.bed.system import CollectdService, boot_system
from support import SOURCE

# Far more than it takes to start a service or to enter a container.
PAGES = 30_000
TOUCH = f"/guest/workload touch {PAGES}"
INSTALL = "DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends"
# The kernel, its options, and Podman's runtime: crun refuses hybrid cgroups.
SYSTEMS = {
    "v2": ("6.1", "", "crun"),
    "hybrid": ("6.12", "systemd.unified_cgroup_hierarchy=0", "runc"),
}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The plugin's package, the tables', and the first again as a later version."""
    folder = tmp_path_factory.mktemp("packages")
    run(SOURCE / "scripts/package", folder)
    (plugin,), (tables,) = folder.glob("collectd-perf_*.deb"), folder.glob("*-tables_*.deb")
    run("dpkg-deb", "--raw-extract", plugin, folder / "later")
    control = folder / "later/DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>+later", control.read_text()))
    run("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", folder / "later")
    return [plugin, tables, folder / "later.deb"]


@pytest.fixture(scope="module")
def guest(request, store, testrun_uid, tmp_path_factory, packages):
    kernel, options, runtime = SYSTEMS[request.param]
    debian = Debian(store, "amd64", testrun_uid)
    with boot_system(debian, tmp_path_factory.mktemp("guest"), kernel, packages, options) as booted:
        booted.run(f"{INSTALL} /guest/collectd-perf_*.deb")
        booted.write("/etc/containers/containers.conf", f'[engine]\nruntime = "{runtime}"\n')
        booted.run(
            """systemctl start dbus docker
            mkdir /tmp/image; cd /tmp/image; mkdir bin; cp /bin/busybox bin/sleep
            ln -s usr/lib usr/lib64 .; tar -cf ../image.tar .
            docker import ../image.tar box; podman import ../image.tar box"""
        )
        yield booted


@pytest.fixture
def daemon_class():
    return CollectdService


def on(*systems):
    return pytest.mark.parametrize("guest", systems, indirect=True, scope="module")


def assert_touched(daemon, series, action):
    """An action adds PAGES faults, and those of starting a program, to a series."""
    daemon.watch(series)
    daemon.settle()
    before = daemon.total(series, "page-faults")
    daemon.guest.run(action)
    daemon.settle()
    growth = daemon.total(series, "page-faults") - before
    assert PAGES <= growth < 1.2 * PAGES


def start_container(guest, runtime, name, options=""):
    volumes = "--volume /usr:/usr:ro --volume /guest:/guest:ro"
    guest.run(
        f"{runtime} run -d --name {name} {options} --network none {volumes} box /bin/sleep 1d"
    )


@on("v2", "hybrid")
def test_containers_have_their_names(collectd, guest, engine):
    """Docker's is there at the start, and restarts. Podman lists one with --rm in its own file."""
    name = f"web-{engine}"
    start_container(guest, "docker", name)
    daemon = collectd(Engine=engine, interval=0.5)
    start_container(guest, "podman", name, "--rm" if engine == "bpf" else "")
    assert_touched(daemon, f"podman__{name}", f"podman exec {name} {TOUCH}")
    assert daemon.total(f"docker__{name}", "page-faults") < PAGES / 100

    guest.run(f"docker restart -t 0 {name}")
    assert_touched(daemon, f"docker__{name}", f"docker exec {name} {TOUCH}")
    guest.run(f"docker kill {name}; podman kill {name}")
    daemon.settle()
    containers = {n for n in daemon.cgroups() if re.search("^(docker|podman)__|[0-9a-f]{12}", n)}
    assert containers == {f"docker__{name}", f"podman__{name}"}
    assert daemon.complaints == []


LXC_CONFIG = """lxc.rootfs.path = dir:/tmp/image
lxc.net.0.type = empty
lxc.apparmor.profile = unconfined
lxc.mount.entry = /usr usr none rbind,ro,create=dir
lxc.mount.entry = /guest guest none bind,ro,create=dir
lxc.mount.auto = proc
lxc.init.cmd = /bin/sleep 1d
"""


@on("v2")
def test_lxc_and_nspawn_containers_have_their_names(collectd, guest):
    """LXC's has a name that ends as a mount unit's does."""
    daemon = collectd(interval=0.5)
    guest.run("mkdir -p /var/lib/lxc/data.mount; cd /tmp/image; mkdir -p usr/lib etc dev proc sys")
    guest.write("/var/lib/lxc/data.mount/config", LXC_CONFIG)
    guest.run("lxc-start data.mount </dev/null >/dev/null 2>&1")
    assert_touched(daemon, "lxc__data_mount", f"lxc-attach data.mount -- {TOUCH} </dev/null")

    nspawn = "systemd-nspawn --console=passive --directory /tmp/image --machine my-box"
    guest.run(f"touch /tmp/image/etc/os-release; systemd-run --unit nspawn {nspawn} /bin/sleep 1d")
    daemon.watch("vm__my-box")
    assert {n for n in daemon.cgroups() if re.search("lxc|box", n)} == {
        "lxc__data_mount",
        "vm__my-box",
    }
    guest.run("lxc-stop --kill data.mount; machinectl kill --signal KILL my-box")
    assert daemon.complaints == []


# systemd makes no cgroups in a v1 perf_event hierarchy.
@on("v2")
def test_a_service_keeps_its_series_when_it_restarts(collectd, guest, engine):
    unit, series = f"web-{engine}", f"system_slice__web-{engine}_service"
    # The sleep gives direct time to see the new cgroup.
    work = f"--property='ExecStartPre=/guest/workload sleep 3000 touch {PAGES}'"
    guest.run(f"systemd-run --unit {unit} {work} sleep 1d")
    daemon = collectd(Engine=engine, interval=0.5)
    assert_touched(daemon, series, f"systemctl restart {unit}")
    assert {"system_slice__collectd_service", "init_scope"} <= daemon.cgroups()
    assert not [name for name in daemon.cgroups() if name.endswith(("_mount", "_socket"))]
    assert daemon.complaints == []


@on("v2")
def test_a_unit_without_root_counts_as_the_manual_says(collectd, guest):
    manual = (SOURCE / "docs/privileges.md").read_text()
    drop_in = "/etc/systemd/system/collectd.service.d/user.conf"
    guest.write(drop_in, re.search(r"```ini\n(.*?)```", manual, re.DOTALL)[1])
    guest.run("systemctl daemon-reload; echo 2 >/proc/sys/kernel/perf_event_paranoid")
    try:
        daemon = collectd(interval=0.5)
    finally:
        guest.run(f"rm {drop_in}")
    assert guest.run("stat -c %u /proc/$(systemctl show --value -p MainPID collectd)") != "0"
    start_container(guest, "docker", "unrooted")
    assert_touched(daemon, "docker__unrooted", f"docker exec unrooted {TOUCH}")
    guest.run("docker kill unrooted; systemctl daemon-reload")
    assert (daemon.health("bpf"), daemon.complaints) == (1, [])


@on("v2")
def test_upgrade_and_purge_leave_collectd_working(collectd, guest):
    guest.run(f"{INSTALL} /guest/collectd-perf-tables_*.deb")
    daemon = collectd(interval=0.5)
    guest.run(f"{INSTALL} /guest/later.deb")
    assert guest.run("dpkg-query -W -f '${Version}' collectd-perf").endswith("+later")
    daemon.settle()
    assert daemon.health("up") == 1
    daemon.stop()
    rows = guest.run("collectd-perf stat --json --count 1 --interval 0.2").splitlines()
    assert "page-faults" in {json.loads(row)["name"] for row in rows}
    assert collectd(interval=0.5).health("bpf") == 1

    guest.run("apt-get purge --yes collectd-perf collectd-perf-tables")
    assert guest.run("find /etc /usr /var/lib -path '*collectd*perf*' ! -name '*.conf'") == ""
    guest.write("/etc/collectd/collectd.conf", 'Hostname "host"\nLoadPlugin load\n')
    guest.run("systemctl restart collectd; systemctl is-active collectd")
    guest.run(f"systemctl stop collectd; {INSTALL} /guest/collectd-perf_*.deb")
