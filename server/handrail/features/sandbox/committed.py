"""Lets git switch the files that it tracks in `.vscode` and the like.

A file under a rule cannot be replaced, so a checkout or a rebase would stop halfway. For such a command the committed
files get no rule. Afterwards each must be a version from the user's own history, or it is taken back.
"""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from handrail.features.sandbox.policy import Rule, real
from handrail.system.files import write_atomically
from handrail.system.git import git, git_fields, repository_around

_SWITCHES_FILES = re.compile(
    r"\bgit(?: +-\S+(?: +[^-\s]\S*)?)* +(?:am|bisect|checkout|cherry-pick|merge|pull|rebase|reset|restore|revert|stash"
    r"|switch)(?![\w-])"
)
_MOST_RULES = 200


def switches_files(command: str) -> bool:
    """Whether a command line asks git to put other versions into the work tree."""
    return _SWITCHES_FILES.search(command) is not None


def files_in(entry: Path) -> list[Path]:
    """Returns the entry if it is no folder, and else all but the folders below it. It follows no link."""
    if entry.is_symlink() or not entry.is_dir():
        return [entry] if os.path.lexists(entry) else []
    return [file for child in entry.iterdir() for file in files_in(child)]


def committed_files(entry: Path) -> dict[Path, str]:
    """Returns the blob of each file in the entry that is just as HEAD has it."""
    if (top := repository_around(entry.parent)) is None or ".git" in entry.parts or real(entry) != entry:
        return {}
    listing = git_fields(top, "--literal-pathspecs", "ls-tree", "-rz", "HEAD", "--", str(entry))
    in_head = {top / name: info.split()[2] for info, _, name in (line.partition("\t") for line in listing)}
    return {path: blob for path, blob in in_head.items() if blob in _blob_names(path)}


class OpenEntry:
    """A folder such as `.vscode`, or one file, whose committed files git may replace. All else stays read-only."""

    def __init__(self, entry: Path, committed: Mapping[Path, str]) -> None:
        self._entry = entry
        self._committed = committed
        self._folders = {folder for path in committed for folder in path.parents if folder.is_relative_to(entry)}
        others = (child for folder in self._folders for child in folder.iterdir())
        self._read_only = sorted(path for path in others if path not in committed and path not in self._folders)

    @classmethod
    def of(cls, entry: Path) -> "OpenEntry | None":
        """Returns None if it has nothing committed, or rules could not hold the rest."""
        opened = cls(entry, committed) if (committed := committed_files(entry)) else None
        is_held = opened and len(opened._read_only) <= _MOST_RULES and not any(map(Path.is_symlink, opened._read_only))
        return opened if is_held else None

    def rules(self) -> Iterator[Rule]:
        for path in filter(Path.exists, self._read_only):
            yield from (Rule(folder, "write") for folder in self._folders.intersection(path.parents))  # no renaming
            yield Rule(path, "read")

    def foreign_files(self, tips: Collection[str]) -> list[Path]:
        if real(self._entry.parent) != self._entry.parent:
            return []
        files = [path for path in files_in(self._entry) if not any(map(path.is_relative_to, self._read_only))]
        changed = [path for path in files if self._committed.get(path) not in _blob_names(path)]
        return not_in_history(self._entry, changed, tips)

    def restore(self, path: Path) -> None:
        top = repository_around(path.parent)
        if top and path in self._committed and (text := git(top, "cat-file", "blob", self._committed[path])):
            write_atomically(path, os.fsencode(text))


def not_in_history(entry: Path, files: list[Path], tips: Collection[str]) -> list[Path]:
    """Returns those of an entry's files whose contents no commit behind the `tips` has in that entry."""
    if not (files and tips and (top := repository_around(entry.parent))):
        return files
    changes = ["log", "-500", "-m", "--root", "--raw", "--no-abbrev", "--no-show-signature", "--format="]
    log = git(
        top, "--literal-pathspecs", *changes, "--ignore-missing", "--stdin", "--", str(entry), stdin="\n".join(tips)
    )
    blobs = set(re.findall(r"\b[\da-f]{40,64}\b", log or ""))
    return [path for path in files if blobs.isdisjoint(_blob_names(path))]


def _blob_names(path: Path) -> set[str]:
    """Returns the names that git may give to a regular file. Asking git would run the repository's filters."""
    with suppress(OSError):
        if path.is_file() and real(path) == path:
            data = path.read_bytes()
            blobs = [b"blob %d\0%s" % (len(each), each) for each in (data, data.replace(b"\r\n", b"\n"))]
            return {hashlib.new(kind, blob).hexdigest() for blob in blobs for kind in ("sha1", "sha256")}
    return set()
