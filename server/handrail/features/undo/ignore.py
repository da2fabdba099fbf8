"""Which paths a scan leaves out. ripgrep cannot say: it lists neither links nor folders."""

import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from handrail.core import limits
from handrail.features.undo.patterns import Matcher, Pattern
from handrail.system.git import git_fields, repository_around

_IGNORE_FILES = (".gitignore", ".ignore")
_REPOSITORY_DATA = frozenset({".git", ".hg", ".jj", ".svn"})
_INSTALLED_PACKAGES = frozenset({"node_modules", ".venv"})

# Weakest first: the folder of each ignore file, and its patterns.
Rules = tuple[tuple[str, tuple[Pattern, ...]], ...]


def in_repository_data(path: Path) -> bool:
    return any(part.lower() in _REPOSITORY_DATA for part in path.parts)


def is_never_scanned(name: str) -> bool:
    return name in _INSTALLED_PACKAGES or name.lower() in _REPOSITORY_DATA


def ignore_files(folder: str, names: Container[str]) -> list[str]:
    excludes = [os.path.join(folder, ".git", "info", "exclude")] if ".git" in names else []
    return [*excludes, *(os.path.join(folder, name) for name in _IGNORE_FILES if name in names)]


def rules_inside(folder: str, names: Container[str], outer: Rules) -> Rules:
    """Returns the rules that hold in a folder. As in git, a nested repository inherits none."""
    own = [(folder, patterns) for file in ignore_files(folder, names) if (patterns := _patterns(file))]
    return (*(() if ".git" in names else outer), *own)


def rules_around(root: Path) -> Rules:
    """Returns the rules of the repository that holds the workspace, unless they ignore all of it."""
    rules: Rules = ()
    top = repository_around(root.parent) or root
    folder = top
    for name in root.relative_to(top).parts:
        rules = rules_inside(str(folder), (*_IGNORE_FILES, ".git") if folder == top else _IGNORE_FILES, rules)
        if matcher(str(folder), rules).matches(name, is_folder=True):
            return ()
        folder /= name
    return rules


def tracked_though_ignored(folder: str) -> set[str]:
    """Returns the files below that git tracks although a rule matches them, and the folders on their way."""
    top = Path(folder)
    if repository_around(top) is None:
        return set()
    names = map(Path, git_fields(folder, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))
    return {str(top / path) for name in names for path in (name, *name.parents[:-1])}


def matcher(folder: str, rules: Rules) -> Matcher:
    """Matches the folder's ignored entries."""
    applying: list[Pattern] = []
    for base, patterns in rules:
        way = [name for name in folder[len(base) :].split(os.sep) if name]
        applying += (pattern for pattern in patterns if pattern.applies_in(way))
    return Matcher(applying)


def _patterns(file: str) -> tuple[Pattern, ...]:
    with suppress(OSError):
        if os.path.isfile(file) and os.path.getsize(file) <= limits.SETTINGS_FILE_BYTES:
            lines = Path(file).read_text("utf-8-sig", "surrogateescape").split("\n")
            return tuple(Pattern.parse(line) for line in lines if line.strip() and not line.startswith("#"))
    return ()
