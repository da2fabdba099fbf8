"""The `shell` tool."""

import asyncio
import os
import re
from functools import partial

from handrail.core.arguments import checked_arguments, spec
from handrail.core.ports import Invocation, Outcome, PreparedCall, Tool
from handrail.errors import ToolError
from handrail.settings import Config
from handrail.system.capture import Capture
from handrail.system.scratch import Scratch
from handrail.system.shell import Job, child_environment
from handrail.system.watchdog import MARK_VARIABLE, end_marked, longer_mark, watchdog

_SPEC = spec(
    "shell",
    "Run a command in the workspace folder, in a new shell with no stdin. timeout is in seconds. "
    "Set background for a server or watcher: it keeps running, and the result says how to read and stop it.",
    {"command": "string"},
    {"timeout": "number", "background": "boolean"},
)
_STOP = re.compile(r"\s*stop-job\s+(\w+)\s*")
_LONGEST_TIMEOUT = 3600
_START_SECONDS = 1


class Shell:
    def __init__(self, config: Config, scratch: Scratch) -> None:
        self.tool = Tool(_SPEC, self._plan)
        self._config = config
        self._scratch = scratch
        self._mark = longer_mark(watchdog.mark)
        self._jobs: list[Job] = []
        self._servers: dict[str, Job] = {}

    async def aclose(self) -> None:
        """Ends all that the session's commands left running."""
        if self._jobs:
            await asyncio.to_thread(end_marked, self._mark, [each for job in self._jobs for each in job.sessions])

    async def _plan(self, invocation: Invocation) -> PreparedCall:
        given = checked_arguments(invocation)
        command: str = given["command"]
        if not command.strip() or "\0" in command:
            raise ToolError("`command` is empty or holds a NUL character. Send a command as text.")
        if stop := _STOP.fullmatch(command):  # runs no shell and touches no file, so there is nothing to approve
            return PreparedCall(partial(self._stop, stop[1]), command, read_only=True)
        default = self._config.settings.shell_timeout
        timeout = min(given["timeout"], max(default, _LONGEST_TIMEOUT)) if given.get("timeout", 0) > 0 else default
        run = self._serve if given.get("background") else partial(self._run, timeout=timeout)
        return PreparedCall(partial(run, command, invocation), command, command=command, keeps_own_time=True)

    def _start(self, command: str, capture: Capture) -> Job:
        job = Job(command, self._config.root, child_environment(self._config) | {MARK_VARIABLE: self._mark}, capture)
        self._jobs = [*(other for other in self._jobs if other.alive), job]
        return job

    async def _run(self, command: str, invocation: Invocation, timeout: float) -> Outcome:
        capture = Capture(invocation.output_limit, self._config.redact, self._scratch.new_output)
        try:
            exit_code = await self._start(command, capture).finish(timeout, lambda: _show(capture, invocation))
        except asyncio.CancelledError:
            capture.result()  # closes its file
            raise
        if exit_code is None:
            advice = f"[timed out after {timeout:g} s and was ended; raise timeout, or set background]"
            return Outcome(_result(capture, invocation, advice), "error", timed_out=True)
        return _exited(capture, invocation, exit_code)

    async def _serve(self, command: str, invocation: Invocation) -> Outcome:
        name = os.urandom(6).hex()
        log = self._scratch.new_log(name)
        capture = Capture(invocation.output_limit, self._config.redact, log=log)
        job = self._start(command, capture)
        exit_code = await job.wait(_START_SECONDS, lambda: _show(capture, invocation))
        if exit_code is not None and not job.left_children:
            return _exited(capture, invocation, exit_code)
        self._servers[name] = job
        advice = f"[running in the background; read_file {log.path} for its output; to end it, run: stop-job {name}]"
        return Outcome(_result(capture, invocation, advice))

    async def _stop(self, name: str) -> Outcome:
        if name not in self._servers:
            known = ", ".join(name for name, job in self._servers.items() if job.alive) or "none"
            raise ToolError(f"There is no job {name}; jobs end with Handrail. Running: {known}.")
        await self._servers[name].end()
        return Outcome(f"Stopped job {name}.")


def _show(capture: Capture, invocation: Invocation) -> None:
    if text := capture.take_unshown():
        invocation.show_output(text)


def _result(capture: Capture, invocation: Invocation, last_line: str) -> str:
    text = capture.result(last_line)
    _show(capture, invocation)
    return text


def _exited(capture: Capture, invocation: Invocation, exit_code: int) -> Outcome:
    if exit_code:
        return Outcome(_result(capture, invocation, f"[exit code {exit_code}]"), "error", exit_code)
    return Outcome(_result(capture, invocation, "") or "[no output]", exit_code=0)
