"""The patterns of a .gitignore file, applied to one folder's entries at a time."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from typing import NamedTuple

_UNLIKE_FNMATCH = re.compile(r"\\(.)|\[\^| +$")


class Pattern(NamedTuple):
    """One line of an ignore file. `folders` are the globs on the way to an entry, and `name` that of the entry."""

    folders: tuple[str, ...]
    name: str
    negated: bool
    only_folders: bool

    @classmethod
    def parse(cls, line: str) -> "Pattern":
        glob = _UNLIKE_FNMATCH.sub(_for_fnmatch, line.removeprefix("!"))
        parts = glob.removesuffix("/").split("/")
        parts = ["**", *parts] if len(parts) == 1 else parts[1:] if parts[0] == "" else parts
        if parts[-1] == "**":
            parts.append("*")
        return cls(tuple(parts[:-1]), parts[-1], line.startswith("!"), glob.endswith("/"))

    def applies_in(self, folders: Sequence[str]) -> bool:
        """Whether it applies in the folder that `folders` lead to from the pattern's file."""
        if self.folders == ("**",):
            return True
        depths = {0}
        for glob in self.folders:
            if glob == "**":
                depths = set(range(min(depths), len(folders) + 1))
            elif not (depths := {at + 1 for at in depths if at < len(folders) and fnmatchcase(folders[at], glob)}):
                return False
        return len(folders) in depths


class Matcher:
    """Takes the patterns that apply in a folder. The last one that fits a name decides."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._for_folders = _joined(tuple(patterns))
        self._for_files = _joined(tuple(pattern for pattern in patterns if not pattern.only_folders))

    def matches(self, name: str, *, is_folder: bool) -> bool:
        match = (self._for_folders if is_folder else self._for_files).match(name)
        return match is not None and str(match.lastgroup).startswith("yes")


def _for_fnmatch(match: re.Match[str]) -> str:
    if escaped := match[1]:
        return f"[{escaped}]" if escaped in "*?[" else escaped
    return "[!" if match[0] == "[^" else ""


@lru_cache(maxsize=256)
def _joined(patterns: tuple[Pattern, ...]) -> re.Pattern[str]:
    groups = (
        f"(?P<{'no' if pattern.negated else 'yes'}{number}>{translate(pattern.name)})"
        for number, pattern in enumerate(reversed(patterns))
    )
    return re.compile("|".join(groups))
