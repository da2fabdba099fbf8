"""A session's commands, in the foreground and in the background."""

import asyncio
import os
from collections.abc import Sequence

from handrail.core.ports import Invocation, Outcome
from handrail.core.steps import exit_note
from handrail.errors import ToolError
from handrail.system.capture import Capture
from handrail.system.runner import Runner
from handrail.system.scratch import Scratch
from handrail.system.secrets import Secrets
from handrail.system.shell import Job
from handrail.system.watchdog import end_marked, longer_mark, watchdog

_START_SECONDS = 1


class Jobs:
    def __init__(self, secrets: Secrets, scratch: Scratch) -> None:
        self._secrets = secrets
        self._scratch = scratch
        self._mark = longer_mark(watchdog.mark)
        self._jobs: list[Job] = []
        self._background: dict[str, Job] = {}

    @property
    def any_running(self) -> bool:
        return any(job.left_children for job in self._jobs)

    async def aclose(self) -> None:
        """Ends all that the session's commands left running."""
        if self._jobs:
            await asyncio.to_thread(end_marked, self._mark, [each for job in self._jobs for each in job.sessions])

    async def run(self, runner: Runner, command: str, invocation: Invocation, timeout: float) -> Outcome:
        capture = Capture(invocation.output_limit, self._secrets.redact, self._scratch.new_output)
        try:
            async with runner.running(invocation.call.id, command) as notes:
                job = self._start(runner, command, capture)
                exit_code = await runner.finish(job, timeout, lambda: _show(capture, invocation))
        except asyncio.CancelledError:
            capture.result()  # closes its file
            raise
        if exit_code is None:
            advice = f"timed out after {timeout:g} s and was ended; raise timeout, or set background"
            return Outcome(_result(capture, invocation, [*notes, advice]), "error", timed_out=True)
        return _exited(runner, capture, invocation, notes, exit_code)

    async def run_in_background(self, runner: Runner, command: str, invocation: Invocation) -> Outcome:
        name = os.urandom(6).hex()
        log = self._scratch.new_log(name)
        capture = Capture(invocation.output_limit, self._secrets.redact, log=log)
        async with runner.running(invocation.call.id, command) as notes:
            job = self._start(runner, command, capture)
            exit_code = await job.wait(_START_SECONDS, lambda: _show(capture, invocation), runner.is_asking)
        if exit_code is not None and not job.left_children:
            return _exited(runner, capture, invocation, notes, exit_code)
        self._background[name] = job
        advice = f"running in the background; read_file {log.path} for its output; to end it, run: stop-job {name}"
        return Outcome(_result(capture, invocation, [*notes, advice]))

    async def stop(self, name: str) -> Outcome:
        if name not in self._background:
            known = ", ".join(name for name, job in self._background.items() if job.alive) or "none"
            raise ToolError(f"There is no job {name}; jobs end with Handrail. Running: {known}.")
        await self._background[name].end()
        return Outcome(f"Stopped job {name}.")

    def _start(self, runner: Runner, command: str, capture: Capture) -> Job:
        job = runner.start(command, capture, self._mark)
        self._jobs = [*(other for other in self._jobs if other.alive), job]
        return job


def _show(capture: Capture, invocation: Invocation) -> None:
    if text := capture.take_unshown():
        invocation.show_output(text)


def _result(capture: Capture, invocation: Invocation, notes: Sequence[str], exit_code: int = 0) -> str:
    lines = [f"[{note}]" for note in notes]
    text = capture.result("\n".join([*lines, exit_note(exit_code)] if exit_code else lines))
    _show(capture, invocation)
    return text


def _exited(runner: Runner, capture: Capture, invocation: Invocation, notes: list[str], exit_code: int) -> Outcome:
    if not notes and (explanation := runner.explain_failure(capture.ending())):
        notes = [explanation]
    text = _result(capture, invocation, notes, exit_code) or "[no output]"
    return Outcome(text, "error" if exit_code else "ok", exit_code)
