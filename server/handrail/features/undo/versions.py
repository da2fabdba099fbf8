"""What a path holds at one moment."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from handrail.approval.paths import PathPolicy
from handrail.core.ports import Workspace
from handrail.settings.features import UndoSettings
from handrail.settings.fields import Live
from handrail.system.files import digest


class Version(NamedTuple):
    """A path's mode and content. `digest` hashes a file's bytes or a link's target, or stands in for unread ones."""

    mode: int
    digest: str = ""

    @property
    def kind(self) -> int:
        return stat.S_IFMT(self.mode)

    @property
    def is_folder(self) -> bool:
        return self.kind == stat.S_IFDIR

    def encode(self) -> str:
        return f"{self.mode:06o}{self.digest}"

    @classmethod
    def decode(cls, text: str) -> "Version":
        return cls(int(text[:6], 8), text[6:])


ABSENT = Version(0)
# What made a change. It is "doubtful" if someone else may have made it.
Origin = Literal["edit", "command", "doubtful"]


class Snapshot(NamedTuple):
    """A version with its bytes, if they were read. `secret` data must not be written to the store."""

    version: Version
    data: bytes | None = None
    secret: bool = False


def has_real_parent(path: Path) -> bool:
    return os.path.realpath(path.parent) == str(path.parent)


@dataclass(frozen=True)
class Scope:
    """What checkpoints cover: the workspace, without Handrail's home, within the limits of the settings."""

    root: Path
    home: Path
    settings: Live[UndoSettings]


class Snapshotter:
    """Takes snapshots. It never follows a link."""

    def __init__(self, scope: Scope, workspace: Workspace, paths: PathPolicy, redact: Callable[[str], str]) -> None:
        self.scope = scope
        self._workspace = workspace
        self._paths = paths
        self._redact = redact
        self._inside = os.path.join(scope.root, "")
        self._is_secret_inside = paths.secrets_below(scope.root)

    def is_secret_file(self, path: Path) -> bool:
        if str(path).startswith(self._inside):
            return self._is_secret_inside(path.as_posix())
        return self._paths.holds_secrets(path)

    def on_disk(self, path: Path) -> Snapshot:
        try:
            info = path.lstat()
        except OSError:
            return Snapshot(ABSENT)
        with suppress(OSError):
            if stat.S_ISLNK(info.st_mode):
                target = os.readlink(os.fsencode(path))
                return Snapshot(Version(stat.S_IFLNK, digest(target)), target)
            if not stat.S_ISREG(info.st_mode):
                return Snapshot(Version(info.st_mode))
            if info.st_size <= self.scope.settings().checkpoint_file_bytes:
                return self._of_file(path, info.st_mode, path.read_bytes())
        return Snapshot(Version(info.st_mode, f"unread-{info.st_size}-{info.st_mtime_ns}"))

    async def views(self, path: Path) -> tuple[Snapshot, Snapshot]:
        """Snapshots the path on disk, and as the user sees it, which differs while an editor has unsaved text."""
        disk = self.on_disk(path) if has_real_parent(path) else Snapshot(ABSENT)
        if disk.version.kind == stat.S_IFREG and disk.data is not None:
            with suppress(OSError), await self._workspace.open(path) as file:
                return disk, self._of_file(path, disk.version.mode, file.read())
        return disk, disk

    def _of_file(self, path: Path, mode: int, data: bytes) -> Snapshot:
        text = data.decode("latin-1")
        secret = self.is_secret_file(path) or self._redact(text) != text
        return Snapshot(Version(mode, digest(data)), data, secret)
