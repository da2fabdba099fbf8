"""How paths are resolved and named."""

import os
from collections.abc import Sequence
from pathlib import Path

_LISTED_PATHS = 20


def resolve_in(root: Path, written: str | Path) -> Path:
    """Returns the absolute path that `written` means in the workspace, with `~` and links resolved."""
    return Path(os.path.realpath(root / os.path.expanduser(written)))


def name_in(root: Path, path: Path) -> str:
    """Returns the path as it is shown: relative if it lies in the workspace. `root / name` leads back either way."""
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def listed(names: Sequence[str], most: int = _LISTED_PATHS) -> str:
    """Joins the first names, and counts the rest."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
