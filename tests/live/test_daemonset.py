"""What can be tried of the DaemonSet without a cluster; tests/guests/extra has one."""

import subprocess

import pytest
import yaml

from support.examples import CONF, example, skip_under_sanitizer


def test_the_pod_is_as_the_manual_says():
    pod = list(yaml.safe_load_all((CONF / "kubernetes/daemonset.yaml").read_text()))[-1]
    pod = pod["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert container["securityContext"]["seLinuxOptions"] == {"type": "spc_t"}
    on_node = {each["name"]: each["hostPath"] for each in pod["volumes"] if "hostPath" in each}
    mounts = [each for each in container["volumeMounts"] if each["name"] in on_node]
    assert [each["mountPath"] for each in mounts if not each.get("readOnly")] == [
        "/var/lib/collectd"
    ]
    for each in mounts:
        if on_node[each["name"]]["path"].startswith(("/sys", "/proc")):
            assert each["recursiveReadOnly"] == "IfPossible"


@pytest.mark.parametrize(
    "addresses", [["192.0.2.1"], ["2001:db8::1"], ["192.0.2.1", "2001:db8::1"]], ids=" ".join
)
def test_the_overlay_serves_a_pod_of_either_family(collectd, addresses):
    skip_under_sanitizer("the work here is the servers' and their configuration's")
    overlay = yaml.safe_load((CONF / "prometheus/kustomization.yaml").read_text())
    address_conf = overlay["configMapGenerator"][0]["literals"][0].split("=", 1)[1]
    changes = {"Interval 30": "Interval 0.1", "LoadPlugin syslog": ""}
    network = "".join(f"ip address add {each} dev lo && " for each in addresses)
    daemon = collectd(
        conf=example("prometheus/collectd.conf", changes) + address_conf,
        prefix=["unshare", "--net", "sh", "-c", f'ip link set lo up && {network} exec "$@"', "sh"],
        Cgroup="/",
    )
    daemon.settle()
    for address in addresses:
        request = (
            f"exec 3<>/dev/tcp/{address}/9103; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
        )
        command = ["nsenter", f"--net=/proc/{daemon.pid}/ns/net", "bash", "-ec", request]
        assert b"collectd_perf_health_gauge" in subprocess.check_output(command)
