"""Sessions and their events in `handrail.db`."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from handrail.core.messages import Usage
from handrail.core.reports import SessionSummary
from handrail.errors import StoreError, UsageError
from handrail.events import Event, UserMessage, parse_event
from handrail.storage.database import create_private, explained, open_database
from handrail.system.home import Home

_MIGRATIONS = [
    [
        "CREATE TABLE sessions (id TEXT PRIMARY KEY, workspace BLOB NOT NULL, title TEXT, updated REAL NOT NULL)",
        "CREATE TABLE events (session TEXT NOT NULL, seq INTEGER NOT NULL, type TEXT NOT NULL,"
        " body TEXT NOT NULL, PRIMARY KEY (session, seq))",
        "CREATE INDEX events_by_type ON events (session, type, seq)",
    ]
]
_PAGE = 500
_TITLE_LENGTH = 80


class SessionStore:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = home.sessions_database
        self._db = open_database(self._path, _MIGRATIONS)

    def close(self) -> None:
        self._db.close()

    def create(self, workspace: Path) -> str:
        session_id = os.urandom(6).hex()
        self._query("INSERT INTO sessions VALUES (?, ?, NULL, ?)", session_id, os.fsencode(workspace), time.time())
        return session_id

    def append(self, event: Event) -> None:
        self._query("INSERT INTO events VALUES (?, ?, ?, ?)", event.session_id, event.seq, event.type, event.to_json())
        if isinstance(event, UserMessage):
            self._query(
                "UPDATE sessions SET title = coalesce(title, ?), updated = ? WHERE id = ?",
                _title(event.text),
                time.time(),
                event.session_id,
            )

    def events(self, session_id: str, after: int = 0) -> Iterator[Event]:
        query = "SELECT seq, body FROM events WHERE session = ? AND seq > ? ORDER BY seq LIMIT ?"
        while rows := self._query(query, session_id, after, _PAGE):
            yield from self._parsed(session_id, rows)
            after = rows[-1][0]

    def last_events(self, session_id: str, limit: int, before: int | None = None) -> list[Event]:
        """Returns the last events, or the last ones before a `seq`, without reading the rest."""
        query = "SELECT seq, body FROM events WHERE session = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
        return list(self._parsed(session_id, self._query(query, session_id, before or 2**62, limit)[::-1]))

    def events_of_type(self, session_id: str, *types: str, after: int = 0) -> list[Event]:
        query = (
            "SELECT seq, body FROM events WHERE session = ? AND +seq > ? AND type IN (SELECT value FROM json_each(?))"
        )
        return list(self._parsed(session_id, sorted(self._query(query, session_id, after, json.dumps(types)))))

    def has_open_turn(self, session_id: str) -> bool:
        """Whether the latest turn has not ended: it runs somewhere, or its process was killed."""
        query = "SELECT coalesce(max(seq), 0) FROM events WHERE session = ? AND type = ?"
        started, *ends = (
            self._query(query, session_id, kind)[0][0] for kind in ("turn_started", "turn_ended", "rewound")
        )
        return bool(started > max(ends))

    @contextmanager
    def lock(self, session_id: str) -> Iterator[None]:
        """Locks the session by a transaction on an empty database, which the system ends with the process."""
        path = self._home.lock_file(self.resolve(session_id))
        with explained(path):
            create_private(path)
            holder = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        with closing(holder):
            with explained(path):
                try:
                    holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorname != "SQLITE_BUSY":
                        raise
                    raise StoreError(
                        f"Session {session_id} is in use by another Handrail. "
                        "Wait for its turn to end, or start a new session.",
                        kind="session_in_use",
                    ) from None
            yield

    def resolve(self, prefix: str) -> str:
        """Returns the id of the one session whose id starts with the prefix."""
        rows = self._query("SELECT id FROM sessions WHERE instr(id, ?) = 1 LIMIT 2", _clean(prefix).lower())
        if len(rows) != 1 or not prefix:
            problem = "Several sessions start with" if rows else "There is no session"
            raise UsageError(f"{problem} {prefix!r}.", kind="no_session")
        return str(rows[0][0])

    def workspace(self, session_id: str) -> Path:
        rows = self._query("SELECT workspace FROM sessions WHERE id = ?", self.resolve(session_id))
        return Path(os.fsdecode(rows[0][0]))

    def latest(self, workspace: Path) -> str:
        query = "SELECT id FROM sessions WHERE workspace = ? AND title NOT NULL ORDER BY updated DESC LIMIT 1"
        if not (rows := self._query(query, os.fsencode(workspace))):
            raise UsageError(f"No session has run in {workspace}.", kind="no_session")
        return str(rows[0][0])

    def summaries(self, workspace: Path | None = None, search: str = "") -> list[SessionSummary]:
        """Returns the sessions that hold a message, newest first. `search` looks in titles, messages and replies."""
        rows = self._query(
            """SELECT id, workspace, title, updated,
                 (SELECT iif(json_valid(body), json_extract(body, '$.total'), NULL) FROM events
                  WHERE session = id AND type = 'request_ended' ORDER BY seq DESC LIMIT 1)
               FROM sessions WHERE title NOT NULL AND (?1 IS NULL OR workspace = ?1)
                 AND (instr(lower(title), lower(?2)) OR EXISTS (
                   SELECT 1 FROM events WHERE session = id AND type IN ('user_message', 'assistant_message')
                   AND instr(lower(iif(json_valid(body), json_extract(body, '$.text'), '')), lower(?2))))
               ORDER BY updated DESC""",
            workspace and os.fsencode(workspace),
            _clean(search),
        )
        return [
            SessionSummary(
                session_id=session_id,
                workspace=os.fsdecode(folder),
                title=title,
                updated=updated,
                usage=_usage(total),
            )
            for session_id, folder, title, updated, total in rows
        ]

    def rename(self, session_id: str, title: str) -> None:
        self._query("UPDATE sessions SET title = ? WHERE id = ?", _title(title), self.resolve(session_id))

    def move(self, session_id: str, workspace: Path) -> None:
        self._query("UPDATE sessions SET workspace = ? WHERE id = ?", os.fsencode(workspace), session_id)

    def delete(self, session_id: str) -> None:
        with self.lock(session_id), explained(self._path), self._db:
            self._db.execute("PRAGMA secure_delete = ON")
            self._db.execute("BEGIN IMMEDIATE")
            self._db.execute("DELETE FROM events WHERE session = ?", (session_id,))
            self._db.execute("DELETE FROM sessions WHERE id = ?", (session_id,))
        self._home.lock_file(session_id).unlink(missing_ok=True)

    def _query(self, statement: str, *values: object) -> list[Any]:
        with explained(self._path):
            return self._db.execute(statement, values).fetchall()

    def _parsed(self, session_id: str, rows: Sequence[tuple[int, str]]) -> Iterator[Event]:
        for seq, body in rows:
            try:
                yield parse_event(json.loads(body))
            except ValueError as error:
                raise StoreError(
                    f"Session {session_id} cannot be read: its event {seq} in {self._path} is damaged, or comes "
                    "from a newer Handrail. Nothing was deleted, and other sessions still open."
                ) from error


def _usage(stored: object) -> Usage:
    """Parses a stored total. A damaged one counts as zero, so that it does not hide the other sessions."""
    with suppress(ValueError):
        return Usage.model_validate_json(str(stored))
    return Usage()


def _clean(text: str) -> str:
    return text.encode(errors="replace").decode()


def _title(text: str) -> str:
    return _clean(" ".join(text[: 4 * _TITLE_LENGTH].split())[:_TITLE_LENGTH]) or "(no text)"
