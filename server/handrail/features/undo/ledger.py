"""One session's calls, what each changed, and which of those changes are undone."""

import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from handrail.features.undo.store import CheckpointStore
from handrail.features.undo.versions import Origin, Snapshot, Version

_CHANGES = "changes JOIN calls ON call = id"
_ONE_CHANGE = "call = ? AND path = ?"
_DOUBT_OVERLAPS = f"""UPDATE changes SET cause = 'doubtful' WHERE call = ?1 AND cause = 'command' AND path IN (
    SELECT path FROM {_CHANGES} WHERE id > ?1 AND session != ?2 AND workspace = ?3 AND after NOT NULL)"""


@dataclass
class Change:
    """What one or more calls did to a path. It is `interleaved` if someone else changed it between two of them."""

    before: Version
    after: Version
    replaced: Version | None = None
    interleaved: bool = False
    origins: set[Origin] = field(default_factory=set)
    calls: list[int] = field(default_factory=list)

    @property
    def is_void(self) -> bool:
        return self.before == self.after and not self.interleaved


class Ledger:
    """One session's record. Its paths are relative to the workspace, or absolute if they lie outside."""

    def __init__(self, store: CheckpointStore, session_id: str, root: Path) -> None:
        self._store = store
        self._session = session_id
        self._root = os.fsencode(root)

    def begin(self, turn: int, seq: int, cause: Origin, before: Mapping[str, Snapshot]) -> int:
        """Records a call before it runs, so that a kill loses no earlier version. Returns the call's id."""
        with self._store.transaction(before.values()) as db:
            values = (self._session, turn, seq, self._root, time.time(), cause)
            call = db.execute("INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0
            rows = ((call, os.fsencode(path), old.version.encode(), cause) for path, old in before.items())
            db.executemany("INSERT INTO changes (call, path, before, cause) VALUES (?, ?, ?, ?)", rows)
        return call

    def end(self, call: int, cause: Origin, after: Mapping[str, Snapshot]) -> dict[str, Change]:
        """Returns what the call changed."""
        with self._store.transaction(after.values()) as db:
            rows = ((new.version.encode(), cause, call, os.fsencode(path)) for path, new in after.items())
            db.executemany(f"UPDATE changes SET after = ?, cause = ? WHERE {_ONE_CHANGE}", rows)
            db.execute("DELETE FROM changes WHERE call = ? AND coalesce(after, before) = before", (call,))
            if not db.execute("SELECT 1 FROM changes WHERE call = ?", (call,)).fetchone():
                db.execute("DELETE FROM calls WHERE id = ?", (call,))
                return {}
            db.execute(_DOUBT_OVERLAPS, (call, self._session, self._root))
            db.execute("UPDATE calls SET running = NULL WHERE id = ?", (call,))
        return self._changes("id = ?", call)

    def unended(self) -> list[tuple[int, Origin]]:
        query = "SELECT id, running FROM calls INDEXED BY running_calls WHERE running NOT NULL AND session = ?"
        return self._store.query(query, self._session)

    def unsettled_paths(self, call: int) -> list[str]:
        rows = self._store.query("SELECT path FROM changes WHERE call = ? AND after IS NULL", call)
        return [os.fsdecode(path) for (path,) in rows]

    def turns(self) -> list[int]:
        """Returns the turns that have a record, newest first."""
        rows = self._store.query("SELECT DISTINCT turn FROM calls WHERE session = ? ORDER BY 1 DESC", self._session)
        return [turn for (turn,) in rows]

    def of_turn(self, turn: int) -> dict[str, Change]:
        return self._changes("turn = ?", turn)

    def in_effect(self, turn: int, *, since: int = 0, skipped: bool) -> dict[str, Change]:
        """Returns a turn's changes that are not undone; with `skipped`, also those that an undo had to leave."""
        return self._changes("turn = ? AND seq > ? AND undone IS NULL AND skipped <= ?", turn, since, skipped)

    def last_undone(self, *, skipped: bool) -> tuple[int, dict[str, Change]] | None:
        """Returns the turn and the changes of the latest undo that has not been redone."""
        query = f"SELECT turn, undone FROM {_CHANGES} WHERE session = ? AND undone AND skipped <= ?"
        for turn, undo in self._store.query(f"{query} ORDER BY undone DESC LIMIT 1", self._session, skipped):
            return turn, self._changes("turn = ? AND undone = ? AND skipped <= ?", turn, undo, skipped)
        return None

    def keep_replaced(self, path: str, change: Change, replaced: Snapshot) -> None:
        """Saves what an undo is about to overwrite, for the redo."""
        with self._store.transaction([replaced]) as db:
            rows = ((replaced.version.encode(), *key) for key in _keys({path: change}))
            db.executemany(f"UPDATE changes SET replaced = ? WHERE {_ONE_CHANGE}", rows)

    def mark(self, done: Mapping[str, Change], skipped: Mapping[str, Change], *, redo: bool) -> None:
        with self._store.transaction() as db:
            latest = db.execute(f"SELECT max(undone) FROM {_CHANGES} WHERE session = ?", (self._session,)).fetchone()
            state = "undone = NULL" if redo else f"undone = {(latest[0] or 0) + 1}"
            db.executemany(f"UPDATE changes SET {state}, skipped = 0 WHERE {_ONE_CHANGE}", _keys(done))
            db.executemany(f"UPDATE changes SET skipped = 1 WHERE {_ONE_CHANGE}", _keys(skipped))

    def _changes(self, condition: str, *values: object) -> dict[str, Change]:
        query = f"SELECT id, path, before, after, replaced, cause FROM {_CHANGES} WHERE session = ? AND after NOT NULL"
        changes: dict[str, Change] = {}
        for call, path, old, new, replaced, cause in self._store.query(
            f"{query} AND {condition} ORDER BY id", self._session, *values
        ):
            before = Version.decode(old)
            change = changes.setdefault(os.fsdecode(path), Change(before, before))
            change.interleaved |= change.after != before
            change.after = Version.decode(new)
            change.replaced = Version.decode(replaced) if replaced else None
            change.origins.add(cause)
            change.calls.append(call)
        return {path: changes[path] for path in sorted(changes) if not changes[path].is_void}


def _keys(changes: Mapping[str, Change]) -> Iterable[tuple[int, bytes]]:
    return ((call, os.fsencode(path)) for path, change in changes.items() for call in change.calls)
