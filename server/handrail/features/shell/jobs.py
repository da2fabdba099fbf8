"""A session's commands, in the foreground and in the background."""

import asyncio
import os
from pathlib import Path

from handrail.core.ports import Invocation, Outcome
from handrail.core.steps import exit_note
from handrail.errors import ToolError
from handrail.system.capture import Capture
from handrail.system.scratch import Scratch
from handrail.system.secrets import Secrets
from handrail.system.shell import Job, command_environment
from handrail.system.watchdog import end_marked, longer_mark, watchdog

_START_SECONDS = 1


class Jobs:
    def __init__(self, root: Path, secrets: Secrets, scratch: Scratch) -> None:
        self._root = root
        self._secrets = secrets
        self._scratch = scratch
        self._mark = longer_mark(watchdog.mark)
        self._jobs: list[Job] = []
        self._background: dict[str, Job] = {}

    async def aclose(self) -> None:
        """Ends all that the session's commands left running."""
        if self._jobs:
            await asyncio.to_thread(end_marked, self._mark, [each for job in self._jobs for each in job.sessions])

    def _start(self, command: str, capture: Capture) -> Job:
        job = Job(command, self._root, command_environment(self._secrets, self._mark), capture)
        self._jobs = [*(other for other in self._jobs if other.alive), job]
        return job

    async def run(self, command: str, invocation: Invocation, timeout: float) -> Outcome:
        capture = Capture(invocation.output_limit, self._secrets.redact, self._scratch.new_output)
        try:
            exit_code = await self._start(command, capture).finish(timeout, lambda: _show(capture, invocation))
        except asyncio.CancelledError:
            capture.result()  # closes its file
            raise
        if exit_code is None:
            advice = f"[timed out after {timeout:g} s and was ended; raise timeout, or set background]"
            return Outcome(_result(capture, invocation, advice), "error", timed_out=True)
        return _exited(capture, invocation, exit_code)

    async def run_in_background(self, command: str, invocation: Invocation) -> Outcome:
        name = os.urandom(6).hex()
        log = self._scratch.new_log(name)
        capture = Capture(invocation.output_limit, self._secrets.redact, log=log)
        job = self._start(command, capture)
        exit_code = await job.wait(_START_SECONDS, lambda: _show(capture, invocation))
        if exit_code is not None and not job.left_children:
            return _exited(capture, invocation, exit_code)
        self._background[name] = job
        advice = f"[running in the background; read_file {log.path} for its output; to end it, run: stop-job {name}]"
        return Outcome(_result(capture, invocation, advice))

    async def stop(self, name: str) -> Outcome:
        if name not in self._background:
            known = ", ".join(name for name, job in self._background.items() if job.alive) or "none"
            raise ToolError(f"There is no job {name}; jobs end with Handrail. Running: {known}.")
        await self._background[name].end()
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
        return Outcome(_result(capture, invocation, exit_note(exit_code)), "error", exit_code)
    return Outcome(_result(capture, invocation, "") or "[no output]", exit_code=0)
