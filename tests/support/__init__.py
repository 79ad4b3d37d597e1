"""What the tests share. tests/conftest.py offers most of it as fixtures."""

import os
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", SOURCE / "build")).resolve()
COMMAND = BUILD / "collectd-perf"
PLUGIN = BUILD / "perf.so"
WORKLOAD = BUILD / "workload"

# Seconds after which a wait fails. No passing test comes near it, even on a busy machine.
PATIENCE = int(os.environ.get("PATIENCE", 60))


def wait_for(condition, what, timeout=PATIENCE):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return value
