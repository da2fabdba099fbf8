"""The version of each path in a workspace, kept up to date by scans and shared with later processes."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from handrail.features.undo.store import CheckpointStore
from handrail.features.undo.tree import Findings, ScanError, Tree
from handrail.features.undo.versions import ABSENT, Snapshot, Snapshotter, Version

# Other processes wait while a batch is written.
_BATCH_FILES = 1_000
_BATCH_BYTES = 4_000_000
_QUICK_PATHS = 1_000
# The process of a running command may be dead. Whoever sees a change first must then keep what was there before.
_KEEP_FOR_RUNNING_COMMANDS = """INSERT OR IGNORE INTO changes (call, path, before, cause)
    SELECT ?1, ?3, coalesce((SELECT version FROM files WHERE workspace = ?2 AND path = ?3), ?4), 'doubtful'"""


class _Seen(NamedTuple):
    name: str
    stamp: int | None
    before: Version
    now: Snapshot


class Index:
    """The workspace's paths, by their relative names with forward slashes. One thread at a time may use it."""

    def __init__(self, store: CheckpointStore, snapshotter: Snapshotter, stop: threading.Event) -> None:
        self._root = snapshotter.scope.root
        self._store = store
        self._snapshotter = snapshotter
        self._stop = stop
        self._prefix = os.path.join(self._root, "")
        self._tree: Tree | None = None
        self._workspace_id: int | None = None
        self._known: dict[str, tuple[int | None, str]] = {}

    def covers(self, name: str) -> bool:
        return self._tree is not None and self._path(name) in self._tree

    def is_plainly_unchanged(self) -> bool:
        """Whether nothing has changed, for a workspace small enough to check without a thread. Else False."""
        small = self._tree is not None and len(self._tree) <= _QUICK_PATHS
        return bool(small and self._tree and self._tree.is_unchanged() and self._is_still_stored())

    def refresh(self, call: int | None = None, *, new_turn: bool = False) -> None:
        """Copies what changed since the last scan, and records it as the work of `call`, if there is one."""
        tree, self._tree = self._tree, None  # a failure leaves no half-updated tree behind
        if new_turn or tree is None:
            self._store.use_workspace(self._root)
        if tree is None or not (call or self._is_still_stored()):
            tree, found = self._first_scan()
        else:
            found = tree.scan(drop_ignored=new_turn)
        batch: list[_Seen] = []
        size = 0
        for seen in self._read(found):
            batch.append(seen)
            size += len(seen.now.data or b"")
            if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
                self._save(batch, call)
                batch, size = [], 0
        if batch:
            self._save(batch, call)
        self._tree = tree

    def _is_still_stored(self) -> bool:
        return self._store.workspace_id(self._root) == self._workspace_id

    def _first_scan(self) -> tuple[Tree, Findings]:
        root = self._root
        if root in (Path(root.anchor), Path(os.path.realpath(os.path.expanduser("~")))):
            raise ScanError(f"{root} holds more than a project, so it is not copied. Start in a project's folder.")
        self._store.use_workspace(root)
        self._workspace_id = self._store.workspace_id(root)
        rows = self._store.query("SELECT path, stamp, version FROM files WHERE workspace = ?", self._workspace_id)
        self._known = {self._path(os.fsdecode(name)): (stamp, version) for name, stamp, version in rows}
        tree = Tree(self._snapshotter.scope, self._stop)
        found = tree.scan(drop_ignored=True)
        found.gone = self._known.keys() - found.stamps.keys()
        return tree, found

    def _read(self, found: Findings) -> Iterator[_Seen]:
        for path in found.gone - found.stamps.keys():
            if known := self._known.pop(path, None):
                yield _Seen(self._name(path), None, Version.decode(known[1]), Snapshot(ABSENT))
        for path, stamp in found.stamps.items():
            known = self._known.get(path, (None, ABSENT.encode()))
            if stamp is not None and stamp == known[0]:
                continue
            if self._stop.is_set():
                raise ScanError("Handrail is closing.")
            now = self._snapshotter.on_disk(Path(path))
            # Each process must read a secret file for itself, as the store holds no copy.
            entry = self._known[path] = (None if now.secret else stamp, now.version.encode())
            if entry != known or now.secret:
                before = now.version if path in found.revealed else Version.decode(known[1])
                yield _Seen(self._name(path), entry[0], before, now)

    def _save(self, batch: list[_Seen], call: int | None) -> None:
        workspace = self._workspace_id
        changed = [seen for seen in batch if seen.before != seen.now.version]
        with self._store.transaction(seen.now for seen in batch) as db:
            running = "SELECT id FROM calls WHERE workspace = ? AND running = 'command' AND id IS NOT ?"
            for (other,) in db.execute(running, (os.fsencode(self._root), call)).fetchall():
                names = ((other, workspace, os.fsencode(seen.name), ABSENT.encode()) for seen in changed)
                db.executemany(_KEEP_FOR_RUNNING_COMMANDS, names)
            for name, stamp, _, (version, *_) in batch:
                if version == ABSENT:
                    db.execute("DELETE FROM files WHERE workspace = ? AND path = ?", (workspace, os.fsencode(name)))
                else:
                    row = (workspace, os.fsencode(name), stamp, version.encode())
                    db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", row)
            if call:
                db.executemany(
                    "INSERT OR REPLACE INTO changes (call, path, before, after, cause) VALUES (?, ?, ?, ?, 'command')",
                    ((call, os.fsencode(s.name), s.before.encode(), s.now.version.encode()) for s in changed),
                )

    def _name(self, path: str) -> str:
        return path[len(self._prefix) :].replace(os.sep, "/")

    def _path(self, name: str) -> str:
        return self._prefix + name.replace("/", os.sep)
