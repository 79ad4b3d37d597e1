"""A cluster of one node. Its control plane runs on this machine's loopback, where it is quick.

The node is a guest with systemd, containerd, AppArmor and a kubelet. The API server is all that
its network reaches.
"""

import json
import secrets
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from guests.bed.debian import make_disk, run
from guests.bed.guest import Guest
from guests.bed.system import BASE, SHELL, SYSTEMD
from support import SOURCE, wait_for
from support.backends import Server, free_port

PROGRAMS = "etcd kube-apiserver kube-controller-manager kube-scheduler kubectl kubelet".split()
PACKAGES = [*BASE, "apparmor", "containerd", "containernetworking-plugins", "mount", "runc"]
# As the node sees them.
NODE, NODE_ADDRESS, API_ADDRESS = "node-1", "10.0.2.15", "10.0.2.100:6443"
# Pods start slowly under emulation, above all on a busy machine.
PATIENCE = 600
IMAGE, BOX = "localhost/collectd-perf:test", "localhost/box:1"

CONTAINERD = f"""version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{BOX}"
cni.bin_dir = "/usr/lib/cni"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.SystemdCgroup = true
"""
CNI = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "type": "ptp",
    "ipam": {"type": "host-local", "subnet": "10.1.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]},
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupDriver": "systemd",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "enableServer": False,
    "evictionHard": {"nodefs.available": "1Mi"},
    "imageGCHighThresholdPercent": 100,
    "makeIPTablesUtilChains": False,
    "resolvConf": "",
    "runtimeRequestTimeout": "10m",
}


def build_images(store, folder, packages, busybox):
    """Gives an archive of the Dockerfile's image, and one of an image with busybox alone."""
    storage = [f"--root={folder}/images", f"--runroot={folder}/run", "--storage-driver=vfs"]

    def bootstrap(tree):
        run(SOURCE / "scripts/bootstrap", "bookworm", tree)
        run("chroot", tree, "apt-get", "clean")

    def buildah(*arguments):
        return run("unshare", "--mount", "buildah", *storage, *arguments).strip()

    def commit(name, source, target, command):
        container = buildah("from", "scratch")
        buildah("copy", container, source, target)
        buildah("config", "--env=PATH=/usr/sbin:/usr/bin", f"--cmd={command}", container)
        buildah("commit", "--rm", container, name)

    commit("localhost/base", store.get("base-image", bootstrap), "/", "sh")
    commit(BOX, busybox, "/usr/bin/", "busybox sleep 1d")
    options = ["--isolation=chroot", "--pull-never", "--from=localhost/base", f"--tag={IMAGE}"]
    buildah("build", *options, "--file", SOURCE / "conf/kubernetes/Dockerfile", packages)
    archives = {IMAGE: folder / "collectd-perf.tar", BOX: folder / "box.tar"}
    for name, archive in archives.items():
        buildah("push", name, f"docker-archive:{archive}:{name}")
    shutil.rmtree(folder / "images")
    return list(archives.values())


def import_images(root, archives):
    """Has the node's own containerd unpack them here, which takes minutes under emulation."""
    script = """cd "$0"; mount --bind . .; cd "$0"; mount -t proc proc proc; mount --rbind /dev dev
        mount -t tmpfs none run
        chroot . containerd --config /import.toml &
        until [ -S run/containerd/containerd.sock ]; do kill -0 $!; sleep 0.1; done
        for archive; do chroot . ctr -n k8s.io images import - <"$archive"; done
        kill $!; wait"""
    (root / "tree/import.toml").write_text(
        'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n'
    )
    run(
        "unshare",
        "--mount",
        "--net",
        "--pid",
        "--fork",
        "sh",
        "-ec",
        script,
        root / "tree",
        *archives,
    )
    make_disk(root)


class Cluster:
    """Runs in a `with` block. `programs` has the path of each of PROGRAMS."""

    def __init__(self, debian, folder, kernel, programs, packages):
        self.folder, self.programs = folder, programs
        self.kernel = debian.kernel(kernel, "network")
        self.root = folder / "node"
        run("cp", "-a", debian.root("node", PACKAGES, install=True), self.root)
        self.busybox = self.root / "tree/bin/busybox"
        import_images(self.root, build_images(debian.cache, folder, packages, self.busybox))
        self.port, self.token = free_port(), secrets.token_hex()
        self.access = self._write_access("kubeconfig", f"127.0.0.1:{self.port}")

    def __enter__(self):
        with ExitStack() as stack:
            self._start_control_plane(stack)
            self.guest = stack.enter_context(self._boot())
            self._start_kubelet()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def kubectl(self, *arguments):
        return run(self.programs["kubectl"], self.access, f"--cache-dir={self.folder}", *arguments)

    def roll_out(self, namespace, workload):
        """Waits until the latest pods of a workload, such as deployment/cart, are running."""
        try:
            self.kubectl("-n", namespace, "rollout", "status", workload, f"--timeout={PATIENCE}s")
        except RuntimeError:
            print(self.kubectl("-n", namespace, "describe", "pods"))
            print(self.guest.attempt("journalctl -n 40 -u kubelet; tail /var/log/pods/*/*/*")[1])
            raise

    def write(self, name, content):
        (self.folder / name).write_text(content if type(content) is str else json.dumps(content))
        return self.folder / name

    def _write_access(self, name, address):
        cluster = {"server": f"https://{address}", "insecure-skip-tls-verify": True}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        return f"--kubeconfig={self.write(name, config)}"

    def _start_control_plane(self, stack):
        def serve(name, port, *options):
            (self.folder / name).mkdir()
            stack.enter_context(Server(self.folder / name, [self.programs[name], *options], port))

        key, port = self.folder / "key", free_port()
        store = f"http://127.0.0.1:{port}"
        run("openssl", "genrsa", "-out", key)
        tokens = self.write("tokens", f"{self.token},test,test,system:masters")
        etcd = f"""--data-dir={self.folder}/data --listen-peer-urls=http://127.0.0.1:{free_port()}
            --listen-client-urls={store} --advertise-client-urls={store}"""
        api = f"""--etcd-servers={store} --bind-address=127.0.0.1 --secure-port={self.port}
            --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
            --cert-dir={self.folder} --token-auth-file={tokens} --authorization-mode=RBAC
            --service-account-issuer=test --service-account-key-file={key}
            --service-account-signing-key-file={key} --service-cluster-ip-range=10.2.0.0/24"""
        serve("etcd", port, *etcd.split())
        serve("kube-apiserver", self.port, *api.split())
        wait_for(self._is_ready, "the API server", PATIENCE)
        slow_node = ["--node-monitor-grace-period=10m"]
        for name, more in [("kube-scheduler", []), ("kube-controller-manager", slow_node)]:
            port = free_port()
            options = f"--bind-address=127.0.0.1 --secure-port={port} --leader-elect=false"
            serve(name, port, self.access, *options.split(), *more)

    def _is_ready(self):
        with suppress(RuntimeError):
            return self.kubectl("get", "--raw=/readyz")

    def _boot(self):
        self._write_access("node-kubeconfig", API_ADDRESS)
        files = SHELL | {
            "/guest/kubelet": Path(self.programs["kubelet"]),
            "/guest/kubeconfig": self.folder / "node-kubeconfig",
            "/guest/kubelet.json": self.write("kubelet.json", KUBELET),
            "/etc/containerd/config.toml": self.write("containerd.toml", CONTAINERD),
            "/etc/cni/net.d/pods.conf": self.write("pods.conf", CNI),
        }
        relay = f"tcp:{API_ADDRESS}-cmd:{self.busybox} nc 127.0.0.1 {self.port}"
        nic = f"user,model=virtio-net-pci,restrict=on,guestfwd={relay}"
        return Guest(self.folder, "amd64", self.kernel, self.root, files, 2, boot=SYSTEMD, nic=nic)

    def _start_kubelet(self):
        self.guest.run(
            f"""ip link set lo up; ip link set eth0 up; ip address add {NODE_ADDRESS}/24 dev eth0
            systemctl start dbus containerd"""
        )
        self.guest.run(
            f"""systemd-run --unit kubelet /guest/kubelet --config=/guest/kubelet.json \\
                --kubeconfig=/guest/kubeconfig --hostname-override={NODE} \\
                --node-ip={NODE_ADDRESS}"""
        )
        for state in ["create", "condition=Ready"]:
            self.kubectl("wait", f"--for={state}", f"--timeout={PATIENCE}s", f"node/{NODE}")
