"""`protect`: takes back what commands do to protected files. Edits of them never get past the gate."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.core.ports import Handler, Invocation, Outcome, Slot, Stage
from handrail.events import Cause
from handrail.features.base import Feature
from handrail.features.shell import Shell
from handrail.settings.approval import ApprovalSettings

if TYPE_CHECKING:
    from handrail.features.protect.copies import Copies


class Protect(Feature[ApprovalSettings]):
    # Whether a command was left running. If none was, a change between two calls is the user's own.
    _is_exposed = False

    def instructions(self) -> str:
        globs = self.settings().protect
        return f"You may read, but not change, add or remove, files that match: {', '.join(globs)}" if globs else ""

    def stages(self) -> Mapping[Slot, Stage]:
        return {"record": self._guard_call}

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self._is_exposed = False
        yield

    def read_only_paths(self) -> list[Path]:
        """Returns the protected files and folders as of the running call."""
        return self._copies.topmost if self.settings().protect else []

    @asynccontextmanager
    async def guarding(self) -> AsyncIterator[list[str]]:
        """Wraps work that may change any file. On the way out, the list has the notes for the model."""
        notes: list[str] = []
        if not (globs := self.settings().protect):
            yield notes
            return
        if self._is_exposed:
            notes += await self._take_back()
        await asyncio.to_thread(self._copies.renew, globs)
        try:
            yield notes
        finally:
            self._is_exposed = True  # so that the next call tries again if this fails
            has_jobs = self.session.feature(Shell).has_jobs
            notes += await self._take_back()
            self._is_exposed = has_jobs

    async def _guard_call(self, invocation: Invocation, inner: Handler) -> Outcome:
        if invocation.plan.read_only:
            return await inner(invocation)
        async with self.guarding() as notes:  # also a write, as a check or a formatter may follow it
            outcome = await inner(invocation)
        return replace(outcome, text="\n".join([outcome.text, *(f"[{note}]" for note in notes)])) if notes else outcome

    async def _take_back(self) -> list[str]:
        if text := await asyncio.to_thread(self._copies.take_back):
            self.session.log.notify(Cause(kind="taken_back", text=text), "warning")
        return [text] if text else []

    @cached_property
    def _copies(self) -> "Copies":
        from handrail.features.protect.copies import Copies

        return Copies(self.session.root, self.session.scratch, self.session.home)
