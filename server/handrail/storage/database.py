"""The SQLite file: private to its owner, shared between processes, and versioned."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from handrail.errors import StoreError
from handrail.system.files import make_private_folder

_BUSY_SECONDS = 30
_ADVICE = {
    "SQLITE_FULL": "Free some disk space, then go on.",
    "SQLITE_IOERR": "Check that the disk has room and works, then go on.",
    "SQLITE_CORRUPT": "It is damaged. Move it aside to start a new one; `sqlite3 FILE .recover` may rescue it.",
    "SQLITE_NOTADB": "It is damaged. Move it aside to start a new one.",
    "SQLITE_BUSY": "Another program keeps it locked. Close that program, then go on.",
}
_NOT_WRITABLE = "Make it and its folder writable with room to spare, or point HANDRAIL_HOME at another folder."


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns a failure of SQLite or the disk into an error that says what to do."""
    try:
        yield
    except sqlite3.Error as error:
        kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        raise StoreError(
            f"Cannot use {path}: {error}. {_ADVICE.get(kind, _NOT_WRITABLE)} Nothing was deleted."
        ) from error
    except OSError as error:
        raise StoreError(f"Cannot use {path}: {error.strerror}. {_NOT_WRITABLE} Nothing was deleted.") from error


def create_private(path: Path) -> None:
    """Creates the file for its owner alone. An existing one is not opened, as closing it would drop our locks."""
    make_private_folder(path.parent)
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def open_database(path: Path, migrations: Sequence[Sequence[str]]) -> sqlite3.Connection:
    """Opens the database in its newest format. `migrations[n]` leads from format n to format n + 1."""
    with explained(path):
        create_private(path)
        db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            if _format(db, path, len(migrations)) < len(migrations):
                _migrate(db, path, migrations)
            db.execute("PRAGMA synchronous = NORMAL")  # with a write-ahead log, a kill loses no commit
        except BaseException:
            db.close()
            raise
    return db


def _format(db: sqlite3.Connection, path: Path, newest: int) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > newest:
        raise StoreError(
            f"{path} has format {version}, from a newer Handrail; this one reads up to format {newest}. "
            "Upgrade Handrail. Nothing was changed."
        )
    return version


def _migrate(db: sqlite3.Connection, path: Path, migrations: Sequence[Sequence[str]]) -> None:
    _use_write_ahead_log(db)
    with db:
        db.execute("BEGIN IMMEDIATE")
        for statements in migrations[_format(db, path, len(migrations)) :]:
            for statement in statements:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(migrations)}")


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    """Turns the write-ahead log on, retrying, as SQLite does not wait for its lock in this one statement."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
