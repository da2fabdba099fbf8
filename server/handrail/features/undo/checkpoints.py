"""Undo and redo: which changes to take back, and which files must be left alone."""

import errno
from collections.abc import Mapping, Sequence
from pathlib import Path

from handrail.errors import StoreError, UsageError
from handrail.events import FileChange, Undone
from handrail.features.base import SessionContext
from handrail.features.undo.ledger import Change, Ledger
from handrail.features.undo.listing import file_changes, folders_above
from handrail.features.undo.recorder import Recorder
from handrail.features.undo.restore import Move, needs_content, restore
from handrail.features.undo.store import CheckpointStore
from handrail.features.undo.versions import ABSENT, Scope, Snapshotter, Version
from handrail.settings.features import UndoSettings
from handrail.settings.fields import Live
from handrail.system.paths import name_in

# Why a file is left alone, by the kind that `Undone.kept_kinds` gives.
_KEPT = {
    "changed_since": "It was changed outside Handrail since.",
    "changed_between": "It was changed outside Handrail during the turn.",
    "doubtful": "It is not certain who changed it: Handrail was ended during a call, or another session was at work.",
    "only_copy": "It is too large or holds a secret, so no redo could bring it back.",
    "no_copy": "There is no copy to restore: the file was too large or held a secret, or the checkpoint is damaged.",
    "secret": "It may hold secrets, so its copy was kept in memory only, by a Handrail that has exited. "
    "Restore it by hand.",
    "not_empty": "The folder holds files that are ignored, or not from this turn.",
}


class Checkpoints:
    """Undoes and redoes turns, while the caller holds the session. `force` also restores files that it would keep."""

    def __init__(self, session: SessionContext, settings: Live[UndoSettings]) -> None:
        self._root = session.root
        self._settings = settings
        self._log = session.log
        self._workspace = session.workspace
        scope = Scope(session.root, session.home.path, settings)
        self._snapshotter = Snapshotter(scope, session.workspace, session.paths, session.secrets.redact)
        self._store = CheckpointStore(session.home.checkpoints_database)
        self._ledger = Ledger(self._store, session.log.session_id, session.root)
        self.recorder = Recorder(session.log, self._store, self._ledger, self._snapshotter)

    def changes_of(self, turn: int) -> list[FileChange]:
        return file_changes(self._ledger.of_turn(turn))

    async def undo(self, turn: int | None = None, paths: Sequence[str] | None = None, *, force: bool = False) -> Undone:
        """Takes changes back: by default, all of the last turn that still has any in effect."""
        undone = await self._apply(*await self._to_undo(turn, paths, force=force), force=force)
        self._log.emit(undone)
        return undone

    async def redo(self, *, force: bool = False) -> Undone:
        """Takes back the latest undo."""
        redone = await self._apply(*self._to_redo(force=force), force=force, redo=True)
        self._log.emit(redone)
        return redone

    async def undo_since(self, seq: int) -> list[Undone]:
        """Undoes all calls after this event, newest turn first. The caller emits the events."""
        await self.recorder.recover()
        return [
            await self._apply(turn, changes)
            for turn in self._ledger.turns()
            if (changes := self._ledger.in_effect(turn, since=seq, skipped=True))
        ]

    async def to_undo(self, turn: int | None, paths: Sequence[str] | None, *, force: bool) -> list[FileChange]:
        """Returns the changes that `undo` would take back."""
        return file_changes((await self._to_undo(turn, paths, force=force))[1])

    def to_redo(self, *, force: bool) -> list[FileChange]:
        return file_changes(self._to_redo(force=force)[1])

    def versions(self, turn: int, path: str) -> tuple[bytes | None, bytes | None]:
        """Returns a file's bytes before and after a turn. None stands for no file."""
        change = self._ledger.of_turn(turn).get(self._name(path))
        if change is None:
            raise UsageError(f"There is no checkpoint of {path} for that turn. It may have been pruned.")
        return self._content(path, change.before), self._content(path, change.after)

    async def aclose(self) -> None:
        await self.recorder.aclose()
        self._store.close()

    def _name(self, path: str) -> str:
        return name_in(self._root, Path(path))

    def _content(self, path: str, version: Version) -> bytes | None:
        if not version.digest:
            return None
        if (data := self._store.content(version)) is None:
            raise StoreError(f"Cannot show {path}. {_KEPT['no_copy']}")
        return data

    async def _to_undo(
        self, turn: int | None, paths: Sequence[str] | None, *, force: bool
    ) -> tuple[int, dict[str, Change]]:
        await self.recorder.recover()
        for candidate in self._ledger.turns() if turn is None else [turn]:
            changes = self._ledger.in_effect(candidate, skipped=force or turn is not None or paths is not None)
            if changes := changes if paths is None else _chosen(changes, {self._name(path) for path in paths}):
                return candidate, changes
        settings = self._settings()
        if not settings.checkpoints:
            raise UsageError("There is nothing to undo, as checkpoints are off. Set `checkpoints = true`.")
        raise UsageError(
            "There is nothing to undo: no file was changed, all is undone, or the checkpoints are gone "
            f"(they are kept for {settings.checkpoint_days:g} days)."
        )

    def _to_redo(self, *, force: bool) -> tuple[int, dict[str, Change]]:
        if found := self._ledger.last_undone(skipped=force):
            return found
        raise UsageError("There is nothing to redo: no undo is in effect in this session.")

    async def _apply(
        self, turn: int, changes: Mapping[str, Change], *, force: bool = False, redo: bool = False
    ) -> Undone:
        moves: dict[str, Move] = {}
        kept: dict[str, str] = {}
        for path, change in changes.items():
            match await self._decide(path, change, force=force, redo=redo):
                case str(kind):
                    kept[path] = kind
                case Move() as move:
                    moves[path] = move
        failed = await restore(self._root, self._workspace, self._store, moves)
        kept |= {path: "not_empty" for path, error in failed.items() if error.errno in (errno.ENOTEMPTY, errno.EEXIST)}
        done = {path: change for path, change in changes.items() if path not in kept and path not in failed}
        self._ledger.mark(done, {path: changes[path] for path in kept}, redo=redo)
        # These stay unmarked, so that the same command finishes the work once the cause is mended.
        kept = dict.fromkeys(failed, "failed") | kept
        implied = folders_above(kept)
        kinds = {path: kind for path, kind in sorted(kept.items()) if path not in implied or kind != "not_empty"}
        return Undone(
            turn=turn,
            restored=[change.path for change in file_changes(done)],
            kept={
                path: _KEPT.get(kind) or f"{failed[path].strerror or failed[path]}. Mend that and try again."
                for path, kind in kinds.items()
            },
            kept_kinds=kinds,
            redo=redo,
        )

    async def _decide(self, path: str, change: Change, *, force: bool, redo: bool) -> Move | str | None:
        """Returns what to do with a file, or the kind of reason to keep it, or None if it is as it should be."""
        expected, target = (change.before, change.replaced or change.after) if redo else (change.after, change.before)
        on_disk, as_seen = await self._snapshotter.views(self._root / path)
        others = [view for view in (as_seen, on_disk) if view.version != target]
        if not others:
            return None
        foreign = [view for view in others if view.version != expected]
        now = (foreign or others)[0]
        move = Move(now.version, target)
        if needs_content(move) and self._store.content(target) is None:
            return "secret" if self._snapshotter.is_secret_file(self._root / path) else "no_copy"
        if not force and foreign:
            return "changed_since"
        if not (force or redo) and (kind := self._doubt(change)):
            return kind
        if not redo and (foreign or change.replaced):
            self._ledger.keep_replaced(path, change, now)
        return move

    def _doubt(self, change: Change) -> str | None:
        if "doubtful" in change.origins:
            return "doubtful"
        if change.interleaved:
            return "changed_between"
        # A command may have moved the file here from a place that undo does not cover.
        is_new_file = change.before == ABSENT and change.after.digest and "edit" not in change.origins
        return "only_copy" if is_new_file and self._store.content(change.after, secrets=False) is None else None


def _chosen(changes: Mapping[str, Change], paths: set[str]) -> dict[str, Change]:
    """Returns the changes at or below the paths, and the folders above them in which no other file changed."""
    chosen = {path for path in changes if path in paths or folders_above([path]) & paths}
    above = folders_above(chosen)
    chosen |= above - folders_above(changes.keys() - chosen - above)
    return {path: change for path, change in changes.items() if path in chosen}
