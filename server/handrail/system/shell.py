"""Runs a shell command with a time limit, and can end all that it started."""

import asyncio
import base64
import errno
import os
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handrail.errors import ToolError
from handrail.system.capture import Capture
from handrail.system.processes import Process, child_environment, shell_path, start_process
from handrail.system.secrets import Secrets
from handrail.system.watchdog import MARK_VARIABLE, end_marked, longer_mark, watchdog

_NO_QUESTIONS = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
}
_TICK_SECONDS = 0.05
_LATE_OUTPUT_SECONDS = 0.2  # how long output is awaited once the shell is gone but a child holds its pipe


@dataclass(frozen=True)
class Finished:
    """A command that is over. `output` holds stdout and stderr. `exit_code` is None after a timeout."""

    output: str
    exit_code: int | None

    @property
    def timed_out(self) -> bool:
        return self.exit_code is None


def command_environment(secrets: Secrets, mark: str | None = None) -> dict[str, str]:
    """Returns the environment of a command that runs on the user's behalf."""
    return watchdog.marked(child_environment(secrets.passed, secrets=True), mark)


async def run_command(
    command: str, *, cwd: Path, env: Mapping[str, str], timeout: float, limit: int = 100_000
) -> Finished:
    """Runs a command, and keeps `limit` characters from the two ends of its output. A timeout or a cancel ends it."""
    capture = Capture(limit)
    exit_code = await Job(command, cwd, env, capture).finish(timeout)
    return Finished(capture.result(), exit_code)


class Job:
    """A shell and all that it starts. A thread drains its output, so it never waits for the event loop."""

    def __init__(self, command: str, cwd: Path, env: Mapping[str, str], capture: Capture) -> None:
        self._mark = longer_mark(env.get(MARK_VARIABLE, watchdog.mark))
        self._process = _spawn(command, cwd, {**env, **_NO_QUESTIONS, MARK_VARIABLE: self._mark})
        self._capture = capture
        self._drained = asyncio.Event()
        self.alive = True
        watchdog.watch(self._process.pid, alive=True)
        threading.Thread(target=self._drain, args=(asyncio.get_running_loop(),), daemon=True).start()

    @property
    def sessions(self) -> list[int]:
        """The job's POSIX session, while it has processes. After that, its id may go to another program."""
        return [self._process.pid] if self.alive and sys.platform != "win32" else []

    @property
    def left_children(self) -> bool:
        """Whether something that the shell started still runs after the shell's exit."""
        return not self._drained.is_set() or self._group_lives()

    async def finish(self, timeout: float, tick: Callable[[], object] = lambda: None) -> int | None:
        """Returns the exit code, or ends the process tree at the timeout and returns None."""
        exit_code = await self.wait(timeout, tick)
        if exit_code is None:
            await self.end()
        return exit_code

    async def wait(self, seconds: float, tick: Callable[[], object]) -> int | None:
        """Returns the exit code, or None if the shell still runs after this time. A cancel ends the tree."""
        deadline = time.monotonic() + seconds
        try:
            while not await self._drains_within(_TICK_SECONDS):
                if self._process.poll() is not None:
                    await self._drains_within(_LATE_OUTPUT_SECONDS)
                    break
                tick()
                if time.monotonic() >= deadline:
                    return None
        except BaseException:
            await self.end()
            raise
        return _shell_exit_code(self._process.returncode)

    async def end(self) -> None:
        await asyncio.to_thread(end_marked, self._mark, self.sessions)
        await self._drains_within(_LATE_OUTPUT_SECONDS)

    async def _drains_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._drained.wait()
        return self._drained.is_set()

    def _group_lives(self) -> bool:
        with suppress(OSError):
            if sys.platform != "win32" and self.alive:
                os.killpg(self._process.pid, 0)
                return True
        return False

    def _drain(self, loop: asyncio.AbstractEventLoop) -> None:
        assert self._process.stdout
        with self._process as process:
            while data := self._process.stdout.read(1 << 16):
                self._capture.feed(data)
        self._capture.close(_shell_exit_code(process.returncode))
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(self._drained.set)
        while self._group_lives():
            time.sleep(1)
        self.alive = False
        watchdog.watch(process.pid, alive=False)


def _spawn(command: str, cwd: Path, env: Mapping[str, str]) -> Process:
    arguments = _powershell_words(command) if sys.platform == "win32" else ["-c", "--", command]
    try:
        return start_process([shell_path(), *arguments], cwd=cwd, env=env)
    except OSError as error:
        if error.errno == errno.E2BIG:
            raise ToolError("The command is too long for the system. Put it in a file, and run that.") from None
        raise ToolError(f"Cannot start the shell in {cwd}: {error.strerror}.") from None


def _powershell_words(command: str) -> list[str]:
    script = (
        "$ProgressPreference = 'SilentlyContinue'; [Console]::OutputEncoding = [Text.UTF8Encoding]::new()\n"
        f"{command}\n"
        "if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }"
    )
    encoded = base64.b64encode(script.encode("utf-16-le")).decode()
    return ["-NoProfile", "-NonInteractive", "-OutputFormat", "Text", "-EncodedCommand", encoded]


def _shell_exit_code(exit_code: int) -> int:
    """Turns death by a signal into the code that a shell reports for it."""
    return 128 - exit_code if exit_code < 0 else exit_code
