"""The workspace as it is on disk."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO


class Disk:
    async def open(self, path: Path) -> BinaryIO:
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):  # a pipe or a device may never answer
            raise OSError(errno.EINVAL, "Not a regular file", str(path))
        return path.open("rb")

    async def write(self, path: Path, data: bytes) -> None:
        write_atomically(path, data)


def write_atomically(path: Path, data: bytes) -> None:
    """Replaces the file in one step, keeping its mode and, where that is permitted, its owner."""
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.stat() if path.exists() else None
    if old and not os.access(path, os.W_OK):  # a rename would pass over the file's protection
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    draft = path.with_name(f".handrail-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if old:
                with suppress(AttributeError, OSError):
                    os.chown(draft, old.st_uid, old.st_gid)
                draft.chmod(stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
