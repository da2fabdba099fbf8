"""Finds the paths that may have changed: one `lstat` each, and a listing only of folders that changed."""

import os
import stat
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from handrail.features.undo import ignore
from handrail.features.undo.ignore import Rules
from handrail.features.undo.versions import Scope
from handrail.system.stamps import settled_stamp, stamp_fields


class ScanError(Exception):
    """The scan was given up. The message says why, and what to do."""


@dataclass
class Findings:
    """What a scan found. `revealed` paths are not new: they were ignored until now."""

    stamps: dict[str, int | None] = field(default_factory=dict)
    gone: set[str] = field(default_factory=set)
    revealed: set[str] = field(default_factory=set)
    size: int = 0


@dataclass
class _Folder:
    """A scanned folder. `ignored` has each entry's verdict by its path, with a final slash if it is a folder.

    `spared` entries match a rule, but git tracks them or something in them.
    """

    rules: Rules = ()
    ignored: dict[str, bool] = field(default_factory=dict)
    spared: set[str] = field(default_factory=set)


class Tree:
    """The workspace as last scanned, by absolute paths. After a ScanError, make a new tree."""

    def __init__(self, scope: Scope, stop: threading.Event) -> None:
        self._settings = scope.settings
        self._stop = stop
        self._root = str(scope.root)
        self._home = os.path.realpath(scope.home)
        self._stamps: dict[str, int | None] = {self._root: None}
        self._folders: dict[str, _Folder] = {}
        self._rule_stamps: dict[str, int | None] = {}
        self._rule_folders: dict[str, str] = {}
        self._newly_ignored: set[str] = set()
        self._tracked: set[str] = set()
        self._found = Findings()

    def __len__(self) -> int:
        return len(self._stamps)

    def __contains__(self, path: str) -> bool:
        return path in self._stamps

    def is_unchanged(self) -> bool:
        return not (_stale(self._stamps) or _stale(self._rule_stamps))

    def scan(self, *, drop_ignored: bool) -> Findings:
        """Finds what changed. A newly ignored path stays covered until `drop_ignored`, so no turn can hide changes."""
        self._found = Findings()
        stale = set(_stale(self._stamps))
        for file in _stale(self._rule_stamps):
            del self._rule_stamps[file]
            stale.add(self._rule_folders.pop(file))
        for path in sorted(stale):  # a folder comes before its entries
            if path in self._stamps and path not in self._found.stamps:
                self._walk(path)
        while drop_ignored and self._newly_ignored:
            self._drop(self._newly_ignored.pop())
        self._found.stamps.pop(self._root, None)
        return self._found

    def _walk(self, top: str) -> None:
        waiting = [top]
        while waiting:
            path = waiting.pop()
            try:
                info = os.lstat(path)
            except PermissionError:
                continue
            except OSError:
                self._drop(path)
                continue
            self._stamps[path] = self._found.stamps[path] = settled_stamp(info)
            if not stat.S_ISDIR(info.st_mode):
                self._drop_entries(path)
            elif getattr(info, "st_reparse_tag", 0) == 0:  # a Windows junction leads elsewhere
                with suppress(OSError):
                    waiting += self._list(path)
            self._count(info)

    def _list(self, path: str) -> list[str]:
        """Returns the entries to visit: new ones, and all folders if the rules changed."""
        with os.scandir(path) as listing:
            entries = {entry.name: entry for entry in listing}
        old = self._folders.get(path, _Folder())
        new = self._folders[path] = _Folder(self._rules(path, set(entries)))
        if (path == self._root or ".git" in entries) and (not old.ignored or new.rules != old.rules):
            self._tracked |= ignore.tracked_though_ignored(path)
        all_match = path in self._folders.get(os.path.dirname(path), old).spared
        matcher = ignore.matcher(path, new.rules)
        visit = []
        for name, entry in entries.items():
            if ignore.is_never_scanned(name) or entry.path == self._home:
                continue
            is_folder = entry.is_dir(follow_symlinks=False)
            key = f"{entry.path}/" if is_folder else entry.path
            matches = all_match or matcher.matches(name, is_folder=is_folder)
            if matches and entry.path in self._tracked:
                new.spared.add(entry.path)
            new.ignored[key] = matches and entry.path not in new.spared
            if entry.path in self._stamps:
                (self._newly_ignored.add if new.ignored[key] else self._newly_ignored.discard)(entry.path)
                if is_folder and new.rules != old.rules:
                    visit.append(entry.path)
            elif not new.ignored[key]:
                visit.append(entry.path)
                if old.ignored.get(key) or path in self._found.revealed:
                    self._found.revealed.add(entry.path)
        for key in old.ignored.keys() - new.ignored.keys():
            if os.path.basename(key.removesuffix("/")) not in entries:
                self._drop(key.removesuffix("/"))
        return visit

    def _rules(self, path: str, names: set[str]) -> Rules:
        for file in ignore.ignore_files(path, names):
            with suppress(OSError):
                self._rule_stamps[file], self._rule_folders[file] = settled_stamp(os.lstat(file)), path
        is_root = path == self._root
        outer = ignore.rules_around(Path(path)) if is_root else self._folders[os.path.dirname(path)].rules
        return ignore.rules_inside(path, names, outer)

    def _drop(self, path: str) -> None:
        if path in self._stamps and path != self._root:
            del self._stamps[path]
            self._found.stamps.pop(path, None)
            self._found.gone.add(path)
            self._newly_ignored.discard(path)
        self._drop_entries(path)

    def _drop_entries(self, path: str) -> None:
        if folder := self._folders.pop(path, None):
            for key in folder.ignored:
                self._drop(key.removesuffix("/"))

    def _count(self, info: os.stat_result) -> None:
        settings = self._settings()
        if stat.S_ISREG(info.st_mode) and info.st_size <= settings.checkpoint_file_bytes:
            self._found.size += info.st_size
        if self._stop.is_set():
            raise ScanError("Handrail is closing.")
        if len(self._stamps) > settings.checkpoint_files or self._found.size > settings.checkpoint_total_bytes:
            raise ScanError(
                f"The workspace has more than {settings.checkpoint_files:,} files or "
                f"{settings.checkpoint_total_bytes:,} bytes. List large folders in an .ignore file, "
                "or raise checkpoint_files or checkpoint_total_bytes."
            )


def _stale(stamps: dict[str, int | None]) -> list[str]:
    stale = []
    for path, stamp in stamps.items():
        try:
            if hash(stamp_fields(os.lstat(path))) != stamp:
                stale.append(path)
        except OSError:
            stale.append(path)
    return stale
