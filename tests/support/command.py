"""Runs the built command."""

import json
import subprocess
from dataclasses import dataclass

from support import COMMAND, PATIENCE


@dataclass
class Result:
    returncode: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        """The objects that --json printed."""
        return [json.loads(line) for line in self.stdout.splitlines()]


def assert_no_sanitizer_report(text):
    assert "Sanitizer" not in text and "runtime error:" not in text, text


def run(*args, status=0, prefix=(), timeout=PATIENCE, **popen):
    """Runs collectd-perf, after the words of `prefix`, and expects that exit status (None: any)."""
    done = subprocess.run(
        [*map(str, prefix), COMMAND, *map(str, args)],
        capture_output=True,
        text=True,
        errors="surrogateescape",
        timeout=timeout,
        **popen,
    )
    assert_no_sanitizer_report(done.stderr)
    assert done.returncode >= 0, f"ended by signal {-done.returncode}\n{done.stderr}"
    assert status in (None, done.returncode), f"{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
    return Result(done.returncode, done.stdout, done.stderr)
