"""Keeps copies of files from before and after each call, so that a turn can be undone."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.core.ports import Handler, Invocation, Outcome, Slot, Stage
from handrail.errors import StoreError
from handrail.events import Cause, Event, FileChange, RequestStarted
from handrail.features.base import Feature
from handrail.settings.features import UndoSettings

if TYPE_CHECKING:
    from handrail.features.undo.checkpoints import Checkpoints

# The first scan starts while the model thinks, but not before the request has left.
_WARM_UP_SECONDS = 0.5
_PATHS_IN_RESULT = 1_000


class Undo(Feature[UndoSettings]):
    """Also the session's `ChangeTracker`. Checkpoints have their own database, whichever store holds the log."""

    _checkpoints: "Checkpoints | None" = None
    # The latest turn that has a record.
    _recorded_turn = 0

    @property
    def checkpoints(self) -> "Checkpoints":
        if self._checkpoints is None:
            from handrail.features.undo.checkpoints import Checkpoints

            self._checkpoints = Checkpoints(self.session, self.settings)
        return self._checkpoints

    def stages(self) -> Mapping[Slot, Stage]:
        return {"record": self._record}

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        log, warm_up = self.session.log, None

        def on_event(event: Event) -> None:
            nonlocal warm_up
            wanted = self.settings().checkpoints and not log.state.transcript.planning
            if isinstance(event, RequestStarted) and warm_up is None and wanted:
                warm_up = asyncio.get_running_loop().call_later(_WARM_UP_SECONDS, self._warm_up)

        if self._checkpoints:
            self._checkpoints.recorder.start_turn()
        unsubscribe = log.subscribe(on_event)
        try:
            yield
        finally:
            unsubscribe()
            if warm_up:
                warm_up.cancel()

    async def aclose(self) -> None:
        if self._checkpoints:
            await self._checkpoints.aclose()

    @asynccontextmanager
    async def recording(self, writes: Sequence[Path] = ()) -> AsyncIterator[Mapping[str, str]]:
        """Records work that changes these paths, or any path if there are none.

        On the way out, the yielded mapping gets the changed files in the form of `Outcome.changed`.
        """
        changed: dict[str, str] = {}
        if not self.settings().checkpoints:
            yield changed
            return
        async with self.checkpoints.recorder.recording(writes) as changes:
            self._recorded_turn = self.session.log.state.turn
            yield changed
        files = ((path, c.after.digest) for path, c in changes.items() if c.before.digest or c.after.digest)
        changed.update(islice(files, _PATHS_IN_RESULT))

    def changed_files(self) -> list[FileChange] | None:
        if (turn := self.session.log.state.turn) != self._recorded_turn:
            return None
        try:
            return self.checkpoints.changes_of(turn)
        except StoreError as error:
            self._warn_of(error)
            return None

    async def recover(self) -> None:
        if self.session.home.checkpoints_database.exists():
            try:
                await self.checkpoints.recorder.recover()
                self._recorded_turn = self.session.log.state.turn if self.settings().checkpoints else 0
            except StoreError as error:
                self._warn_of(error)

    async def _record(self, invocation: Invocation, inner: Handler) -> Outcome:
        if invocation.plan.read_only:
            return await inner(invocation)
        async with self.recording(invocation.plan.writes) as changed:
            outcome = await inner(invocation)
        return replace(outcome, changed={**changed, **outcome.changed}) if changed else outcome

    def _warm_up(self) -> None:
        self.checkpoints.recorder.warm_up()

    def _warn_of(self, error: StoreError) -> None:
        self.session.log.warn_once(Cause(kind="undo", text=f"The turn's changed files cannot be listed. {error}"))
