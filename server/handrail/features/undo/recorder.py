"""Records what calls change."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from itertools import takewhile
from pathlib import Path

from handrail import events
from handrail.core.log import Log
from handrail.errors import StoreError
from handrail.features.undo.ignore import in_repository_data
from handrail.features.undo.ledger import Change, Ledger
from handrail.features.undo.listing import file_changes
from handrail.features.undo.scanner import Scanner
from handrail.features.undo.store import CheckpointStore
from handrail.features.undo.versions import Cause, Reader, Snapshot, name_in
from handrail.settings import Config

# The first scan starts while the model thinks, but not before the request has left.
_WARM_UP_SECONDS = 0.5
_NAMED_FILES = 5


class Recorder:
    def __init__(self, config: Config, log: Log, store: CheckpointStore, ledger: Ledger, reader: Reader) -> None:
        self._config = config
        self._log = log
        self._store = store
        self._ledger = ledger
        self._reader = reader
        self._scanner = Scanner(config, store, reader)
        self._seq = 0
        self._edited: set[str] = set()
        self._has_recorded = False
        self._warm_up: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self._edited, self._has_recorded, self._warm_up = set(), False, None
        self._scanner.start_turn()
        unsubscribe = self._log.subscribe(self._hear)
        try:
            yield
        finally:
            unsubscribe()
            self._call_off_warm_up()
            turn = self._log.state.turn
            if self._has_recorded and (files := file_changes(self._ledger.of_turn(turn))):
                self._log.emit(events.FilesChanged(turn=turn, files=files))

    @asynccontextmanager
    async def recording(self, writes: Sequence[Path]) -> AsyncIterator[Mapping[str, Change]]:
        """Around work that changes these paths, or anything if there are none. The result fills on the way out."""
        changes: dict[str, Change] = {}
        if not self._config.settings.checkpoints:
            yield changes
            return
        if not self._has_recorded:
            self._store.prune(self._config.settings.checkpoint_days)
        await self.recover()
        cause: Cause = "edit" if writes else "command"
        if writes:
            names = self._with_missing_folders(writes)
            self._edited.update(names)
        else:
            await self._scan()
            names = [name for name in self._edited if not self._scanner.covers(name)]
        call = self._ledger.begin(self._log.state.turn, self._seq, cause, await self._snapshots(names, cause))
        self._has_recorded = True
        try:
            yield changes
        finally:
            try:
                changes.update(await self._end(call, cause, names))
            except asyncio.CancelledError:
                await self._end(call, cause, names)
                raise

    async def recover(self) -> None:
        """Ends calls that a kill left open. What has changed since may be their work or anyone's."""
        for call, cause in self._ledger.unended():
            if cause == "command":
                await self._scanner.scan()
            self._ledger.end(call, "doubtful", await self._snapshots(self._ledger.unsettled_paths(call), "doubtful"))

    async def aclose(self) -> None:
        self._call_off_warm_up()
        await self._scanner.aclose()

    async def _end(self, call: int, cause: Cause, names: Sequence[str]) -> dict[str, Change]:
        try:
            if cause == "command":
                await self._scan(call)
            changes = self._ledger.end(call, cause, await self._snapshots(names, cause))
        except StoreError as error:  # the call has run, and its result must not be lost
            self._log.warn_once(f"The last call's changes could not be recorded for undo. {error}")
            return {}
        secret = [
            name
            for name, change in changes.items()
            if change.before.digest != change.after.digest and self._store.is_in_memory(change.before)
        ]
        if secret:
            named = ", ".join(secret[:_NAMED_FILES]) + " and more" * (len(secret) > _NAMED_FILES)
            self._log.warn_once(
                f"Undo can restore {named} only until Handrail exits, since secrets are never copied to disk."
            )
        return changes

    def _hear(self, event: events.Event) -> None:
        self._seq = event.seq or self._seq
        if isinstance(event, events.RequestStarted) and self._warm_up is None:
            settings = self._config.settings
            if settings.checkpoints and not settings.plan:
                self._warm_up = asyncio.get_running_loop().call_later(_WARM_UP_SECONDS, self._scanner.warm_up)

    def _call_off_warm_up(self) -> None:
        if self._warm_up:
            self._warm_up.cancel()

    async def _scan(self, call: int | None = None) -> None:
        await self._scanner.scan(call)
        if self._scanner.refusal:
            self._log.warn_once(f"Undo covers edits here, but not what commands change. {self._scanner.refusal}")

    def _with_missing_folders(self, paths: Sequence[Path]) -> list[str]:
        folders = (folder for path in paths for folder in takewhile(lambda up: not up.exists(), path.parents))
        names = {name_in(self._config.root, path) for path in (*paths, *folders)}
        return [name for name in names if not in_repository_data(Path(name))]

    async def _snapshots(self, names: Sequence[str], cause: Cause) -> dict[str, Snapshot]:
        """An edit works on an editor's buffer, and a command on the disk."""
        snapshots = {}
        for name in names:
            on_disk, as_seen = await self._reader.views(self._config.root / name)
            snapshots[name] = as_seen if cause == "edit" else on_disk
        return snapshots
