"""What the scenes of the judge's tests are made of, with quick stand-ins for real programs."""

import json
import shlex
from contextlib import ExitStack, contextmanager

from support.disks import SERIAL, Disk
from support.stage import FOREVER, SPIN

MEBIBYTE = 1 << 20

# Each send is 64 packets to the receiving side, which RPS runs on another CPU. After a burst has
# arrived there, that CPU gets a rest, so that they take about two thirds of its time.
FLOOD = """
import socket, time
sink, source, echo = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(3))
for each in sink, echo:
    each.bind(("127.0.0.1", 0))
source.setsockopt(socket.IPPROTO_UDP, 103, 100)
source.connect(sink.getsockname())
while True:
    start = time.monotonic()
    for _ in range(40):
        source.send(bytes(6400))
    echo.sendto(b"?", echo.getsockname())
    echo.recv(1)
    time.sleep((time.monotonic() - start) / 5)
"""


class Scene:
    """Programs in the cgroups of a support.stage.Stage. All of them end with the block."""

    seconds = 0.8  # for which `why` watches
    encoder = "encoder"

    def __init__(self, stage, folder):
        self.stage, self.shell, self.folder = stage, stage.shell, folder
        self.make = stage.make
        self.twins = {}  # for each cgroup, the folders of cgroup v1 that its programs join
        self.before_end, self.undo = ExitStack(), ExitStack()  # either side of the programs' end

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.before_end.close()
        top = self.home(self.stage.top)
        self.shell.run(
            f"""echo 1 >{top}/cgroup.kill
            until grep -q 'populated 0' {top}/cgroup.events; do sleep 0.02; done"""
        )
        self.undo.close()

    def home(self, cgroup):
        return f"{cgroup.mount}{cgroup.path}"

    def start(self, cgroup, command, cpu=None):
        """Gives its PID. It is on the stage's CPU, unless `cpu` is another or "any"."""
        homes = [self.home(cgroup), *self.twins.get(cgroup.path, [])]
        homes += [f"{self.stage.v1}{cgroup.path}"] if self.stage.v1 else []
        joins = "".join(f"echo $$ >{home}/cgroup.procs; " for home in homes)
        pin = "" if cpu == "any" else f"taskset -c {self.stage.cpu if cpu is None else cpu}"
        script = shlex.quote(f"{joins}exec {pin} {command}")
        return int(
            self.shell.run(
                f"""sh -ec {script} >>{self.folder}/log 2>&1 </dev/null &
                while grep -qsx sh /proc/$!/comm && ! grep -qs '^State:.Z' /proc/$!/status
                do sleep 0.01; done; echo $!"""
            )
        )

    def kill(self, cgroup):
        self.shell.run(f"echo 1 >{self.home(cgroup)}/cgroup.kill")

    def program(self, name):
        """The workload under another name."""
        self.shell.run(f"ln -sf $(command -v workload) {self.folder}/{name}")
        return f"{self.folder}/{name}"

    def controller(self, cgroup, name):
        """The cgroup's folder for a controller, and whether that is of version 1."""
        v1 = self.shell.run(f"awk '$3 == \"cgroup\" && $4 ~ /{name}/ {{ print $2 }}' /proc/mounts")
        if not v1:
            if name != "freezer":
                self.shell.run(f"echo +{name} >{self.home(cgroup)}/../cgroup.subtree_control")
            return self.home(cgroup), False
        self.shell.run(f"mkdir -p {v1}{cgroup.path}")
        top = f"{v1}{self.stage.top.path}"
        self.undo.callback(self.shell.run, f"[ ! -d {top} ] || find {top} -depth -type d -delete")
        self.twins.setdefault(cgroup.path, []).append(f"{v1}{cgroup.path}")
        return f"{v1}{cgroup.path}", True

    def limit_memory(self, cgroup, size):
        """Gives the file that has the limit."""
        folder, is_v1 = self.controller(cgroup, "memory")
        file = f"{folder}/{'memory.limit_in_bytes' if is_v1 else 'memory.max'}"
        self.shell.run(f"echo {size} >{file}")
        return file

    def set_idle(self, cgroup):
        self.shell.run(f"echo 1 >{self.stage.v1 or cgroup.mount}{cgroup.path}/cpu.idle")

    def disk(self, model=SERIAL, filesystem="ext4"):
        return self.undo.enter_context(Disk(self.shell, self.folder, model, filesystem))

    def limit_io(self, cgroup, disk, iops):
        disk.control(cgroup, iops)
        self.twins.setdefault(cgroup.path, []).extend(disk.twins.get(cgroup.path, []))

    @contextmanager
    def frozen(self, file, frozen, thawed):
        self.shell.run(f"echo {frozen} >{file}")
        try:
            yield
        finally:
            self.shell.run(f"echo {thawed} >{file}")

    def why(self, *cgroups, flags="", seconds=None):
        names = " ".join(each.path for each in cgroups) or f"--cgroup '{self.stage.top.pattern}'"
        command = (
            f"collectd-perf why --ignore-cgroup / -I {seconds or self.seconds} {flags} {names}"
        )
        output = self.shell.run(command)
        print(output)
        return output

    def answer(self, *cgroups, **settings):
        return json.loads(self.why(*cgroups, flags="--json", **settings))

    def causes(self, cgroup, **settings):
        return self.answer(cgroup, **settings)["cgroups"][0]["causes"]

    # The parts that real programs play in tests/scenes.

    def serve(self, cgroup):
        """A server of one thread, under a load that keeps it busy."""
        self.start(cgroup, f"{self.program('server')} {FOREVER} burn 1000 doze 50")

    serve_pages = serve

    def idle(self, cgroup):
        self.start(cgroup, f"{self.program('server')} {FOREVER} sleep 100")

    def encode(self, cgroup):
        return self.start(cgroup, f"{self.program(self.encoder)} {SPIN}")

    def compute_in_threads(self, cgroup):
        self.stage.go(self.stage.add(cgroup, count=16))

    def commit(self, cgroup, disk):
        """Writes and syncs, one at a time."""
        self.fio(cgroup, disk, rw="write", direct=0, fdatasync=1, size="1m")

    def wait_for_lock(self, cgroup):
        self.start(cgroup, f"flock {self.folder}/lock sleep 600")
        self.start(cgroup, f"flock {self.folder}/lock sleep 600")

    def call(self, cgroup, callee):
        """Has a client in one cgroup wait for each answer of a server in another."""
        self.shell.run(f"mkfifo {self.folder}/answers")
        work = f"while workload spin 20; do echo; done >{self.folder}/answers"
        self.start(callee, f"bash -c '{work}'")
        self.start(cgroup, f"cat {self.folder}/answers", cpu=self.stage.other_cpu)

    # The same in both forms.

    def fio(self, cgroup, disk, **options):
        twins = [*self.twins.get(cgroup.path, [])]
        twins += [f"{self.stage.v1}{cgroup.path}"] if self.stage.v1 else []
        return disk.fio(cgroup, join=twins, **options)

    def flood_disk(self, cgroup, disk, direct=1):
        depth = {"ioengine": "libaio", "iodepth": 16} if direct else {}
        size = {"bs": "64k", "size": "256m"}
        return self.fio(cgroup, disk, rw="randwrite", direct=direct, **size, **depth)

    def thrash(self, cgroup, disk, engine="psync"):
        """Reads a file again and again that is larger than the memory limit that this sets."""
        limit, file = self.limit_memory(cgroup, 64 * MEBIBYTE), f"{disk.mounted}/data"
        self.shell.run(f"dd if=/dev/zero of={file} bs=4M count=24 oflag=direct 2>&1")
        options = {"rw": "read", "direct": 0, "size": "96m", "invalidate": 0, "bs": "64k"}
        job = self.fio(cgroup, disk, filename=file, ioengine=engine, **options)
        stat = limit.rsplit("/", 1)[0] + "/memory.stat"
        self.shell.run(
            f"until grep -q '^workingset_refault_file [1-9]' {stat}; do sleep 0.05; done"
        )
        return limit, job

    def flood_packets(self, cgroup):
        """Sends to itself from the other CPU for two minutes, in its own network namespace."""
        self.shell.run(f"cat >{self.folder}/flood.py <<'END'{FLOOD}END")
        steps = f"""mount -t sysfs none /sys; ip link set lo up
            echo {1 << self.stage.cpu:x} >/sys/class/net/lo/queues/rx-0/rps_cpus
            exec timeout 120 /usr/bin/python3 {self.folder}/flood.py"""
        self.start(cgroup, f"unshare -nm sh -ec '{steps}'", cpu=self.stage.other_cpu)
        self.shell.run("sleep 0.3")
