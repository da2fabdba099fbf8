"""A session's folder in `$HANDRAIL_HOME/scratch`: output that the cap cut, and what each file was last read as."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

_KEEP_SECONDS = 14 * 24 * 3600
_OUTPUT_BYTES = 100_000_000
_HALF_FILE_BYTES = 8_000_000
_RECENT_BYTES = 1_000_000
_GAP = b"\n[the middle of this output was not kept]\n"
_REFORMATTED = " reformatted"


class Reading(NamedTuple):
    """Contents that the model knows. If a check has `reformatted` them, it knows them only roughly."""

    digest: str
    reformatted: bool = False


class Scratch:
    def __init__(self, home: Path, session_id: str) -> None:
        self._home = home.resolve()
        self._folder = self._home / "scratch" / _digest(session_id)[:12]
        self.outputs = self._folder / "out"
        self._readings = self._folder / "read-v1"
        self._unsaved: dict[Path, Reading] = {}
        self._pruned = False

    def remember(self, path: Path, reading: Reading) -> None:
        """It is kept on disk, so that it holds after a restart."""
        text = reading.digest + _REFORMATTED * reading.reformatted
        try:
            self._make(self._readings)
            (self._readings / _digest(str(path))).write_text(text, encoding="ascii")
            self._unsaved.pop(path, None)
        except OSError:
            self._unsaved[path] = reading

    def recall(self, path: Path) -> Reading | None:
        if path in self._unsaved:
            return self._unsaved[path]
        with suppress(OSError):
            if text := (self._readings / _digest(str(path))).read_text("ascii", "replace"):
                return Reading(text.removesuffix(_REFORMATTED), text.endswith(_REFORMATTED))
        return None

    def new_output(self) -> "OutputFile | None":
        """None if the disk refuses. The session's oldest files go to make room."""
        with suppress(OSError):
            self._make(self.outputs)
            total = 0
            for entry in sorted(os.scandir(self.outputs), key=lambda entry: -entry.stat().st_mtime):
                total += entry.stat().st_size
                if total > _OUTPUT_BYTES and entry.name.endswith(".txt"):
                    os.unlink(entry)
            return OutputFile(self.outputs / f"{os.urandom(6).hex()}.txt")
        return None

    def new_log(self, name: str) -> "OutputFile":
        self._make(self.outputs)
        return OutputFile(self.outputs / f"{name}.log")

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _make(self, folder: Path) -> None:
        if not folder.is_dir():
            self._home.mkdir(0o700, parents=True, exist_ok=True)
            self._folder.parent.mkdir(0o700, exist_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
        if not self._pruned:
            self._pruned = True
            os.utime(self._folder)
            for other in self._folder.parent.iterdir():
                with suppress(OSError):
                    if other.stat().st_mtime < time.time() - _KEEP_SECONDS:
                        shutil.rmtree(other)


class OutputFile:
    """Holds at most 16 MB: the first 8, and the latest. A failing disk loses text, never the command."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: BinaryIO = path.open("x+b", buffering=0)
        self._size = 0

    def append(self, text: str, unfinished: str = "") -> None:
        """The next call replaces `unfinished`."""
        data = text.encode(errors="replace")
        with suppress(OSError):
            for start in range(0, len(data), _RECENT_BYTES):
                piece = data[start : start + _RECENT_BYTES]
                if self._size + len(piece) > 2 * _HALF_FILE_BYTES:
                    self._drop_middle()
                self._file.seek(self._size)
                self._size += self._file.write(piece)
            self._file.seek(self._size)
            self._file.write(unfinished.encode(errors="replace"))
            self._file.truncate()

    def close(self) -> None:
        self._file.close()

    def _drop_middle(self) -> None:
        self._file.seek(self._size - _RECENT_BYTES)
        recent = self._file.read(_RECENT_BYTES)
        self._file.seek(_HALF_FILE_BYTES)
        self._size = _HALF_FILE_BYTES + self._file.write(_GAP + recent)


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
