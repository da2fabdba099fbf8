"""Ends process trees. It is also a script, which the watchdog runs once Handrail is gone."""

import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

_GRACE_SECONDS = 0.2  # time to remove lock files
_ROUNDS = 5  # a process may fork between the search and the kill


def end_processes(variable: str, mark: str, sessions: Collection[int]) -> None:
    """Ends those whose `variable` starts with `mark`, those in these POSIX sessions, and all their descendants."""
    found = _find(variable, mark, sessions)
    if not found:
        return
    for process in found:
        with suppress(psutil.Error):
            process.terminate()
    _wait(found)
    for _ in range(_ROUNDS):
        found = [process for process in found if _lives(process)] + _find(variable, mark, sessions)
        if not found:
            return
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        _wait(found)


def _find(variable: str, mark: str, sessions: Collection[int]) -> list[psutil.Process]:
    found: list[psutil.Process] = []
    children: dict[int, list[psutil.Process]] = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if (sessions and os.getsid(pid) in sessions) or process.environ().get(variable, "").startswith(mark):
                found.append(process)
            else:
                children.setdefault(process.ppid(), []).append(process)
    for process in found:  # grows while it is read
        with suppress(psutil.Error):
            # Windows keeps a dead parent's id, which a newer process may have taken.
            found += [child for child in children.pop(process.pid, []) if child.create_time() >= process.create_time()]
    return [process for process in found if _lives(process)]


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _wait(processes: list[psutil.Process]) -> None:
    """Waits for the processes to end. Unlike `psutil.wait_procs`, it leaves exit codes to whoever started them."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(_lives, processes)) and time.monotonic() < deadline:
        time.sleep(0.005)


if __name__ == "__main__":
    sys.stdin.read()
    end_processes(sys.argv[1], sys.argv[2], [int(word) for word in sys.argv[3:]])
