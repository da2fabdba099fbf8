"""`checkpoints.db`: file contents by their hash, and upkeep. `ledger` and `index` use its other tables."""

import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from handrail.features.undo.versions import Snapshot, Version
from handrail.storage.database import explained, open_database
from handrail.system.files import digest

_MIGRATIONS = [
    [
        "CREATE TABLE contents (digest TEXT PRIMARY KEY, deflated BLOB NOT NULL)",
        "CREATE TABLE workspaces (id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL UNIQUE, used REAL NOT NULL)",
        # What the latest scan of each workspace saw.
        "CREATE TABLE files (workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE, path BLOB NOT NULL,"
        " stamp INTEGER, version TEXT NOT NULL, PRIMARY KEY (workspace, path)) WITHOUT ROWID",
        # `running` is the kind of a call whose end has not been recorded.
        "CREATE TABLE calls (id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, turn INTEGER NOT NULL,"
        " seq INTEGER NOT NULL, workspace BLOB NOT NULL, at REAL NOT NULL, running TEXT)",
        "CREATE INDEX calls_by_session ON calls (session, turn)",
        "CREATE INDEX running_calls ON calls (workspace) WHERE running NOT NULL",
        # `undone` numbers the undo that took the change back, and `replaced` is what that undo overwrote.
        "CREATE TABLE changes (call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, path BLOB NOT NULL,"
        " before TEXT NOT NULL, after TEXT, cause TEXT NOT NULL, undone INTEGER, replaced TEXT,"
        " skipped INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (call, path)) WITHOUT ROWID",
        "CREATE TABLE upkeep (pruned REAL NOT NULL)",
        "INSERT INTO upkeep VALUES (0)",
    ]
]
_DAY = 86_400
_DROP_UNUSED_CONTENTS = """DELETE FROM contents WHERE digest NOT IN (
    SELECT substr(version, 7) FROM (
      SELECT version FROM files UNION ALL SELECT before FROM changes
      UNION ALL SELECT after FROM changes UNION ALL SELECT replaced FROM changes) WHERE version NOT NULL)"""


class CheckpointStore:
    """The database, opened on first use and safe for two threads. Secret contents stay in this object's memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._secrets: dict[str, bytes] = {}

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
                self._db = None

    def query(self, statement: str, *values: object) -> list[Any]:
        with self._connection() as db:
            return db.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self, snapshots: Iterable[Snapshot] = ()) -> Iterator[sqlite3.Connection]:
        """Opens a transaction that also saves these contents, so that pruning never finds them without their rows."""
        contents = []
        for version, data, secret in snapshots:
            if data is not None and secret:
                self._secrets[version.digest] = data
            elif data is not None:
                contents.append((version.digest, zlib.compress(data, 1)))
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            db.executemany("INSERT OR IGNORE INTO contents VALUES (?, ?)", contents)
            yield db

    def content(self, version: Version, *, secrets: bool = True) -> bytes | None:
        """Returns a version's bytes, or None if there is no sound copy."""
        for (deflated,) in self.query("SELECT deflated FROM contents WHERE digest = ?", version.digest):
            with suppress(zlib.error, TypeError):
                if digest(data := zlib.decompress(deflated)) == version.digest:
                    return data
        return self._secrets.get(version.digest) if secrets else None

    def is_in_memory(self, version: Version) -> bool:
        return version.digest in self._secrets

    def workspace_id(self, root: Path) -> int | None:
        """Returns the id of the workspace's stored scan, which changes if that was pruned."""
        rows = self.query("SELECT id FROM workspaces WHERE path = ?", os.fsencode(root))
        return rows[0][0] if rows else None

    def use_workspace(self, root: Path) -> None:
        statement = "INSERT INTO workspaces (path, used) VALUES (?1, ?2) ON CONFLICT (path) DO UPDATE SET used = ?2"
        self.query(statement, os.fsencode(root), time.time())

    def prune(self, days: float) -> None:
        """Drops turns and scans that are older, at most once a day."""
        now = time.time()
        if abs(now - self.query("SELECT pruned FROM upkeep")[0][0]) < min(days, 1) * _DAY:
            return
        with self.transaction() as db:
            old_turns = "SELECT session, turn FROM calls GROUP BY session, turn HAVING max(at) < ?"
            db.execute(f"DELETE FROM calls WHERE (session, turn) IN ({old_turns})", (now - days * _DAY,))
            db.execute("DELETE FROM workspaces WHERE used < ?", (now - days * _DAY,))
            db.execute(_DROP_UNUSED_CONTENTS)
            db.execute("UPDATE upkeep SET pruned = ?", (now,))

    def delete(self, session_id: str, root: Path) -> None:
        """Drops a session's checkpoints, and its workspace's scan unless another session has checkpoints there."""
        if not self._path.exists():
            return
        self.query("PRAGMA secure_delete = ON")
        with self.transaction() as db:
            db.execute("DELETE FROM calls WHERE session = ?", (session_id,))
            unused = "path = ? AND path NOT IN (SELECT workspace FROM calls)"
            db.execute(f"DELETE FROM workspaces WHERE {unused}", (os.fsencode(root),))
            db.execute(_DROP_UNUSED_CONTENTS)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock, explained(self._path):
            if self._db is None:
                self._db = open_database(self._path, _MIGRATIONS)
                self._db.execute("PRAGMA foreign_keys = ON")
            yield self._db
