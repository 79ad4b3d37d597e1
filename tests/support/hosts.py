"""This machine under a HostRoot, with made-up files of container runtimes."""

import json
import secrets
import uuid

SUFFIX = "-5d78c9869d-x7k2p"


class Host:
    """Binds `folders` of the real machine under `root`. Pods and containers go in `cgroup`."""

    def __init__(self, root, mount, cgroup, folders=("/sys", "/proc")):
        self.root = root
        self.cgroup = cgroup
        for folder in folders:
            self.path(folder).mkdir(parents=True)
            mount("--rbind", folder, self.path(folder))

    def path(self, name):
        return self.root / name.lstrip("/")

    def write(self, name, content=""):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(json.dumps(content))

    def name_docker(self, container_id, name):
        self.write(
            f"/var/lib/docker/containers/{container_id}/config.v2.json", {"Name": f"/{name}"}
        )

    def docker(self, name):
        container_id = secrets.token_hex(32)
        self.name_docker(container_id, name)
        return self.cgroup.make(f"docker-{container_id}.scope")

    def pod(self, namespace, name, *containers):
        """The cgroups of its containers, and then that of its sandbox."""
        uid = str(uuid.uuid4())
        self.write(f"/var/log/pods/{namespace}_{name}_{uid}/log")
        pod = self.cgroup / f"kubepods.slice/kubepods-pod{uid.replace('-', '_')}.slice"
        cgroups = []
        for container in (*containers, None):
            container_id = secrets.token_hex(32)
            facts = {
                "sandbox-namespace": namespace,
                "sandbox-name": name,
                "container-type": "container" if container else "sandbox",
            }
            if container:
                facts["container-name"] = container
                self.write(f"/var/log/containers/{name}_{namespace}_{container}-{container_id}.log")
            self.write(
                f"/run/containerd/io.containerd.runtime.v2.task/k8s.io/{container_id}/config.json",
                {"annotations": {f"io.kubernetes.cri.{key}": facts[key] for key in facts}},
            )
            cgroups.append(pod.make(f"cri-containerd-{container_id}.scope"))
        return cgroups


class Cluster:
    """A stage on which each cgroup is the container of a Deployment in the namespace "shop"."""

    def __init__(self, stage, host):
        self.stage, self.host = stage, host
        self.pods = stage.make("kubepods.slice")

    def __getattr__(self, name):
        return getattr(self.stage, name)

    def make(self, workload, suffix=SUFFIX, **settings):
        uid, container_id, pod = uuid.uuid4(), secrets.token_hex(32), workload + suffix
        self.host.write(f"/var/log/pods/shop_{pod}_{uid}/log")
        self.host.write(f"/var/log/containers/{pod}_shop_app-{container_id}.log")
        folder = f"kubepods-pod{str(uid).replace('-', '_')}.slice"
        parent = self.stage.make(folder, self.pods, **settings)
        return self.stage.make(f"cri-containerd-{container_id}.scope", parent)

    def share(self, disk):
        """The workload "database" reads from a disk. Gives what makes "backup" flood it."""

        def start(cgroup, **options):
            twins = [f"{self.v1}{cgroup.path}"] if self.v1 else []
            disk.fio(cgroup, join=twins, cpus_allowed=self.other_cpu, **options)

        self.shell.run(f"taskset -acp {self.other_cpu} {disk.server}")
        start(self.make("database"))
        backup = self.docker("backup")
        return lambda: start(backup, rw="write", ioengine="libaio", iodepth=16)

    def docker(self, name, **settings):
        container_id = secrets.token_hex(32)
        self.host.name_docker(container_id, name)
        return self.stage.make(f"docker-{container_id}.scope", **settings)


def contain(cgroup):
    """The words that run a command in a cgroup and in namespaces of its own, where /sys shows
    only that cgroup, as a container runtime would."""
    home = cgroup.make("container")
    return [
        *("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', home),
        *("unshare", "--mount", "--cgroup", "sh", "-c"),
        'umount --lazy "$0" && mount -t cgroup2 none "$0" && exec "$@"',
        cgroup.mount,
    ]
