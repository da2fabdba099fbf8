"""Tells which files with a secret's name the agent made itself, as with `cp .env.example .env`."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from handrail.system.stamps import stamp_fields


def named_by(command: str, root: Path) -> Callable[[Path], bool]:
    """Returns a test for the paths that stand in a command line, from the workspace or from a folder that it names."""
    words = set(re.findall(r"""[^\s'"=<>;&|()]+""", command))
    folders = [root, *(root / folder for folder in re.findall(r"\bcd +([^\s;&|]+)", command))]
    return lambda path: any(
        Path(os.path.normpath(folder / word)) == path
        for word in words
        if word.endswith(path.name)
        for folder in folders
    )


class OwnSecrets:
    """A file is the agent's if a call that named it made it, and only until anything else changes it."""

    def __init__(self) -> None:
        self._own: dict[Path, object] = {}
        # The user's are known by their inodes too, as a command can rename the folder around one.
        self._users: set[Path | int] = set()

    def __contains__(self, path: Path) -> bool:
        return path in self._own

    def renew(self, secrets: Sequence[Path]) -> None:
        """Takes stock before a call."""
        found = dict(_with_info(secrets))
        self._own = {path: was for path, was in self._own.items() if path in found and stamp_fields(found[path]) == was}
        self._users = {each for path, info in found.items() if path not in self._own for each in (path, info.st_ino)}

    def adopt(self, named: Iterable[Path]) -> list[Path]:
        """Takes the secret files that a finished call named. Returns those that are newly the agent's."""
        made = {
            path: stamp_fields(info)
            for path, info in _with_info(named)
            if path.is_file() and not path.is_symlink() and self._users.isdisjoint((path, info.st_ino))
        }
        new = [path for path in made if path not in self._own]
        self._own |= made
        return new


def _with_info(paths: Iterable[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    for path in paths:
        with suppress(OSError):
            yield path, path.stat()
