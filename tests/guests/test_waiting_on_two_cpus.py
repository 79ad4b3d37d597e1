"""Live tests of tasks that are moved, on Debian's kernels."""

import pytest
from guests import test_waiting as waiting
from live import test_waiting as live

CPUS = 2

guest, stage = waiting.guest, waiting.stage


@pytest.fixture(scope="module")
def version():
    """extra/test_migrations.py has both."""
    return "v2"


test_moves = live.test_tasks_that_move_themselves
test_sleep = live.test_sleep_is_no_wait_also_for_a_task_that_is_moved_as_it_falls_asleep
