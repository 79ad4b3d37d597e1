"""What needs a guest with one CPU, on the newest kernel that Debian has."""

from guests import test_waiting as waiting
from guests.extra import test_backports as backports

guest, stage, version, kernel = waiting.guest, waiting.stage, backports.version, backports.kernel

test_starving = waiting.test_starving
