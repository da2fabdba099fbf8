"""The workspace as the client's editor holds it, unsaved changes included."""

import errno
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from acp import Client, RequestError, schema

from handrail.system.files import Disk

_LARGEST_BUFFER = 5_000_000


class ClientFiles(Disk):
    """Reads and writes through the client. The protocol carries only text, so other files use the disk."""

    def __init__(
        self, client: Client, can: schema.FileSystemCapabilities, folder: Path, session_id: Callable[[], str]
    ) -> None:
        self._client = client
        self._can = can
        self._folder = folder
        self._root = folder.resolve()
        self._session_id = session_id
        self._disk_only: set[Path] = set()

    def as_client_names(self, path: Path | str) -> str:
        """Returns a path as the client knows it: below the folder that it opened, which may be a link."""
        path = self._root / path
        return str(self._folder / path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    async def open(self, path: Path) -> BinaryIO:
        self._disk_only.discard(path)
        if not (self._can.read_text_file and path.is_relative_to(self._root)):
            return await super().open(path)
        saved = await self._saved_text(path) if os.path.lexists(path) else ""
        if saved is not None:
            try:
                answer = await self._client.read_text_file(
                    session_id=self._session_id(), path=self.as_client_names(path)
                )
            except (RequestError, ConnectionError):  # a new file, one that the editor does not show, or no editor
                return await super().open(path)
            if not (answer.content or path.exists()):  # some clients call a missing file empty
                return await super().open(path)
            if answer.content == saved or _as_shown(answer.content) != _as_shown(saved):
                return io.BytesIO(answer.content.encode(errors="replace"))
        self._disk_only.add(path)
        return await super().open(path)

    async def write(self, path: Path, data: bytes) -> None:
        text = _text(data)
        if text is None or path in self._disk_only or not (self._can.write_text_file and self._root in path.parents):
            return await super().write(path, data)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            await self._client.write_text_file(
                session_id=self._session_id(), path=self.as_client_names(path), content=text
            )
        except RequestError as error:
            raise OSError(errno.EIO, f"The editor did not write it ({error})", str(path)) from None
        # A client may only change its buffer. Commands, checks and undo need the edit on disk.
        if not path.exists() or _as_shown(_text(path.read_bytes()) or "") != _as_shown(text):
            await super().write(path, data)
        return None

    async def _saved_text(self, path: Path) -> str | None:
        with await super().open(path) as file:
            data = file.read(_LARGEST_BUFFER + 1)
        return _text(data) if len(data) <= _LARGEST_BUFFER else None


def _text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def _as_shown(text: str) -> str:
    """Drops what editors hide: a byte order mark, and the kind of line ends."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")
