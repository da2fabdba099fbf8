"""Stage: checks each written file, and tells the model what is newly wrong with it."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.core import limits
from handrail.core.ports import Handler, Invocation, Outcome, Workspace
from handrail.features.files.access import digest
from handrail.features.undo.recorder import Recorder
from handrail.features.undo.versions import name_in
from handrail.features.verify.problems import NewProblems, Verifier
from handrail.pipeline.checkpoint import content_hashes
from handrail.settings import Config
from handrail.system.scratch import Reading, Scratch

if TYPE_CHECKING:
    from handrail.features.verify.commands import CheckCommands


class Verify:
    def __init__(
        self, config: Config, workspace: Workspace, recorder: Recorder, scratch: Scratch, verifier: Verifier | None
    ) -> None:
        self._config = config
        self._workspace = workspace
        self._recorder = recorder
        self._scratch = scratch
        self._has_verifier = verifier is not None
        self._problems = NewProblems(verifier)

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        settings = self._config.settings
        checks_content = settings.verify_syntax or self._has_verifier
        runs_commands = bool(settings.verify or settings.verify_by_glob)
        if not (invocation.plan.writes and (checks_content or runs_commands)):
            return await inner(invocation)
        before = {path: await self._read(path) for path in invocation.plan.writes}
        outcome = await inner(invocation)
        for path, old in before.items():
            if outcome.status != "ok" or (new := await self._read(path)) is None:
                continue
            name = name_in(self._config.root, path)
            try:
                if checks_content:
                    outcome = _with_lines(outcome, await self._problems.report(path, name, old, new))
                if runs_commands:
                    outcome = await self._run_commands(outcome, path, old, new)
            except Exception as error:  # the write itself went well, and the model must not repeat it
                outcome = _with_lines(outcome, [f"The check of {name} broke: {type(error).__name__}: {error}"])
        return outcome

    @cached_property
    def _commands(self) -> "CheckCommands":
        from handrail.features.verify.commands import CheckCommands

        return CheckCommands(self._config)

    async def _run_commands(self, outcome: Outcome, path: Path, before: bytes | None, written: bytes) -> Outcome:
        name = name_in(self._config.root, path)
        if not (commands := self._commands.matching(name)):
            return outcome
        async with self._recorder.recording(()) as changes:  # a check may be a formatter
            lines = [line for command in commands for line in await self._commands.report(command, name, before)]
        if (checked := await self._read(path)) not in (None, written):
            lines.append(f"A check changed {name}, so its text may differ from yours.")
            if (known := self._scratch.recall(path)) and known.digest == digest(written):
                self._scratch.remember(path, Reading(digest(checked or b""), reformatted=True))
        return _with_lines(replace(outcome, changed={**outcome.changed, **content_hashes(changes)}), lines)

    async def _read(self, path: Path) -> bytes | None:
        with suppress(OSError), await self._workspace.open(path) as file:
            return file.read(limits.FILE_BYTES)
        return None


def _with_lines(outcome: Outcome, lines: list[str]) -> Outcome:
    return replace(outcome, text="\n".join([outcome.text.rstrip("\n"), *lines])) if lines else outcome
