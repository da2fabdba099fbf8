"""Reading and writing files on disk."""

import errno
import hashlib
import os
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from handrail.core import limits
from handrail.errors import UsageError


class Disk:
    """The `Workspace` of a front end that has no editor."""

    async def open(self, path: Path) -> BinaryIO:
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):  # a pipe or a device may never answer
            raise OSError(errno.EINVAL, "Not a regular file", str(path))
        return path.open("rb")

    async def write(self, path: Path, data: bytes) -> None:
        write_atomically(path, data)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_settings_file(path: Path) -> str:
    """Returns the text of a small UTF-8 file, or "" if there is no such file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limits.SETTINGS_FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Mend or remove it.") from None
    if len(text) > limits.SETTINGS_FILE_BYTES:
        raise UsageError(f"{path} is larger than {limits.SETTINGS_FILE_BYTES:,} bytes. Shorten it.")
    return text


def make_private_folder(folder: Path) -> None:
    """Creates the folder and its missing parents, each open to its owner alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    """Replaces the file in one step, keeping its mode and, where that is permitted, its owner.

    With `private`, a new file and new folders are open to their owner alone.
    """
    if private:
        make_private_folder(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.stat() if path.exists() else None
    if old and not os.access(path, os.W_OK):  # a rename would pass over the file's protection
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    draft = path.with_name(f".handrail-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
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
