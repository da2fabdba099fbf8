"""A session's folder in `$HANDRAIL_HOME/scratch`: long output, the files' last readings, and features' own files."""

import os
import shutil
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from handrail.system.files import digest, make_private_folder

_KEEP_SECONDS = 14 * 24 * 3600
_OUTPUT_BYTES = 100_000_000
_HALF_FILE_BYTES = 8_000_000
_RECENT_BYTES = 1_000_000
_GAP = b"\n[the middle of this output was not kept]\n"
_REFORMATTED = " reformatted"


class Reading(NamedTuple):
    """The contents that the model last saw of a file. If a check has `reformatted` them, it knows them roughly."""

    digest: str
    reformatted: bool = False


class Scratch:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.outputs = self._folder / "out"
        self.sandbox = self._folder / "sandbox"
        self.protected = self._folder / "protected"
        self._readings = self._folder / "read-v1"
        self._unsaved: dict[Path, Reading] = {}
        self._pruned = False

    def remember(self, path: Path, reading: Reading) -> None:
        """Records what the model has seen of a file, on disk so that it holds after a restart."""
        text = reading.digest + _REFORMATTED if reading.reformatted else reading.digest
        try:
            self.make(self._readings)
            (self._readings / digest(os.fsencode(path))).write_text(text, encoding="ascii")
            self._unsaved.pop(path, None)
        except OSError:
            self._unsaved[path] = reading

    def recall(self, path: Path) -> Reading | None:
        if path in self._unsaved:
            return self._unsaved[path]
        with suppress(OSError):
            if text := (self._readings / digest(os.fsencode(path))).read_text("ascii", "replace"):
                return Reading(text.removesuffix(_REFORMATTED), text.endswith(_REFORMATTED))
        return None

    def new_output(self) -> "OutputFile | None":
        """Opens a file for long output, removing the oldest ones to make room. Returns None if the disk refuses."""
        with suppress(OSError):
            self.make(self.outputs)
            total = 0
            for entry in sorted(os.scandir(self.outputs), key=lambda entry: -entry.stat().st_mtime):
                total += entry.stat().st_size
                if total > _OUTPUT_BYTES and entry.name.endswith(".txt"):
                    os.unlink(entry)
            return OutputFile(self.outputs / f"{os.urandom(6).hex()}.txt")
        return None

    def new_log(self, name: str) -> "OutputFile":
        self.make(self.outputs)
        return OutputFile(self.outputs / f"{name}.log")

    def temporary_folder(self) -> AbstractContextManager[str]:
        """Returns a folder for a moment's use, which commands in the sandbox can read too."""
        from tempfile import TemporaryDirectory

        self.make(self.outputs)
        return TemporaryDirectory(dir=self.outputs, ignore_cleanup_errors=True)

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def make(self, folder: Path) -> None:
        """Creates the folder. The first call also removes the scratch folders of long unused sessions."""
        make_private_folder(folder)
        if not self._pruned:
            self._pruned = True
            os.utime(self._folder)
            for other in self._folder.parent.iterdir():
                with suppress(OSError):
                    if other.stat().st_mtime < time.time() - _KEEP_SECONDS:
                        shutil.rmtree(other)


class OutputFile:
    """Saved output of at most 16 MB: the first 8, and the latest. A failing disk does not fail the command."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: BinaryIO = path.open("x+b", buffering=0)
        self._size = 0

    def append(self, text: str, unfinished: str = "") -> None:
        """Appends `text`, followed by an `unfinished` line that the next call replaces."""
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
