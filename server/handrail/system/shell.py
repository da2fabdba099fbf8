"""Runs a shell command with a time limit, and can end all that it started."""

import asyncio
import base64
import errno
import os
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol

from handrail.errors import ToolError
from handrail.system.capture import Capture
from handrail.system.processes import child_environment, shell_path, start_process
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
TOO_LONG = "The command is too long for the system. Put it in a file, and run that."
_TICK_SECONDS = 0.05
_LATE_OUTPUT_SECONDS = 0.2  # how long output is awaited once the shell is gone but a child holds its pipe


class ShellProcess(Protocol):
    """A running shell, on the host or in a sandbox. `session` is its POSIX session, if the host can name that."""

    stdout: IO[bytes]
    session: int | None

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...

    def group_lives(self) -> bool: ...

    def kill_session(self) -> None:
        """Kills what is left of a session that the host cannot name."""

    def close(self) -> None: ...


# Starts a program with these arguments and this environment.
Spawn = Callable[[Sequence[str], Mapping[str, str]], ShellProcess]


class HostProcess:
    def __init__(self, cwd: Path, words: Sequence[str], env: Mapping[str, str]) -> None:
        try:
            self._process = start_process(words, cwd=cwd, env=env)
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise ToolError(TOO_LONG) from None
            raise ToolError(f"Cannot start the shell in {cwd}: {error.strerror}.") from None
        assert self._process.stdout
        self.stdout = self._process.stdout
        self.session = None if sys.platform == "win32" else self._process.pid
        watchdog.watch(self._process.pid, alive=True)

    def poll(self) -> int | None:
        return self._process.poll()

    def wait(self) -> int:
        return self._process.wait()

    def group_lives(self) -> bool:
        with suppress(OSError):
            if sys.platform != "win32":
                os.killpg(self._process.pid, 0)
                return True
        return False

    def kill_session(self) -> None:
        """Does nothing, as the host can name this one."""

    def close(self) -> None:
        watchdog.watch(self._process.pid, alive=False)


def command_environment(secrets: Secrets, mark: str | None = None) -> dict[str, str]:
    """Returns the environment of a command that runs with the user's rights."""
    return watchdog.marked(child_environment(secrets.passed, secrets=True), mark)


class Job:
    """A shell and all that it starts. A thread drains its output, so it never waits for the event loop."""

    def __init__(self, spawn: Spawn, command: str, env: Mapping[str, str], capture: Capture) -> None:
        self._mark = longer_mark(env.get(MARK_VARIABLE, watchdog.mark))
        arguments = _powershell_words(command) if sys.platform == "win32" else ["-c", "--", command]
        self._process = spawn([shell_path(), *arguments], {**env, **_NO_QUESTIONS, MARK_VARIABLE: self._mark})
        self._capture = capture
        self._drained = asyncio.Event()
        self.alive = True
        threading.Thread(target=self._drain, args=(asyncio.get_running_loop(),), daemon=True).start()

    @property
    def sessions(self) -> list[int]:
        """The job's POSIX session, while it has processes. After that, its id may go to another program."""
        return [self._process.session] if self.alive and self._process.session else []

    @property
    def left_children(self) -> bool:
        """Whether something that the shell started still runs after the shell's exit."""
        return not self._drained.is_set() or (self.alive and self._process.group_lives())

    async def wait(self, seconds: float, tick: Callable[[], object], is_paused: Callable[[], bool]) -> int | None:
        """Returns the exit code, or None if the shell still runs after this time. A cancel ends the tree.

        Time does not count while `is_paused`, as when the command waits for the user's answer.
        """
        now = time.monotonic()
        try:
            while not await self._drains_within(_TICK_SECONDS):
                if self._process.poll() is not None:
                    await self._drains_within(_LATE_OUTPUT_SECONDS)
                    break
                tick()
                before, now = now, time.monotonic()
                if not is_paused() and (seconds := seconds - (now - before)) <= 0:
                    return None
        except BaseException:
            await self.end()
            raise
        return _shell_exit_code(self._process.wait())

    async def end(self) -> None:
        await asyncio.to_thread(end_marked, self._mark, self.sessions)
        self._process.kill_session()
        await self._drains_within(_LATE_OUTPUT_SECONDS)

    async def _drains_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._drained.wait()
        return self._drained.is_set()

    def _drain(self, loop: asyncio.AbstractEventLoop) -> None:
        with self._process.stdout as output:
            while data := output.read(1 << 16):
                self._capture.feed(data)
        self._capture.close(_shell_exit_code(self._process.wait()))
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(self._drained.set)
        while self._process.group_lives():
            time.sleep(1)
        self.alive = False
        self._process.close()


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
