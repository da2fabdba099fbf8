"""`until`: the user's check decides when the work is done, not the model's word."""

import sys
from dataclasses import replace
from typing import NamedTuple

from handrail.core.ports import KnownStop, Nudge, Verdict
from handrail.core.state import TaskProgress
from handrail.core.steps import Step, exit_note
from handrail.errors import UsageError
from handrail.events import Cause, Check, CheckRan
from handrail.features.base import Feature
from handrail.features.protect import Protect
from handrail.features.sandbox import Sandbox
from handrail.features.undo import Undo
from handrail.guards.quoting import quoted
from handrail.settings.features import CheckSettings
from handrail.system.processes import child_environment, output_of, shell_path

_FAILURES_ALIKE = 3
_MOST_OUTPUT_CHARS = 8_000


class _Failure(NamedTuple):
    """A failed run, the work that it belongs to, and how many like it came in a row with no progress."""

    run: Step
    progress: TaskProgress
    in_a_row: int


class Until(Feature[CheckSettings]):
    # The command whose program was last found to exist.
    _found = ""
    _failure: _Failure | None = None

    @property
    def _command(self) -> str:
        return (self.settings().until or "").strip()

    def require_program(self) -> None:
        """Raises UsageError if the check's first program does not exist. Later ones may be made by that one."""
        if self._command in ("", self._found) or sys.platform == "win32":
            return
        from handrail.approval.shell.parse import parse

        script = parse(self._command, self.session.root)
        first = next((each for each in script.commands if each.texts[0] != "cd"), None)
        if first and first.words[0].known and not (first.assignments or script.unclear):
            lookup = ("-c", 'command -v -- "$1"', "-", first.texts[0])
            env = child_environment()
            if not any(output_of(shell_path(), *lookup, cwd=folder, env=env, seconds=10) for folder in first.folders):
                message = f"The check `{self._command}` cannot run: there is no program `{first.texts[0]}`."
                raise UsageError(f"{message} Install it, or correct the check.", kind="no_check_program")
        self._found = self._command

    def instructions(self) -> str:
        when = f"The work is done only when `{self._command}` passes. It is run each time that you answer."
        return self.session.secrets.redact(when) if self._command else ""

    async def review(self) -> Verdict:
        log = self.session.log
        if not self._command or log.state.transcript.planning:
            return None
        shown = self.session.secrets.redact(self._command)
        log.notify(Cause(kind="check_started", text=f"Running the check: {shown}"))
        run, notes = await self._run()
        log.emit(CheckRan(check=Check(command=shown, passed=not run.failed)))
        if not run.failed:
            self._failure = None
            return None
        if self._count_alike(run) < _FAILURES_ALIKE:
            advice = f"The work is not done: `{shown}` fails. Mend the cause, then answer."
            return Nudge("\n".join([advice, run.output, *(f"[{note}]" for note in notes)]), "check")
        seen = f"`{shown}` failed alike {_FAILURES_ALIKE} times with no progress between: {quoted(run.output[-200:])}."
        return KnownStop("loop", seen, "check", kind="loop", data={"guard": "check"})

    async def _run(self) -> tuple[Step, list[str]]:
        """Runs the check. The notes for the model come apart from its output, as they differ from run to run."""
        from handrail.system.capture import Capture

        session, seconds = self.session, self.settings().until_timeout
        # The output may fill a quarter of the window, at about four characters a token.
        capture = Capture(min(_MOST_OUTPUT_CHARS, session.window()), session.secrets.redact, session.scratch.new_output)
        runner = await session.feature(Sandbox).runner()
        async with (
            session.feature(Undo).recording(),
            session.feature(Protect).guarding() as taken_back,
            runner.running("check", self._command) as notes,
        ):
            earlier = len(taken_back)
            job = runner.start(self._command, capture)
            exit_code = await runner.finish(job, seconds)
            if job.left_children:
                await job.end()
        ending = f"[timed out after {seconds:g} s]" if exit_code is None else exit_note(exit_code)
        # A run that changed a protected file may have passed only because of that.
        failed = exit_code != 0 or len(taken_back) > earlier
        return Step("check", "", capture.result(ending), failed=failed), [*taken_back, *notes]

    def _count_alike(self, run: Step) -> int:
        """Counts the failures in a row with this output. Progress is a file with contents that it never had."""
        progress, count = self.session.log.state.progress, 1
        if (last := self._failure) and last.progress is progress and last.run.result == run.result:
            steps, since = list(progress.steps), last.run.round
            if not any(step.round > since and step.writes_anew(steps[:at]) for at, step in enumerate(steps)):
                count += last.in_a_row
        self._failure = _Failure(replace(run, round=progress.rounds), progress, count)
        return count
