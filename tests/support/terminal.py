"""A program in a real terminal, which a private tmux server provides."""

import secrets
import shlex
import subprocess

from support import wait_for


class Terminal:
    """Runs for the length of a `with` block. When the command ends, its status is on the screen."""

    def __init__(self, folder, *command, columns=100, lines=24):
        # A server that was killed a moment ago can still hold its socket.
        socket = folder / secrets.token_hex(3)
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        script = f"LC_ALL=C.UTF-8 {shlex.join(map(str, command))}; echo status=$?; exec cat"
        self._call("new-session", "-d", "-x", columns, "-y", lines, "bash", "-c", script)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._call("kill-server")

    def _call(self, *words):
        command = [*self._tmux, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def screen(self, *flags):
        """The text on the screen; with "-e", its escape sequences too."""
        return self._call("capture-pane", "-p", *flags)

    def press(self, *keys):
        self._call("send-keys", *keys)

    def resize(self, columns, lines):
        self._call("resize-window", "-x", columns, "-y", lines)

    def wait(self, condition, what="the screen"):
        """Returns the first screen that holds a text, or of which a function is true."""
        check = condition if callable(condition) else lambda screen: condition in screen
        try:
            return wait_for(lambda: check(screen := self.screen()) and screen, what)
        except AssertionError as error:
            raise AssertionError(f"{error}: {condition}\n{self.screen()}") from None
