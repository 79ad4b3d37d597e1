"""Kernels and root file systems for guests, made from this machine's apt sources."""

import fcntl
import hashlib
import lzma
import os
import shutil
import subprocess
from pathlib import Path

from support import SOURCE

KERNELS = {"6.1": "linux-image-cloud-{}", "6.12": "linux-image-6.12-cloud-{}"}
OTHER_KERNELS = {
    "6.1-rt": "linux-image-rt-{}",
    "5.10": "linux-image-cloud-{}",
    "backports": "linux-image-cloud-{}",
    "backports-rt": "linux-image-rt-{}",
}
# Kernels of another release than this machine's.
SUITES = {"5.10": "bullseye", "backports": "trixie-backports", "backports-rt": "trixie-backports"}
MODULES = ["virtio_pci", "virtio_blk", "virtio_console", "overlay", "ext4"]
MORE_MODULES = {
    "network": ["virtio_net", "veth"],
    "disks": ["loop", "fuse", "crc32c_generic", "xfs", "dm-mod", "raid0"],
}


def run(*command, **options):
    """Runs a command on the host and gives its output, which a failure shows."""
    done = subprocess.run(
        [str(word) for word in command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    if done.returncode:
        raise RuntimeError(f"{command[:4]} failed:\n{done.stdout[-6000:]}")
    return done.stdout


class Cache:
    """Folders that are made once, by whichever test process needs them first."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def get(self, name, make, key="", keep=False):
        """Calls make(folder) unless that was done with this key. It starts empty unless `keep`."""
        folder, digest = self.folder / name, hashlib.sha256(repr(key).encode()).hexdigest()
        with open(self.folder / f"{name}.key", "a+") as stamp:
            fcntl.flock(stamp, fcntl.LOCK_EX)
            stamp.seek(0)
            if stamp.read() != digest or not folder.exists():
                stamp.truncate(0)
                if folder.exists() and not keep:
                    shutil.rmtree(folder)
                folder.mkdir(exist_ok=True)
                make(folder)
                stamp.write(digest)
        return folder


class Debian:
    """One architecture's packages. apt's state is private, so the host's is left alone."""

    def __init__(self, cache, architecture, session):
        self.cache, self.architecture, self.session = cache, architecture, session

    def kernel(self, series, more=None):
        """A folder with the newest `vmlinuz` of a series, and `modules` in the order to load."""
        suite, modules = SUITES.get(series), MODULES + MORE_MODULES.get(more, [])
        meta = (KERNELS | OTHER_KERNELS)[series].format(self.architecture)

        def make(folder):
            (package,) = self._depends(meta, "linux-image-", suite)
            # Newer kernels come in several packages.
            for each in self._depends(
                package, ("linux-base-", "linux-binary-", "linux-modules-"), suite
            ) or [package]:
                self._apt("apt-get", "download", each, suite=suite, cwd=folder)
                (archive,) = folder.glob("*.deb")
                run("dpkg-deb", "--extract", archive, folder / "tree")
                archive.unlink()
            release = package.removeprefix("linux-image-")
            if not (folder / "tree/lib").exists():
                (folder / "tree/lib").symlink_to("usr/lib")
            next((folder / "tree").rglob("vmlinuz*")).rename(folder / "vmlinuz")
            _copy_modules(folder / "tree", release, modules, folder / "modules")
            shutil.rmtree(folder / "tree")

        name = "-".join(filter(None, [self.architecture, "linux", series, more]))
        return self.cache.get(name, make, (meta, modules))

    def root(self, name, packages, install=False):
        """A folder with `tree` and its image `disk`: the packages and all that they depend on.

        They are only unpacked, unless `install` has dpkg set them up in a chroot, which takes the
        host's architecture.
        """

        def make(folder):
            archives, tree = folder / "archives", folder / "tree"
            (archives / "partial").mkdir(parents=True)
            options = ["--yes", "--download-only", "--no-install-recommends"]
            self._apt(
                "apt-get", f"-oDir::Cache::Archives={archives}", *options, "install", *packages
            )
            _unpack(archives, tree)
            if install:
                _install(archives, tree)
            shutil.rmtree(archives, ignore_errors=True)
            make_disk(folder)

        return self.cache.get(f"{self.architecture}-{name}", make, sorted(packages))

    def _depends(self, package, prefix, suite):
        lines = map(str.split, self._apt("apt-cache", "depends", package, suite=suite).splitlines())
        return [
            words[1] for words in lines if words[0] == "Depends:" and words[1].startswith(prefix)
        ]

    def _apt(self, tool, *arguments, suite=None, **options):
        listing = self.cache.folder / f"{suite}.list"

        def settings(state):
            sources = [f"-oDir::Etc::SourceList={listing}", "-oDir::Etc::SourceParts=-"]
            return [
                *(sources if suite else []),
                f"-oAPT::Architecture={self.architecture}",
                f"-oAPT::Architectures={self.architecture}",
                f"-oDir::State::Lists={state}",
                "-oDir::State::Status=/dev/null",
                f"-oDir::Cache={state}",
                "-oDebug::NoLocking=true",
                "-oAcquire::Retries=3",
            ]

        def update(state):
            (state / "partial").mkdir()
            if suite:
                mirror = run(SOURCE / "scripts/bootstrap").strip()
                listing.write_text(f"deb {mirror} {suite} main\n")
            run("apt-get", *settings(state), "--error-on=any", "update")

        state = self.cache.get(f"{self.architecture}-{suite or 'apt'}", update, self.session)
        return run(tool, *settings(state), *arguments, env=os.environ | {"LC_ALL": "C"}, **options)


def make_disk(root):
    (root / "disk").unlink(missing_ok=True)
    run("/sbin/mke2fs", "-q", "-text4", "-O^has_journal", "-d", root / "tree", root / "disk", "2G")


def _copy_modules(tree, release, modules, target):
    run("/sbin/depmod", "--basedir", tree, release)
    query = ["--dirname", tree, "--set-version", release, "--config=/dev/null", "--show-depends"]
    lines = run("/sbin/modprobe", *query, "--all", *modules).splitlines()
    paths = dict.fromkeys(Path(line.split()[1]) for line in lines if line.startswith("insmod"))
    target.mkdir()
    for index, path in enumerate(paths):
        code = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        (target / f"{index:02}-{path.name.removesuffix('.xz')}").write_bytes(code)


def _unpack(archives, tree):
    for name in ["bin", "sbin", "lib", "lib64"]:
        (tree / "usr" / name).mkdir(parents=True)
        (tree / name).symlink_to(f"usr/{name}")
    script = 'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink -C "$2"'
    for archive in sorted(archives.glob("*.deb")):
        run("bash", "-o", "pipefail", "-c", script, "unpack", archive, tree)


def _install(archives, tree):
    archives.rename(tree / "archives")
    (tree / "var/lib/dpkg/status").touch()
    (tree / "dev/null").touch()
    policy = tree / "usr/sbin/policy-rc.d"  # no service may start on the host
    policy.write_text("#!/bin/sh\nexit 101\n")
    policy.chmod(0o755)
    script = """
        dpkg="dpkg --force-depends --force-unsafe-io --install"
        $dpkg /archives/base-passwd_* /archives/mawk_*
        $dpkg /archives/base-files_* /archives/dpkg_* /archives/debconf_*
        $dpkg --skip-same-version /archives/*.deb
        rm -r /archives /dev/null /usr/sbin/policy-rc.d
    """
    environment = {"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive"}
    run("chroot", tree, "sh", "-ec", script, env=environment)
