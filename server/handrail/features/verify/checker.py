"""Runs the syntax check and the user's commands around one write."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from handrail.core import limits
from handrail.core.ports import Handler, Invocation, Outcome
from handrail.features.base import SessionContext
from handrail.features.undo import Undo
from handrail.features.verify.commands import CheckCommands
from handrail.features.verify.problems import NewProblems
from handrail.settings.features import VerifySettings
from handrail.settings.fields import Live
from handrail.system.files import digest
from handrail.system.paths import name_in
from handrail.system.scratch import Reading


class Checker:
    def __init__(self, session: SessionContext, settings: Live[VerifySettings]) -> None:
        self._session = session
        self._settings = settings
        self._problems = NewProblems(session.verifier)
        self._commands = CheckCommands(session, settings)

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        settings = self._settings()
        checks_content = settings.verify_syntax or self._session.verifier is not None
        runs_commands = bool(settings.verify or settings.verify_by_glob)
        if not (checks_content or runs_commands):
            return await inner(invocation)
        before = {path: await self._read(path) for path in invocation.plan.writes}
        outcome = await inner(invocation)
        for path, old in before.items():
            if outcome.status != "ok" or (new := await self._read(path)) is None:
                continue
            name = name_in(self._session.root, path)
            try:
                if checks_content:
                    outcome = _with_lines(outcome, await self._problems.report(path, name, old, new))
                if runs_commands:
                    outcome = await self._run_commands(invocation.call.id, outcome, path, old, new)
            except Exception as error:  # the write itself went well, and the model must not repeat it
                outcome = _with_lines(outcome, [f"The check of {name} broke: {type(error).__name__}: {error}"])
        return outcome

    async def _run_commands(
        self, call_id: str, outcome: Outcome, path: Path, before: bytes | None, written: bytes
    ) -> Outcome:
        name = name_in(self._session.root, path)
        if not (commands := self._commands.matching(name)):
            return outcome
        async with self._session.feature(Undo).recording() as changed:  # a check may be a formatter
            lines = [
                line for command in commands for line in await self._commands.report(call_id, command, name, before)
            ]
        if (checked := await self._read(path)) not in (None, written):
            lines.append(f"A check changed {name}, so its text may differ from yours.")
            if (known := self._session.scratch.recall(path)) and known.digest == digest(written):
                self._session.scratch.remember(path, Reading(digest(checked or b""), reformatted=True))
        return _with_lines(replace(outcome, changed={**outcome.changed, **changed}), lines)

    async def _read(self, path: Path) -> bytes | None:
        with suppress(OSError), await self._session.workspace.open(path) as file:
            return file.read(limits.FILE_BYTES)
        return None


def _with_lines(outcome: Outcome, lines: list[str]) -> Outcome:
    return replace(outcome, text="\n".join([outcome.text.rstrip("\n"), *lines])) if lines else outcome
