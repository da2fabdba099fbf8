"""Finds files by name in a tree, again and again: one `lstat` for each folder, and a listing only if it changed."""

import os
from collections.abc import Callable
from typing import NamedTuple

from handrail.system.stamps import settled_stamp, stamp_fields


class _Listing(NamedTuple):
    stamp: int | None
    folders: list[str]
    found: list[str]


class Scan:
    """`unlistable` has the folders that the latest scan could not look into."""

    def __init__(self, top: os.PathLike[str], wanted: Callable[[str], bool], skipped: Callable[[str], bool]) -> None:
        """`wanted` takes an entry's name, and `skipped` a folder's."""
        self._top = os.fspath(top)
        self._wanted = wanted
        self._skipped = skipped
        self._listings: dict[str, _Listing] = {}
        self.unlistable: list[str] = []

    def paths(self) -> list[str]:
        """Returns the wanted entries as they are now. It follows no link."""
        listings, found, waiting = {}, [], [self._top]
        self.unlistable = []
        while waiting:
            folder = waiting.pop()
            try:
                info, listing = os.lstat(folder), self._listings.get(folder)
                if listing is None or listing.stamp != hash(stamp_fields(info)):
                    listing = self._list(folder, settled_stamp(info))
            except PermissionError:
                self.unlistable.append(folder)
                continue
            except OSError:
                continue
            listings[folder] = listing
            found += listing.found
            waiting += listing.folders
        self._listings = listings
        return found

    def _list(self, folder: str, stamp: int | None) -> _Listing:
        listing = _Listing(stamp, [], [])
        with os.scandir(folder) as entries:
            for entry in entries:
                if self._wanted(entry.name):
                    listing.found.append(entry.path)
                if entry.is_dir(follow_symlinks=False) and not self._skipped(entry.name):
                    listing.folders.append(entry.path)
        return listing
