"""The workspace as the editor shows it: unsaved text is read, and edits go through the editor."""

import asyncio
import codecs
import errno
import io
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from lsprotocol import types
from pygls.uris import to_fs_path

from handrail.frontends.lsp.connection import Connection
from handrail.system.files import Disk

_EDIT_SECONDS = 30
_SYNC_SECONDS = 1


@dataclass
class _Buffer:
    """A `saved` buffer is read from disk, where a command may have changed it before the editor noticed."""

    uri: str
    text: str
    version: int | None
    saved: bool
    # What our edits made of it, oldest first, until the editor reports the same.
    unreported: list[str] = field(default_factory=list)
    replaced: asyncio.Event = field(default_factory=asyncio.Event)


class Buffers:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._disk = Disk()
        self._open: dict[Path, _Buffer] = {}
        for method in (types.TEXT_DOCUMENT_DID_OPEN, types.TEXT_DOCUMENT_DID_CHANGE):
            connection.feature(method)(lambda params: self._synced(params.text_document.uri))
        connection.feature(types.TEXT_DOCUMENT_DID_SAVE)(lambda params: self._saved(params.text_document.uri))
        connection.feature(types.TEXT_DOCUMENT_DID_CLOSE)(lambda params: self._closed(params.text_document.uri))

    def uri(self, path: Path) -> str:
        """Returns the URI by which the editor knows the file, which may lead through a link."""
        return self._open[path].uri if path in self._open else path.as_uri()

    async def open(self, path: Path) -> BinaryIO:
        buffer = self._open.get(path)
        if buffer is None or buffer.saved:
            return await self._disk.open(path)
        mark = b""  # editors hide a byte order mark
        with suppress(OSError), await self._disk.open(path) as file:
            mark = codecs.BOM_UTF8 if file.read(3) == codecs.BOM_UTF8 else b""
        return io.BytesIO(mark + buffer.text.removeprefix("\ufeff").encode(errors="replace"))

    async def write(self, path: Path, data: bytes) -> None:
        text = _decoded(data)
        if path not in self._open or text is None or (path.exists() and not os.access(path, os.W_OK)):
            return await self._disk.write(path, data)
        await self._edit(path, text)
        # An editor may save on its own, or not at all, and may reformat: the disk gets exactly what was approved.
        if not path.exists() or path.read_bytes() != data:
            await self._disk.write(path, data)
        return self._saved(self.uri(path))

    async def _edit(self, path: Path, text: str) -> None:
        buffer = self._open[path]
        if await self._apply(path, buffer, text):
            return
        with suppress(TimeoutError):
            await asyncio.wait_for(buffer.replaced.wait(), _SYNC_SECONDS)
        newer = self._open.get(path, buffer)
        only_reloaded = newer is not buffer and newer.saved
        if not (only_reloaded and await self._apply(path, newer, text)):
            raise OSError(errno.EBUSY, "The editor refused the edit, as when the user types. Read the file again")

    async def _apply(self, path: Path, buffer: _Buffer, text: str) -> bool:
        if buffer.text == text:
            return True
        edits = [self._smallest_edit(buffer.text, text)]
        edit = types.WorkspaceEdit(changes={buffer.uri: edits})
        workspace = self._connection.client_capabilities.workspace
        if workspace and workspace.workspace_edit and workspace.workspace_edit.document_changes:
            document = types.OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.version)
            edit = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, edits)])
        answer: Any = None
        with suppress(TimeoutError):
            async with asyncio.timeout(_EDIT_SECONDS):
                params = types.ApplyWorkspaceEditParams(edit, "Handrail")
                answer = await self._connection.ask(types.WORKSPACE_APPLY_EDIT, params)
        if not (isinstance(answer, dict) and answer.get("applied") is True):
            return False
        if self._open.get(path) is buffer:  # the editor's own report is yet to come
            buffer.text, buffer.version = text, None
            buffer.unreported.append(text)
        return True

    def _smallest_edit(self, old: str, new: str) -> types.TextEdit:
        """Replaces only the lines that differ, so that the cursor, folds and breakpoints stay."""
        before, after = (io.StringIO(text, newline="").readlines() for text in (old, new))
        start = _shared_lines(before, after)
        tail = _shared_lines(before[start:][::-1], after[start:][::-1])
        end = types.Position(len(before) - tail, 0)
        if not tail and old and not old.endswith(("\r", "\n")):
            end = types.Position(
                len(before) - 1, self._connection.workspace.position_codec.client_num_units(before[-1])
            )
        return types.TextEdit(types.Range(types.Position(start, 0), end), "".join(after[start : len(after) - tail]))

    def _synced(self, uri: str) -> None:
        if path := path_of(uri):
            document = self._connection.workspace.get_text_document(uri)
            if older := self._open.get(path):
                if document.source in older.unreported[:-1]:  # a late report of an edit that another has followed
                    del older.unreported[: older.unreported.index(document.source) + 1]
                    return
                older.replaced.set()
            self._open[path] = _Buffer(uri, document.source, document.version, _is_saved(path, document.source))

    def _saved(self, uri: str) -> None:
        if (path := path_of(uri)) in self._open:
            self._open[path].saved = True

    def _closed(self, uri: str) -> None:
        if path := path_of(uri):
            self._open.pop(path, None)


def path_of(uri: str) -> Path | None:
    path = to_fs_path(uri)
    return Path(path).resolve() if path and "\0" not in path else None


def _shared_lines(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _decoded(data: bytes) -> str | None:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None


def _is_saved(path: Path, text: str) -> bool:
    """Whether a buffer equals its file, line ends aside. One that is not UTF-8 cannot be compared, and counts."""
    try:
        on_disk = _decoded(path.read_bytes()) if path.is_file() else ""
    except OSError:
        return False
    return on_disk is None or on_disk.replace("\r\n", "\n") == text.removeprefix("\ufeff").replace("\r\n", "\n")
