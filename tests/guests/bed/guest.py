"""A QEMU guest under software emulation, with no network by default, and a root shell in it."""

import os
import select
import shlex
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from guests.bed.debian import run

FILES = Path(__file__).parent.parent / "files"
# Nothing takes this long unless it hangs, even on a loaded host.
PATIENCE = 180
# With several idle CPUs, QEMU can miss a wake-up and stand still. An empty line is an interrupt.
NUDGE_AFTER = 15
END = b"\n--- exit status "

# Under -icount the guest's clock follows its instructions, whatever else the host is doing. At
# 2^2 ns each, on QEMU's 1 GHz cycle counter, a mix-up of cycles and instructions shows.
CYCLES_PER_INSTRUCTION = 4
QEMU = {
    "arm64": "qemu-system-aarch64 -accel tcg -M virt,gic-version=3 -icount shift=2",
    "amd64": "qemu-system-x86_64 -accel tcg,thread=single -M q35",
}
CONSOLE = {"arm64": "ttyAMA0", "amd64": "ttyS0"}
KERNEL_OPTIONS = "quiet panic=-1 nosoftlockup mitigations=off cryptomgr.notests"
MODEL = {"arm64": "neoverse-n1", "amd64": "qemu64"}


class Guest:
    """Boots a throw-away copy of `root`, with each of `files` (guest path: host path) added.

    What the guest writes to /dev/output appears in the host's file `output`.
    """

    def __init__(
        self,
        folder,
        architecture,
        kernel,
        root,
        files,
        cpus=1,
        model=None,
        boot="",
        nic="none",
        megabytes=1536,
    ):
        self.console, self.output = folder / "console", folder / "output"
        self.cpus = cpus
        options = f"""
            -cpu {model or MODEL[architecture]} -smp {cpus} -m {megabytes}
            -nodefaults -display none -no-reboot -serial file:console
            -kernel vmlinuz -initrd initrd -drive file=disk,format=raw,if=virtio,snapshot=on
            -device virtio-serial-pci
            -chardev stdio,id=shell,signal=off -device virtserialport,chardev=shell,nr=1
            -chardev file,id=output,path=output -device virtserialport,chardev=output,nr=2
        """
        line = f"console={CONSOLE[architecture]} {KERNEL_OPTIONS} {boot}"
        (folder / "vmlinuz").symlink_to(kernel / "vmlinuz")
        (folder / "disk").symlink_to(root / "disk")
        _make_initrd(folder, kernel, root, files)
        self.process = subprocess.Popen(
            [*QEMU[architecture].split(), *options.split(), "-nic", nic, "-append", line],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
        )

    def __enter__(self):
        try:
            self._receive("boot")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def attempt(self, script):
        """Runs a script under `sh -e`; gives its status, and its output and errors together."""
        line = script.replace("\\", "\\\\").replace("\n", "\\n")
        self.process.stdin.write(f"{line}\n".encode())
        self.process.stdin.flush()
        return self._receive(script)

    def run(self, script):
        status, output = self.attempt(script)
        assert status == 0, f"status {status} from: {script}\n{output}"
        return output.strip()

    @contextmanager
    def until_killed(self, script):
        """The script leaves a process and prints its id. That process ends with the block."""
        pid = self.run(script)
        try:
            yield
        finally:
            self.run(f"kill {pid}; while kill -0 {pid}; do sleep 0.01; done")

    def write(self, path, text):
        self.run(f"printf %s {shlex.quote(text)} >{path}")

    def now(self):
        return float(self.run("busybox sh -c 'echo $EPOCHREALTIME'"))

    def set_online(self, online, *cpus):
        for cpu in cpus:
            self.write(f"/sys/devices/system/cpu/cpu{cpu}/online", str(int(online)))

    def _receive(self, what):
        data, deadline = b"", time.monotonic() + PATIENCE
        while not (END in data and data.rpartition(END)[2].endswith(b"\n")):
            left = max(0, deadline - time.monotonic())
            ready, _, _ = select.select([self.process.stdout], [], [], min(left, NUDGE_AFTER))
            if not ready and left > NUDGE_AFTER:
                self.process.stdin.write(b"\n")
                self.process.stdin.flush()
                continue
            chunk = os.read(self.process.stdout.fileno(), 1 << 16) if ready else b""
            if not chunk:
                self.process.kill()  # its shell is stuck: the tests that follow fail at once
                console = self.console.read_text(errors="replace")[-4000:]
                raise AssertionError(f"no answer to: {what}\n{data[-2000:]}\nconsole:\n{console}")
            data += chunk
        output, _, status = data.rpartition(END)
        return int(status), output.decode(errors="replace")


def _make_initrd(folder, kernel, root, files):
    tree = folder / "initrd.d"
    contents = {
        "init": FILES / "init",
        "busybox": root / "tree/bin/busybox",
        "modules": kernel / "modules",
        "files/guest/shell": FILES / "shell",
    }
    contents |= {f"files{path}": source for path, source in files.items()}
    for path, source in contents.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, tree / path)
    run("sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 >../initrd", cwd=tree)
    shutil.rmtree(tree)
