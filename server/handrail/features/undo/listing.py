"""Changes as people read them."""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Literal

from handrail.events import FileChange
from handrail.features.undo.ledger import Change
from handrail.features.undo.versions import ABSENT


def folders_above(paths: Iterable[str]) -> set[str]:
    return {str(folder) for path in paths for folder in PurePosixPath(path).parents}


def file_changes(changes: Mapping[str, Change]) -> list[FileChange]:
    """Leaves out a folder that came or went with the entries that are listed."""
    implied = folders_above(changes)
    return [
        FileChange(path=path, kind=kind)
        for path, change in changes.items()
        if (kind := _kind(change)) == "modified" or path not in implied
    ]


def _kind(change: Change) -> Literal["added", "modified", "deleted"]:
    return "added" if change.before == ABSENT else "deleted" if change.after == ABSENT else "modified"
