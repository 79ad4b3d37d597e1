"""The packaged collectd in a guest, seen through the same calls as one on the host."""

import re
import shlex
from contextlib import contextmanager

from guests.bed.guest import PATIENCE
from support import BUILD, wait_for
from support.collectd import Collectd

LATE = re.compile("Not sleeping because|above its read interval")
ENDED = re.compile(r"^collectd ended with (\d+)", re.MULTILINE)


class GuestCollectd(Collectd):
    """Its values and its log both come through /dev/output, so waiting costs the guest nothing."""

    def __init__(self, guest, folder, interval=0.2, **settings):
        super().__init__(folder, interval=interval, **settings)
        self.guest = guest
        (folder / "output").symlink_to(guest.output)
        self._offset = guest.output.stat().st_size

    def _guest_conf(self):
        conf = self.conf.read_text().replace(f"{self.folder}/log", "stderr")
        return conf.replace(str(self.folder), "/tmp").replace(f'"{BUILD}"', '"/guest"')

    def _spawn(self, flag):
        self.guest.write("/tmp/collectd.conf", self._guest_conf())
        self.guest.run(
            f"""set +e; rm -f /tmp/pid; (
                {shlex.join(self._prefix)} collectd {flag} -C /tmp/collectd.conf &
                echo $! >/tmp/pid; wait $!; echo "collectd ended with $?"
            ) >/dev/output 2>&1 &
            until [ -s /tmp/pid ]; do sleep 0.01; done"""
        )
        self.pid = int(self.guest.run("cat /tmp/pid"))

    def stop(self):
        if not ENDED.search(self.log):
            self.guest.run(f"kill {self.pid}")
        return self._reap()

    def _reap(self):
        status = int(wait_for(lambda: ENDED.search(self.log), "collectd to end", PATIENCE)[1])
        self.guest.run("until (: >/dev/output); do sleep 0.01; done")  # it takes one opener
        self._keep_output()
        assert status < 128, f"collectd ended by signal {status - 128}"
        return status

    def _keep_output(self):
        """What comes through the port from now on is another daemon's."""
        self._take_output()
        (self.folder / "output").unlink()
        (self.folder / "output").touch()

    @property
    def log(self):
        self._take_output()
        return self._other_output

    @property
    def complaints(self):
        """Without collectd's own about being late, which a paused or starved guest causes."""
        return [line for line in super().complaints if not LATE.search(line)]

    def now(self):
        return self.guest.now()

    def wait(self, condition, what, timeout=PATIENCE):
        def check():
            assert not ENDED.search(self.log), "collectd ended"
            return condition()

        return wait_for(check, what, timeout)

    @contextmanager
    def paused(self):
        """What happens in this block happens between two reads."""
        self.guest.run(f"kill -STOP {self.pid}")
        try:
            yield
        finally:
            self.guest.run(f"kill -CONT {self.pid}")

    def running(self, cgroup, name):
        """The points of a count's or metric's time counted."""
        return self.points(f"perf_running-{cgroup}/percent-{name}")

    def assert_no_total_fell(self):
        for identifier, points in self.series.items():
            if "/perf-" in identifier:
                values = [point.value for point in points]
                assert values == sorted(values), f"{identifier} fell"
