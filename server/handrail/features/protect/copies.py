"""Keeps copies of the protected files, and puts them back."""

import filecmp
import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from handrail.approval.paths import INSTALLED_PACKAGES
from handrail.errors import HandrailError
from handrail.system.files import digest, make_private_folder
from handrail.system.globs import covering
from handrail.system.home import Home
from handrail.system.paths import listed
from handrail.system.scan import Scan
from handrail.system.scratch import Scratch
from handrail.system.stamps import settled_stamp

# Running tests fills these, and that changes no test.
_SKIPPED = INSTALLED_PACKAGES | {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}


class Copies:
    """`topmost` has the matching files and folders, without all that lies in such a folder."""

    def __init__(self, root: Path, scratch: Scratch, home: Home) -> None:
        self.topmost: list[Path] = []
        self._root = root
        self._scratch = scratch
        self._home = home
        self._scan = Scan(root, lambda name: name not in _SKIPPED, _SKIPPED.__contains__)
        self._globs: tuple[str, ...] = ()
        self._stamps: dict[str, int | None] = {}

    def renew(self, globs: tuple[str, ...]) -> None:
        """Takes the files as they are now for the user's own."""
        entries = self._entries()
        self._globs = globs = (*globs, *self._link_targets(entries, globs))
        stamps = dict(self._matching(entries))
        self._scratch.make(self._scratch.protected)
        for name, stamp in stamps.items():
            if stamp is None or stamp != self._stamps.get(name):
                try:
                    _copy(self._root / name, self._copy_of(name))
                except OSError as error:
                    raise HandrailError(f"Cannot keep a copy of the protected {name}: {error.strerror}.") from None
        self._stamps = stamps
        self.topmost = sorted({self._root / (covering(globs)(name) or name) for name in stamps})

    def take_back(self) -> str | None:
        """Undoes the changes since `renew`, and says what it did. Changed versions are kept: one may be the user's."""
        stamps = dict(self._matching(self._entries()))
        names = sorted(name for name in stamps.keys() | self._stamps if not self._is_same(name, stamps))
        aside = self._home.new_aside_folder()
        for name in names:
            try:
                self._clear_way_to(name, aside)
                if name in self._stamps:
                    (self._root / name).parent.mkdir(parents=True, exist_ok=True)
                    _copy(self._copy_of(name), self._root / name)
            except OSError as error:
                raise HandrailError(f"The protected {name} was changed, and cannot be restored: {error}") from None
        kept = f" The changed versions are in {aside}" if aside.exists() else ""
        return (
            f"The changes to {listed(names)} were taken back, as the user has protected them.{kept}" if names else None
        )

    def _link_targets(self, entries: Mapping[str, str], globs: tuple[str, ...]) -> Iterator[str]:
        """Yields a glob for each place in the workspace to which a protected link leads."""
        covers = covering(globs)
        for name, path in entries.items():
            if covers(f"{name}/") and os.path.islink(path):
                target = Path(os.path.realpath(path))
                if self._root in target.parents:
                    yield "/" + re.sub(r"[^\w/]", r"\\\g<0>", target.relative_to(self._root).as_posix())

    def _entries(self) -> dict[str, str]:
        """Returns the path of each entry in the workspace, by its name."""
        start = len(os.path.join(self._root, ""))
        return {path[start:].replace(os.sep, "/"): path for path in self._scan.paths()}

    def _matching(self, entries: Mapping[str, str]) -> Iterator[tuple[str, int | None]]:
        """Yields the name and stamp of each protected file and link."""
        covers = covering(self._globs)
        for name, path in entries.items():
            if covers(name) or (covers(f"{name}/") and os.path.islink(path)):
                with suppress(FileNotFoundError):
                    info = os.lstat(path)
                    if stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
                        yield name, settled_stamp(info)

    def _is_same(self, name: str, stamps: dict[str, int | None]) -> bool:
        if name not in stamps or name not in self._stamps:
            return False
        if stamps[name] is not None and stamps[name] == self._stamps[name]:
            return True
        path, copy = self._root / name, self._copy_of(name)
        with suppress(OSError):
            if path.lstat().st_mode == copy.lstat().st_mode:
                filecmp.clear_cache()
                return path.readlink() == copy.readlink() if path.is_symlink() else filecmp.cmp(path, copy, False)
        return False

    def _clear_way_to(self, name: str, aside: Path) -> None:
        """Moves aside what stands at the path, or the link or file that stands in place of a folder above it."""
        for part in (*reversed(Path(name).parents[:-1]), Path(name)):
            path = self._root / part
            if os.path.lexists(path) and (part == Path(name) or path.is_symlink() or not path.is_dir()):
                make_private_folder((aside / part).parent)
                shutil.move(path, aside / part)

    def _copy_of(self, name: str) -> Path:
        return self._scratch.protected / digest(os.fsencode(name))


def _copy(source: Path, target: Path) -> None:
    """Copies a file or a link with its mode. It gets a new time, or a cache of the changed version would look fresh."""
    target.unlink(missing_ok=True)
    shutil.copy(source, target, follow_symlinks=False)
