"""Records what calls change."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from itertools import takewhile
from pathlib import Path

from handrail.core.log import Log
from handrail.errors import StoreError
from handrail.events import Cause
from handrail.features.undo.ignore import in_repository_data
from handrail.features.undo.ledger import Change, Ledger
from handrail.features.undo.scanner import Scanner
from handrail.features.undo.store import CheckpointStore
from handrail.features.undo.versions import Origin, Snapshot, Snapshotter
from handrail.system.paths import listed, name_in

_NAMED_FILES = 5


class Recorder:
    def __init__(self, log: Log, store: CheckpointStore, ledger: Ledger, snapshotter: Snapshotter) -> None:
        self._log = log
        self._store = store
        self._ledger = ledger
        self._snapshotter = snapshotter
        self._root = snapshotter.scope.root
        self._scanner = Scanner(store, snapshotter)
        self.start_turn()

    def start_turn(self) -> None:
        self._edited: set[str] = set()
        self._has_recorded = False
        self._scanner.start_turn()

    def warm_up(self) -> None:
        self._scanner.warm_up()

    @asynccontextmanager
    async def recording(self, writes: Sequence[Path]) -> AsyncIterator[Mapping[str, Change]]:
        """Records work that changes these paths, or any if there are none. The mapping fills on the way out."""
        changes: dict[str, Change] = {}
        if not self._has_recorded:
            self._store.prune(self._snapshotter.scope.settings().checkpoint_days)
            await self.recover()
        origin: Origin = "edit" if writes else "command"
        if writes:
            names = self._with_missing_folders(writes)
            self._edited.update(names)
        else:
            await self._scan()
            names = [name for name in self._edited if not self._scanner.covers(name)]
        call = self._ledger.begin(self._log.state.turn, self._log.seq, origin, await self._snapshots(names, origin))
        self._has_recorded = True
        try:
            yield changes
        finally:
            try:
                changes.update(await self._end(call, origin, names))
            except asyncio.CancelledError:
                await self._end(call, origin, names)
                raise

    async def recover(self) -> None:
        """Ends calls that a kill left open. What has changed since may be their work or anyone's."""
        for call, origin in self._ledger.unended():
            if origin == "command":
                await self._scanner.scan()
            self._ledger.end(call, "doubtful", await self._snapshots(self._ledger.unsettled_paths(call), "doubtful"))

    async def aclose(self) -> None:
        await self._scanner.aclose()

    async def _end(self, call: int, origin: Origin, names: Sequence[str]) -> dict[str, Change]:
        try:
            if origin == "command":
                await self._scan(call)
            changes = self._ledger.end(call, origin, await self._snapshots(names, origin))
        except StoreError as error:  # the call has run, and its result must not be lost
            self._has_recorded = False  # so the next call recovers this one
            self._warn(f"The last call's changes could not be recorded for undo. {error}")
            return {}
        secret = [
            name
            for name, change in changes.items()
            if change.before.digest != change.after.digest and self._store.is_in_memory(change.before)
        ]
        if secret:
            named = listed(secret, _NAMED_FILES)
            self._warn(f"Undo can restore {named} only until Handrail exits, since secrets are never copied to disk.")
        return changes

    def _warn(self, text: str) -> None:
        self._log.warn_once(Cause(kind="undo", text=text))

    async def _scan(self, call: int | None = None) -> None:
        await self._scanner.scan(call)
        if self._scanner.refusal:
            self._warn(f"Undo covers edits here, but not what commands change. {self._scanner.refusal}")

    def _with_missing_folders(self, paths: Sequence[Path]) -> list[str]:
        folders = (folder for path in paths for folder in takewhile(lambda up: not up.exists(), path.parents))
        names = {name_in(self._root, path) for path in (*paths, *folders)}
        return [name for name in names if not in_repository_data(Path(name))]

    async def _snapshots(self, names: Sequence[str], origin: Origin) -> dict[str, Snapshot]:
        """Snapshots the paths: as the editor shows them for an edit, and as they are on disk for a command."""
        snapshots = {}
        for name in names:
            on_disk, as_seen = await self._snapshotter.views(self._root / name)
            snapshots[name] = as_seen if origin == "edit" else on_disk
        return snapshots
