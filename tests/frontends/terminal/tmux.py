"""`handrail` in a tmux server of its own."""

import os
import shlex
import subprocess
import time
from contextlib import contextmanager

from tests.support.outside import program
from tests.support.project import HANDRAIL


class Terminal:
    def __init__(self):
        self._tmux = [program("tmux"), "-u", "-f", os.devnull, "-L", f"handrail-{os.urandom(6).hex()}"]

    def tmux(self, *words):
        return subprocess.run([*self._tmux, *words], capture_output=True, encoding="utf-8", check=True).stdout

    def keys(self, *names):
        self.tmux("send-keys", *names)

    def enter(self, text):
        self.tmux("send-keys", "-l", text + "\r")

    def screen(self, *flags):
        """With the scrollback."""
        return self.tmux("capture-pane", "-p", "-J", "-S", "-", *flags).rstrip()

    def shows(self, text, *, idle=False):
        deadline = time.monotonic() + 40
        while not (text in (screen := self.screen()) and (screen.endswith("/help") or not idle)):
            assert time.monotonic() < deadline, f"never saw {text!r} in:\n{screen}"
            time.sleep(0.05)
        return screen


@contextmanager
def chat(project, *flags, **variables):
    terminal = Terminal()
    command = ["env", "NO_COLOR=", *(f"{k}={v}" for k, v in variables.items()), *HANDRAIL, *project.model_flags, *flags]
    script = f'trap : INT; {shlex.join(command)}; echo "exit $?"; read _'
    terminal.tmux("new-session", "-d", "-x", "100", "-y", "30", "-c", project.root, "sh", "-c", script)
    try:
        terminal.shows("Model m")
        yield terminal
    finally:
        terminal.tmux("kill-server")
