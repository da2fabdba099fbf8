"""What a path holds at one moment."""

import hashlib
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from handrail.core.ports import Workspace
from handrail.settings import Config


class Version(NamedTuple):
    """`digest` is the SHA-256 of a file's bytes or a link's target, or a stand-in if they were not read."""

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
# A change is "doubtful" if someone else may have made it.
Cause = Literal["edit", "command", "doubtful"]


class Snapshot(NamedTuple):
    """`secret` data must not be written to the store."""

    version: Version
    data: bytes | None = None
    secret: bool = False


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def name_in(root: Path, path: Path) -> str:
    """Relative if it lies inside. `root / name` leads back either way."""
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def has_real_parent(path: Path) -> bool:
    return os.path.realpath(path.parent) == str(path.parent)


class Reader:
    """Takes snapshots. It never follows a link."""

    def __init__(self, config: Config, workspace: Workspace, is_secret_file: Callable[[Path], bool]) -> None:
        self._config = config
        self._workspace = workspace
        self.is_secret_file = is_secret_file

    def on_disk(self, path: Path) -> Snapshot:
        try:
            info = path.lstat()
        except OSError:
            return Snapshot(ABSENT)
        with suppress(OSError):
            if stat.S_ISLNK(info.st_mode):
                target = os.readlink(os.fsencode(path))
                return Snapshot(Version(stat.S_IFLNK, digest_of(target)), target)
            if not stat.S_ISREG(info.st_mode):
                return Snapshot(Version(info.st_mode))
            if info.st_size <= self._config.settings.checkpoint_file_bytes:
                return self._of_file(path, info.st_mode, path.read_bytes())
        return Snapshot(Version(info.st_mode, f"unread-{info.st_size}-{info.st_mtime_ns}"))

    async def views(self, path: Path) -> tuple[Snapshot, Snapshot]:
        """The path on disk, and as the user sees it, which differs while an editor has unsaved changes."""
        disk = self.on_disk(path) if has_real_parent(path) else Snapshot(ABSENT)
        if disk.version.kind == stat.S_IFREG and disk.data is not None:
            with suppress(OSError), await self._workspace.open(path) as file:
                return disk, self._of_file(path, disk.version.mode, file.read())
        return disk, disk

    def _of_file(self, path: Path, mode: int, data: bytes) -> Snapshot:
        text = data.decode("latin-1")
        secret = self.is_secret_file(path) or self._config.redact(text) != text
        return Snapshot(Version(mode, digest_of(data)), data, secret)
