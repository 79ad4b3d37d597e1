import pytest


@pytest.fixture
def on(machine, tables):
    """on("skylakex") gives the flags for that mock machine with the kernel's tables."""
    return lambda name: ["--host-root", machine(name), "--event-tables", tables]
