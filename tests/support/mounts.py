"""Mounts that only one test and its children see."""

import ctypes
import os
import subprocess
from contextlib import contextmanager

import pytest

CLONE_FS = 0x200
CLONE_NEWNS = 0x20000
MNT_DETACH = 2


def _call(name, *args):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*args) != 0:
        raise OSError(ctypes.get_errno(), name)


def mount(*args):
    subprocess.run(["mount", "--no-mtab", *map(str, args)], check=True)


@contextmanager
def private_mounts():
    """Moves this process to a new mount namespace for a while, and gives mount()."""
    folder = os.getcwd()
    root = os.open("/", os.O_PATH)
    with open("/proc/self/ns/mnt") as original:
        _call("unshare", CLONE_NEWNS)
        try:
            mount("--make-rprivate", "/")
            yield mount
        finally:
            # setns() refuses while a test's thread shares our working directory.
            _call("unshare", CLONE_FS)
            _call("setns", original.fileno(), CLONE_NEWNS)
            # It also takes us out of a chroot.
            os.chdir(root)
            os.chroot(".")
            os.close(root)
            os.chdir(folder)


@contextmanager
def hung(folder):
    """FUSE with nobody behind it."""
    libc = ctypes.CDLL(None, use_errno=True)
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("needs /dev/fuse")
    with open("/dev/fuse", "r+b", buffering=0) as device:
        options = f"fd={device.fileno()},rootmode=40000,user_id=0,group_id=0,allow_other"
        if libc.mount(b"none", bytes(folder), b"fuse", 0, options.encode()) != 0:
            pytest.skip(f"cannot mount FUSE: {os.strerror(ctypes.get_errno())}")
        try:
            yield
        finally:
            libc.umount2(bytes(folder), MNT_DETACH)
