"""Tells git's reading commands, and the files whose contents one would print."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from handrail.approval.shell.options import Arguments, split
from handrail.system.git import git, repository_around

_SUMMARIES = ("--stat", "--numstat", "--shortstat", "--name-only", "--name-status", "--no-patch", "-s", "--quiet")
_PATCHES = ("-p", "--patch", "--unified", "-U", "--word-diff")
_LAYOUT = ("--oneline", "--format", "--pretty", "--graph", "--decorate", "--color", "--check", "--summary", "-M")
_DIFF = " ".join([*_SUMMARIES, *_PATCHES, *_LAYOUT]) + (
    " -- -Rbw -USG= --cached --staged --diff-filter= --exit-code --no-color --no-ext-diff --ignore-all-space"
)
_LOG = _DIFF + (
    " -# -i -n= --abbrev-commit --after= --all --author= --before= --branches --date= --first-parent --follow --grep= "
    "--max-count= --merges --no-merges --no-decorate --reverse --since= --skip= --tags --until="
)
_OPTIONS = {
    "blame": "-- -elsw -L= --date= --porcelain",
    "branch": "-arv --all --contains --list --merged --no-merged --remotes --show-current --sort= --verbose",
    "describe": "--abbrev --all --always --tags",
    "diff": _DIFF,
    "grep": "-- -EFIchilnvw -ABCe= --count --ignore-case --line-number --name-only",
    "log": _LOG,
    "ls-files": "-- -cdmo --cached --deleted --exclude-standard --modified --others",
    "merge-base": "--is-ancestor",
    "rev-list": "--all --count --left-right --max-count= -n=",
    "rev-parse": "--abbrev-ref --git-dir --is-inside-work-tree --short --show-toplevel --verify",
    "show": _LOG,
    "stash": "",
    "status": "-- -bs -u= --branch --ignored --porcelain --short --untracked-files",
    "tag": "-l --contains --list --sort=",
}
# A repository that came as an archive may have settings with which a reading command starts a program.
_STARTS_PROGRAMS = re.compile(
    r"(?:local|worktree)\t(?:core\.fsmonitor|diff\.(?:external|.*\.(?:textconv|command))|filter\.(?!lfs\.)|gpg\..*program"
    r"|remote\..*\.(?:uploadpack|promisor)|extensions\.partialclone)"
)


def read_only_arguments(words: Sequence[str], folder: str) -> Arguments | None:
    """Returns the arguments if the command only reads. The subcommand is the first operand, and `-C` an option."""
    rest, folders = list(words), []
    while rest[:1] == ["--no-pager"] or (rest[:1] == ["-C"] and len(rest) > 2):
        if rest.pop(0) == "-C":
            folders.append(rest.pop(0))
    if not rest or rest[0] not in _OPTIONS or (arguments := split(rest[1:], _OPTIONS[rest[0]])) is None:
        return None
    if rest[0] in ("branch", "tag") and arguments.operands and not arguments.has("--list", "-l", "--contains"):
        return None  # it would create one
    if rest[0] == "stash" and arguments.operands != ["list"]:
        return None
    place = os.path.realpath(os.path.join(folder, *folders))
    if _may_start_programs(place):
        return None
    return Arguments([("-C", place), *arguments.options], [rest[0], *arguments.operands])


def printed_files(arguments: Arguments) -> list[Path] | None:
    """Returns the files of which a reading command may print lines, or None if git cannot say."""
    (_, folder), *options = arguments.options
    subcommand, *operands = arguments.operands
    if (top := repository_around(Path(str(folder)))) is None:
        return None if operands else []  # outside a repository, `git diff` compares folders
    named = [operand.rpartition(":")[2] for operand in operands if ":" in operand]
    if subcommand == "grep":
        names = git(str(folder), "ls-files", "-z", "--full-name")
    elif subcommand in ("blame", "show") and (named or subcommand == "blame"):
        is_mixed = subcommand == "show" and len(named) < len(operands)
        return None if is_mixed else [top / name for name in named or operands]
    elif arguments.has(*_PATCHES, "--check") or (subcommand in ("diff", "show") and not arguments.has(*_SUMMARIES)):
        kept = [(name, value) for name, value in options if name not in (*_SUMMARIES, *_PATCHES, *_LAYOUT)]
        written = [name if value is None else f"{name}{'=' if name[1] == '-' else ''}{value}" for name, value in kept]
        listing = ["--name-only", "--no-renames", "-z", *([] if subcommand == "diff" else ["--format="])]
        names = git(str(folder), subcommand, *listing, *(each for each in written if each != "--exit-code"), *operands)
    else:
        return []
    return None if names is None else [top / name for name in {*named, *names.split("\0")} if name.strip()]


def _may_start_programs(folder: str) -> bool:
    settings = git(folder, "config", "--list", "--name-only", "--show-scope")
    if settings is None or _STARTS_PROGRAMS.search(settings):
        return True
    top = repository_around(Path(folder))
    return top is not None and (top / ".git/hooks/post-index-change").exists()
