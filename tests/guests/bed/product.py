"""The project, built for guests."""

import os
import re

from guests.bed.debian import run
from guests.bed.guest import FILES
from support import SOURCE

DISK_PACKAGES = ["dmsetup", "e2fsprogs", "fio", "libfuse3-dev", "mdadm", "mount", "xfsprogs"]


def development_packages():
    """The libraries and headers that the project builds against."""
    relations = re.search(r"Build-Depends:(.*?)\n\S", (SOURCE / "debian/control").read_text(), re.S)
    return re.findall(r"^\s*(\S+-dev)\b[^<\n]*$", relations[1], re.MULTILINE)


def _compiler(sysroot):
    return f"clang --target=aarch64-linux-gnu --sysroot={sysroot} -fuse-ld=lld -Qunused-arguments"


def cross_build_slow_file(folder, sysroot):
    source, program = SOURCE / "tests/support/slow_file.c", folder / "slow-file"
    run(*_compiler(sysroot).split(), "-D_GNU_SOURCE", "-O2", "-o", program, source, "-lfuse3")
    return program


def cross_build(folder, sysroot):
    """Builds for arm64 with the project's own configure, clang and Debian's arm64 libraries."""
    compiler = _compiler(sysroot)
    # The host's flags, such as a sanitizer, are not for the guest.
    environment = {name: value for name, value in os.environ.items() if not name.endswith("FLAGS")}
    if not (folder / "Makefile").exists():
        run(
            SOURCE / "configure",
            "--host=aarch64-linux-gnu",
            "--enable-werror",
            f"--with-collectd-headers={sysroot}/usr/include/collectd",
            f"CC={compiler}",
            "CFLAGS=-O2",
            f"PKG_CONFIG_LIBDIR={sysroot}/usr/lib/aarch64-linux-gnu/pkgconfig",
            f"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR={sysroot} pkg-config",
            cwd=folder,
            env=environment,
        )
    run("make", "-j2", cwd=folder, env=environment)
    flags = ["-O2", "-Wall", "-Wextra", "-Werror"]
    run(*compiler.split(), *flags, "-o", folder / "rival", FILES / "rival.c")
