"""Ends every child process when Handrail ends, even if it is killed.

Each child carries a mark in its environment. A sleeping `sh` holds a pipe from this process, and when the pipe
closes, it runs the reaper on all that is marked, and on the sessions listed in the nameless file that is its stdout.
Sending the list through the pipe would wake it twice for each command.
"""

import atexit
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from handrail.system.processes import Process, child_environment, start_process

MARK_VARIABLE = "_HANDRAIL_CHILD"
_WAIT_THEN_RUN = 'read -r nothing; read -r sessions <&1; exec "$@" $sessions >/dev/null'


def longer_mark(mark: str) -> str:
    """Returns a new mark that starts with `mark`, so that ending the shorter one ends its processes too."""
    return mark + os.urandom(6).hex()


def end_marked(mark: str, sessions: Collection[int]) -> None:
    """Ends the processes that carry the mark or belong to these POSIX sessions, with their descendants."""
    from handrail.system.reaper import end_processes

    end_processes(MARK_VARIABLE, mark, sessions)


class _Watchdog:
    def __init__(self) -> None:
        self.mark = longer_mark("")
        self._process: Process | None = None
        self._sessions: set[int] = set()
        self._lock = threading.Lock()

    def marked(self, env: Mapping[str, str], mark: str | None = None) -> dict[str, str]:
        """Returns a child's environment, marked so that the watchdog can end the child."""
        self._start()
        return {**env, MARK_VARIABLE: mark or self.mark}

    def _start(self) -> None:
        with self._lock:
            if self._process:
                return
            reaper = [sys.executable, "-P", str(Path(__file__).with_name("reaper.py")), MARK_VARIABLE, self.mark]
            self._list = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  # open as long as this process
            self._process = start_process(
                reaper if sys.platform == "win32" else ["/bin/sh", "-c", _WAIT_THEN_RUN, "handrail-watchdog", *reaper],
                cwd=Path(sys.executable).anchor,
                env=child_environment(),
                stdin=subprocess.PIPE,
                stdout=self._list,
                stderr=subprocess.DEVNULL,
            )
            atexit.register(self._finish, self._process)

    def watch(self, session: int, *, alive: bool) -> None:
        """Adds or removes a POSIX session to end. That also reaches children that cleared their environment."""
        with self._lock, suppress(OSError, ValueError):
            self._sessions = self._sessions | {session} if alive else self._sessions - {session}
            if self._process and sys.platform != "win32":
                os.pwrite(self._list.fileno(), f"{' '.join(map(str, self._sessions))}\n".encode(), 0)

    def _finish(self, process: Process) -> None:
        end_marked(self.mark, self._sessions)
        with process, self._list:
            process.kill()


watchdog = _Watchdog()
