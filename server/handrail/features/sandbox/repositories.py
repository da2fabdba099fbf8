"""Git's folders: where they are, which of their files name programs, and how a new one is made harmless."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from handrail.features.sandbox.credentials import without_credentials
from handrail.features.sandbox.policy import Rule, StandIns, real
from handrail.system.git import git, git_fields

SETTINGS_FILES = ("config", "config.worktree")
# `commondir` redirects git to another folder's settings and hooks.
NAME_PROGRAMS = (*SETTINGS_FILES, "hooks", "commondir")
_HARMLESS_SETTING = re.compile(
    r"core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|worktree"
    r"|autocrlf|eol|sparsecheckout\w*)|(?:user|author|committer)\.(?:name|email)|extensions\.\w+|init\.defaultbranch"
    r"|remote\..*\.(?:url|fetch|tagopt|promisor|partialclonefilter)|branch\..*\.[\w-]+|submodule\.(?:.*\.)?(?:url|active)"
    r"|(?:commit|tag)\.gpgsign|pull\.(?:rebase|ff)|gc\.auto"
)


def git_folders(dot_git: Path) -> list[Path]:
    """Returns the folder that a `.git` is or names, the one that it shares, and those of submodules and worktrees."""
    found = [real(dot_git)] if dot_git.is_dir() else _named_in(dot_git, "gitdir:")
    for folder in found:  # grows while it is read
        related = [*_named_in(folder / "commondir"), *_below(folder / "modules"), *_below(folder / "worktrees")]
        found += (each for each in related if each not in found)
    return found


def is_linked_back(dot_git: Path, folder: Path) -> bool:
    """Whether a folder outside the workspace is really this worktree's or submodule's, and not just named by it."""
    return (folder / "HEAD").is_file() and (_named_in(folder / "gitdir") == [dot_git] or "modules" in folder.parts)


def git_rules(folder: Path, stand_ins: StandIns) -> Iterator[Rule]:
    """Yields rules under which commits work, while the folder cannot be replaced and names no new program."""
    # Each folder on the way to another rule is a rule itself, so that it cannot be renamed.
    for path in (folder, *(folder / name for name in ("modules", "worktrees", "objects", "objects/pack"))):
        if path.is_dir():
            yield Rule(real(path), "write")
    for path in (folder / name for name in NAME_PROGRAMS):
        if path.exists():
            yield Rule(real(path), "read", _public_copy(path, stand_ins) if path.name in SETTINGS_FILES else None)


def named_by_settings(folder: Path, top: Path) -> Iterator[Path]:
    """Yields the places outside a git folder from which it takes hooks or more settings."""
    query = ["config", "--file", str(folder / "config"), "--type=path", "-z", "--get-regexp"]
    for field in git_fields("/", *query, r"^(core\.hookspath|core\.fsmonitor|include.*\.path)$"):
        key, _, value = field.partition("\n")
        yield real((folder if key.startswith("include") else top) / value)
    with suppress(OSError):
        yield from (real(entry.path) for entry in os.scandir(folder / "hooks") if entry.is_symlink())


def hooks_in(folder: Path) -> list[Path]:
    hooks = folder / "hooks"
    if hooks.is_symlink():
        return [hooks]
    with suppress(OSError):
        return [path for path in hooks.iterdir() if path.suffix != ".sample"]
    return []


def remove_risky_settings(file: Path) -> list[str]:
    """Removes all but the settings that start no program, and returns the names of those removed."""
    names = git_fields("/", "config", "--file", str(file), "--name-only", "--list", "-z")
    risky = sorted({name for name in names if not _HARMLESS_SETTING.fullmatch(name)})
    if risky:
        file.with_name(f"{file.name}.lock").unlink(missing_ok=True)
    for name in risky:
        git("/", "config", "--file", str(file), "--unset-all", name)
    return risky


def _named_in(file: Path, prefix: str = "") -> list[Path]:
    """Returns the path that one of git's pointer files holds, if there is such a file."""
    with suppress(OSError, ValueError):
        if file.is_file():
            return [real(file.parent / os.fsdecode(file.read_bytes()[:4096]).strip().removeprefix(prefix).strip())]
    return []


def _below(folder: Path) -> Iterator[Path]:
    """Yields the git folders in `modules` or `worktrees`. A submodule's name may have slashes."""
    with suppress(OSError):
        for path in (Path(entry.path) for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)):
            is_git_folder = any((path / name).exists() for name in ("HEAD", *NAME_PROGRAMS))
            yield from [path] if is_git_folder else _below(path)


def _public_copy(file: Path, stand_ins: StandIns) -> Path | None:
    """Returns a copy without credentials, if the file has any, as a token in a remote's URL."""
    with suppress(OSError):
        text = os.fsdecode(file.read_bytes())
        if (public := without_credentials(text)) != text:
            return stand_ins.holding(os.fsencode(public))
    return None
