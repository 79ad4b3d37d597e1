"""Disks with a known service time, on this machine or in a guest, and fio's work on them."""

import itertools
import json
import re
import shutil
import subprocess
from collections import namedtuple
from contextlib import ExitStack, contextmanager

import pytest

# It serves `channels` requests at a time, each in `microseconds`, and `iops` a second if not 0.
Model = namedtuple("Model", "channels microseconds iops")
SERIAL = Model(1, 2000, 0)
BUDGET = Model(64, 1000, 400)
PARALLEL = Model(64, 2000, 0)

# Completed requests, and the sum of their times in nanoseconds. `syncs` are fio's calls of fsync.
Work = namedtuple("Work", "requests time syncs sync_time", defaults=[0, 0])

MKFS = {"ext4": "mkfs.ext4 -q -E nodiscard,lazy_itable_init=0", "xfs": "mkfs.xfs -q -K"}

_numbers = itertools.count()


def keep_fio_in_memory(mount, folder):
    """Covers its files with copies, or its faults would be requests to the machine's disk.

    Locking the files is not enough: the kernel still evicts some of their large folios.
    """
    fio = shutil.which("fio")
    folder.mkdir()
    mount("-t", "ramfs", "none", folder)
    for path in [
        fio,
        *re.findall(r"/\S+(?= \()", subprocess.check_output(["ldd", fio], text=True)),
    ]:
        mount("--bind", shutil.copy(path, folder), path)


def _is_alive(pid):
    return f"grep -qs '^State:.[^Z]' /proc/{pid}/task/*/status"


def statistics(shell, name):
    """A block device's own account of its reads, writes and discards, in whole milliseconds."""
    fields = [int(word) for word in shell.run(f"cat /sys/class/block/{name}/stat").split()]
    return Work(
        sum(fields[at] for at in (0, 4, 11)), sum(fields[at] for at in (3, 7, 14)) * 10**6
    )


class Disk:
    """A loop device over slow_file.c, for the length of a block.

    `shell` is a guest or a support.stage.Host, and `folder` is for files. The device is `path`,
    `name` or `number` (7:8). With a `filesystem`, "ext4" or "xfs", that is mounted at `mounted`.
    """

    def __init__(self, shell, folder, model=SERIAL, filesystem=None, megabytes=1024):
        self.shell, self.model, self.megabytes = shell, model, megabytes
        self.folder, self.filesystem = f"{folder}/disk{next(_numbers)}", filesystem
        self.mounted = f"{self.folder}/mounted"
        self.twins = {}

    def __enter__(self):
        with ExitStack() as self.undo:
            # fio's reports are not to be requests to another disk.
            self._do(
                f"mkdir {self.folder}; mount -t tmpfs none {self.folder}",
                f"umount -l {self.folder}",
            )
            self._attach(f"{self.folder}/file")
            if self.filesystem:
                self.shell.run(f"{MKFS[self.filesystem]} {self.path}")
                # The kernel closes the files of a killed job's requests a moment after its end.
                unmount = f"until umount {self.mounted}; do sleep 0.05; done"
                self._do(f"mount {self.path} {self.mounted}", unmount)
            self.undo = self.undo.pop_all()
        return self

    def __exit__(self, *_):
        self.undo.close()

    def _do(self, script, undo):
        output = self.shell.run(script)
        self.undo.callback(self.shell.run, undo.replace("OUTPUT", output))
        return output

    def _attach(self, file):
        self.server = self._do(
            f"""mkdir -p {self.mounted}; : >{file}
            slow-file {file} {self.megabytes} {' '.join(map(str, self.model))} >{file}.log 2>&1 &
            until [ -s {file} ]; do kill -0 $! || {{ cat {file}.log; exit 1; }}; sleep 0.01; done
            echo $!""",
            f"umount -l {file}",
        )
        self.path = self._do(
            f"/sbin/losetup --find --show --direct-io=on {file}", "/sbin/losetup -d OUTPUT"
        )
        self.name = self.path.removeprefix("/dev/")
        self.number = self.shell.run(f"cat /sys/block/{self.name}/dev")

    def set(self, setting, value):
        """Changes a file in the device's queue/ folder, which outlives the disk, until the end."""
        file = f"/sys/block/{self.name}/queue/{setting}"
        self._do(
            rf"sed 's/.*\[\(.*\)\].*/\1/' {file}; echo {value} >{file}", f"echo OUTPUT >{file}"
        )

    @contextmanager
    def hung(self):
        """No request completes during the block."""
        self.shell.run(f"kill -STOP {self.server}")
        try:
            yield
        finally:
            self.shell.run(f"kill -CONT {self.server}")

    def slow_down(self):
        """Requests take eight times as long from now on."""
        self.shell.run(f"kill -USR1 {self.server}")

    def stack(self, kind):
        """Puts a device of another kind on top, "loop", "dm" or "md", and gives its path."""
        if kind == "loop":
            return self._do(
                f"/sbin/losetup -f --show --direct-io=on {self.path}", "/sbin/losetup -d OUTPUT"
            )
        if kind == "md":
            build = f"mdadm --build /dev/md0 --quiet --force --level=0 --raid-devices=1 {self.path}"
            # The first to open it looks for partitions.
            return self._do(f"{build}; : </dev/md0; echo /dev/md0", "mdadm --quiet --stop OUTPUT")
        table = f"0 {self.megabytes << 11} linear {self.path} 0"
        return self._do(
            f"dmsetup create {self.name} --noudevsync --table '{table}'; echo /dev/dm-0",
            f"dmsetup remove --noudevsync {self.name}",
        )

    @contextmanager
    def writing_back(self):
        """The kernel's workers write the file system's dirty pages. The block ends when they do."""
        pid = self.shell.run(f"sync -f {self.mounted} >/dev/null 2>&1 & echo $!")
        try:
            yield
        finally:
            self.shell.run(f"while {_is_alive(pid)}; do sleep 0.05; done")

    def _own_v1_folder(self, controller):
        name = {"io": "blkio"}.get(controller, controller)
        return self.shell.run(
            f"""mount=$(awk '$3 == "cgroup" && $4 ~ /{name}/ {{ print $2; exit }}' /proc/mounts)
            [ -z "$mount" ] || sed -n "s|^[0-9]*:{name}:|$mount|p" /proc/self/cgroup"""
        )

    def can_control(self, cgroup, controller="io"):
        enabled = self.shell.run(f"cat {cgroup.mount}/cgroup.subtree_control").split()
        return controller in enabled or bool(self._own_v1_folder(controller))

    def control(self, cgroup, iops=None, controller="io"):
        """Gives a cgroup a controller, and perhaps a limit of reads and of writes a second.

        Where that is on cgroup v1, the cgroup gets a twin there, which fio() joins.
        """
        if not self.can_control(cgroup, controller):
            pytest.skip(f"the {controller} controller is not enabled at the top")
        v1 = self._own_v1_folder(controller)
        parts = cgroup.path.strip("/").split("/")
        if v1:
            twin = f"{v1}/{'-'.join(parts)}-{self.name}"
            self.twins.setdefault(cgroup.path, []).append(twin)
            self._do(f"mkdir {twin}", f"until rmdir {twin}; do sleep 0.02; done")
            files = [f"{twin}/blkio.throttle.{way}_iops_device" for way in ("read", "write")]
            limit = f"echo {self.number} {iops} | tee {' '.join(files)}"
        else:
            for depth in range(1, len(parts)):
                above = "/".join([str(cgroup.mount), *parts[:depth]])
                self.shell.run(f"echo +{controller} >{above}/cgroup.subtree_control")
            limit = f"echo {self.number} riops={iops} wiops={iops} >{self._home(cgroup)}/io.max"
        if iops:
            self.shell.run(limit)

    def _home(self, cgroup):
        return f"{cgroup.mount}{cgroup.path}"

    def fio(self, cgroup, seconds=600, join=(), **options):
        """Starts fio in a cgroup, and in the cgroup v1 folders `join`. It has begun on return.

        By default it makes direct, random reads of 4 kB, one at a time. `options` are fio's own.
        On a file system, each job has a new file unless it is given a `filename`.
        """
        job = f"job{next(_numbers)}"
        defaults = {"rw": "randread", "direct": 1, "bs": "4k", "size": "16m"}
        defaults |= {"zero_buffers": 1, "invalidate": 0}
        defaults["filename"] = f"{self.mounted}/{job}" if self.filesystem else self.path
        fixed = {"name": job, "thread": 1, "time_based": 1, "runtime": f"{int(seconds * 1000)}ms"}
        homes = [self._home(cgroup), *join, *self.twins.get(cgroup.path, [])]
        fio = Fio(self.shell, f"{self.folder}/{job}", homes, defaults | options | fixed)
        self.undo.callback(fio.end, "KILL")
        fio.wait_until_begun()
        return fio


class Fio:
    """It joins its cgroups once it has laid out its files, so that they get only the work.

    It keeps looking for a file in TMPDIR, maps its locale, and opens its time zone at the end. On a
    real disk, each can take a request or a lock.
    """

    def __init__(self, shell, file, homes, options):
        self.shell, self.file = shell, file
        options = options | {"output": file, "output-format": "json", "group_reporting": 1}
        words = " ".join(f"--{name}={value}" for name, value in options.items())
        joins = "".join(f"echo $PPID >{home}/cgroup.procs && " for home in homes)
        self.pid = shell.run(
            f"""cd $(dirname {file}); export TMPDIR=/dev/null TZ=/dev/null LC_ALL=C
            fio {words} --exec_prerun='{joins}: >{file}.begun' >{file}.log 2>&1 & echo $!"""
        )
        self.is_alive = _is_alive(self.pid)

    def wait_until_begun(self):
        self.shell.run(
            f"""until [ -e {self.file}.begun ]; do
                {self.is_alive} || {{ cat {self.file}.log; exit 1; }}; sleep 0.02
            done"""
        )

    def end(self, signal=None):
        if self.pid:
            kill = f"kill -{signal} {self.pid} || :" if signal else ""
            self.shell.run(f"{kill}\nwhile {self.is_alive}; do sleep 0.05; done")
        self.pid = None

    def wait(self):
        """Waits for its end, and gives its Work: from submission to completion, as it saw that."""
        self.end()
        text = self.shell.run(f"cat {self.file}.log {self.file}")
        assert "{" in text, text
        (job,) = json.JSONDecoder().raw_decode(text[text.index("{") :])[0]["jobs"]
        assert job["error"] == 0, text
        reads, writes, syncs = (job[kind]["lat_ns"] for kind in ("read", "write", "sync"))
        time = reads["N"] * reads["mean"] + writes["N"] * writes["mean"]
        return Work(reads["N"] + writes["N"], time, syncs["N"], syncs["N"] * syncs["mean"])

    def stop(self):
        self.end("INT")
        return self.wait()
