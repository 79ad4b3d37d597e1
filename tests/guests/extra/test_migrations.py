"""Tasks that move between CPUs, with the cpu controller on each cgroup version."""

from guests import test_waiting as waiting
from guests import test_waiting_on_two_cpus as two_cpus
from live import test_waiting as live

CPUS = 2

version, guest, stage = waiting.version, waiting.guest, waiting.stage

test_moves, test_sleep = two_cpus.test_moves, two_cpus.test_sleep
test_regrouping = live.test_a_task_that_is_moved_under_one_quota_stays_throttled
test_one_task_under_a_quota = live.test_throttled_time_is_what_cpu_stat_implies
