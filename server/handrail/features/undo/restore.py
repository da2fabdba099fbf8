"""Brings paths to given versions on disk."""

import errno
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from handrail.core.ports import Workspace
from handrail.features.undo.store import CheckpointStore
from handrail.features.undo.versions import ABSENT, Version, has_real_parent


class Move(NamedTuple):
    now: Version
    target: Version


async def restore(
    root: Path, workspace: Workspace, store: CheckpointStore, moves: Mapping[str, Move]
) -> dict[str, OSError]:
    """Does all that it can, and returns what failed."""
    failed: dict[str, OSError] = {}

    @contextmanager
    def attempt(name: str) -> Iterator[Path]:
        try:
            yield root / name
        except OSError as error:
            failed[name] = error

    outer_first = sorted(moves.items())
    for name, (now, _) in outer_first:
        if now.is_folder:
            with attempt(name) as path:
                path.chmod(stat.S_IMODE(now.mode) | stat.S_IRWXU)  # its entries may have to change
    for name, (now, target) in reversed(outer_first):
        if now != ABSENT and (now.kind != target.kind or now.kind == stat.S_IFLNK):
            with attempt(name) as path:
                path.rmdir() if now.is_folder else path.unlink()
    for name, move in outer_first:
        if move.target != ABSENT and name not in failed:
            with attempt(name) as path:
                await _create(path, move, workspace, store)
    for name, (now, target) in reversed(outer_first):
        if (final := now if name in failed else target).is_folder:
            with attempt(name) as path:
                path.chmod(stat.S_IMODE(final.mode))
    return failed


def needs_content(move: Move) -> bool:
    """Whether the move needs a stored copy. A change of mode, a new folder or a removal does not."""
    same_file = move.now.kind == move.target.kind == stat.S_IFREG and move.now.digest == move.target.digest
    return not (same_file or move.target == ABSENT or move.target.is_folder)


async def _create(path: Path, move: Move, workspace: Workspace, store: CheckpointStore) -> None:
    now, target = move
    if not has_real_parent(path):
        raise OSError(errno.ELOOP, "A folder on its way has become a link")
    if target.is_folder:
        path.mkdir(parents=True, exist_ok=True)
        return
    if needs_content(move):
        if (data := store.content(target)) is None:
            raise OSError(errno.ENOENT, "Its copy is missing")
        if target.kind == stat.S_IFLNK:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(os.fsdecode(data))
            return
        if now.kind == stat.S_IFREG and not now.mode & stat.S_IWUSR:
            path.chmod(stat.S_IMODE(now.mode) | stat.S_IWUSR)
        await workspace.write(path, data)
    if path.stat().st_mode != target.mode:
        path.chmod(stat.S_IMODE(target.mode))
