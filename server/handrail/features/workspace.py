"""The workspace as tools reach it: paths as the model writes them, and errors that it can act on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from handrail.core import limits
from handrail.core.ports import Workspace
from handrail.errors import ToolError
from handrail.system.paths import name_in, resolve_in

_SNIFFED_BYTES = 8_000


class WorkspaceFiles:
    def __init__(self, root: Path, workspace: Workspace) -> None:
        self.root = root
        self._workspace = workspace

    def resolve(self, written: str) -> Path:
        if not written.strip() or "\0" in written:
            raise ToolError("`path` is empty or holds a NUL character. Name a file, relative to the workspace.")
        return resolve_in(self.root, written)

    def name(self, path: Path) -> str:
        return name_in(self.root, path)

    async def open(self, path: Path) -> BinaryIO | None:
        """Opens a file within the size limit. Returns None if there is no such file."""
        self.check_links(path)
        with self.explained("read", path):
            try:
                file = await self._workspace.open(path)
            except FileNotFoundError:
                return None
            if file.seek(0, os.SEEK_END) > limits.FILE_BYTES:
                file.close()
                raise ToolError(
                    f"{self.name(path)} is larger than the limit of {limits.FILE_BYTES:,} bytes. "
                    "Use search, or a shell command such as head."
                )
            file.seek(0)
        return file

    async def load(self, path: Path) -> bytes | None:
        """Returns a file's bytes, or None if there is no such file."""
        if (file := await self.open(path)) is None:
            return None
        with file, self.explained("read", path):
            return file.read()

    async def save(self, path: Path, data: bytes) -> None:
        """Writes a file atomically, making missing folders."""
        with self.explained("write", path):
            await self._workspace.write(path, data)

    def check_links(self, path: Path) -> None:
        """Raises if the path now leads through a link, since it was approved with its links resolved."""
        if Path(os.path.realpath(path)) != path:
            raise ToolError(f"A link on the way to {self.name(path)} changed meanwhile. Send the call again.")

    def missing(self, path: Path) -> ToolError:
        return ToolError(f"{self.name(path)} does not exist. Use list_files to find the right path.")

    @contextmanager
    def explained(self, verb: str, path: Path) -> Iterator[None]:
        """Turns an OSError into a ToolError that says what could not be done."""
        try:
            yield
        except OSError as error:
            if os.path.isdir(path):
                raise ToolError(f"{self.name(path)} is a folder. Use list_files, or name a file.") from None
            transient = isinstance(error, BlockingIOError | ConnectionError | TimeoutError)
            raise ToolError(
                f"Cannot {verb} {self.name(path)}: {error.strerror or error}.", transient=transient
            ) from None


def is_binary(start: bytes) -> bool:
    return b"\0" in start[:_SNIFFED_BYTES]
