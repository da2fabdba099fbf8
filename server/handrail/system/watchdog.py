"""Sees to it that no child outlives Handrail, however Handrail ends.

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
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from handrail.system.secrets import is_secret_name

MARK_VARIABLE = "_HANDRAIL_CHILD"
_WAIT_THEN_RUN = 'read -r nothing; read -r sessions <&1; exec "$@" $sessions >/dev/null'


def longer_mark(mark: str) -> str:
    """A new mark. Ending `mark` ends its bearers too."""
    return mark + os.urandom(6).hex()


def end_marked(mark: str, sessions: Collection[int]) -> None:
    from handrail.system.reaper import end_processes

    end_processes(MARK_VARIABLE, mark, sessions)


class _Watchdog:
    def __init__(self) -> None:
        self.mark = longer_mark("")
        self._process: subprocess.Popen[bytes] | None = None
        self._sessions: set[int] = set()
        self._lock = threading.Lock()

    def start(self) -> None:
        with self._lock:
            if self._process:
                return
            reaper = [sys.executable, "-P", str(Path(__file__).with_name("reaper.py")), MARK_VARIABLE, self.mark]
            self._list = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  # open as long as this process
            self._process = subprocess.Popen(
                reaper if sys.platform == "win32" else ["/bin/sh", "-c", _WAIT_THEN_RUN, "handrail-watchdog", *reaper],
                bufsize=0,
                cwd=Path(sys.executable).anchor,
                env={name: value for name, value in os.environ.items() if not is_secret_name(name)},
                stdin=subprocess.PIPE,
                stdout=self._list,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            atexit.register(self._finish, self._process)

    def watch(self, session: int, *, alive: bool) -> None:
        """A POSIX session also holds those who cleared their environment."""
        with self._lock, suppress(OSError, ValueError):
            self._sessions = self._sessions | {session} if alive else self._sessions - {session}
            if self._process and sys.platform != "win32":
                os.pwrite(self._list.fileno(), f"{' '.join(map(str, self._sessions))}\n".encode(), 0)

    def _finish(self, process: subprocess.Popen[bytes]) -> None:
        end_marked(self.mark, self._sessions)
        with process, self._list:
            process.kill()


watchdog = _Watchdog()
