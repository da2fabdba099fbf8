"""Runs git for Handrail's own purposes."""

import os
from pathlib import Path

from handrail.system.processes import child_environment, output_of

GIT_SECONDS = 10
# With these, a repository's own settings could start a program.
_NO_PROGRAMS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# These would point git at another repository.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_CONFIG")


def git(folder: Path | str, *arguments: str, stdin: str = "") -> str | None:
    """Returns git's output, or None if it fails or is missing."""
    env = {name: value for name, value in child_environment().items() if name not in _REDIRECTING}
    output = output_of(
        "git", *_NO_PROGRAMS, *arguments, cwd=str(folder), env=env, seconds=GIT_SECONDS, stdin=os.fsencode(stdin)
    )
    return None if output is None else os.fsdecode(output)


def git_fields(folder: Path | str, *arguments: str) -> list[str]:
    """Returns the fields of a command that is given `-z`, or none if it fails."""
    return [field for field in (git(folder, *arguments) or "").split("\0") if field]


def repository_around(folder: Path) -> Path | None:
    """Returns the nearest folder, from this one up, that has a `.git`."""
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)
