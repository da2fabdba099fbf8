"""The `read_file` tool."""

import asyncio
import hashlib
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from handrail.core.arguments import checked_arguments, spec
from handrail.core.messages import Json
from handrail.core.ports import Invocation, Outcome, PreparedCall, Tool
from handrail.errors import ToolError
from handrail.features.files.access import Files, is_binary
from handrail.settings import Config
from handrail.system.scratch import Reading, Scratch
from handrail.system.truncation import marker

_SPEC = spec(
    "read_file",
    "Read a text file. offset is the first line (from 1; negative counts from the end), limit the number of lines. "
    "A long file ends with where to go on.",
    {"path": "string"},
    {"offset": "integer", "limit": "integer", "column": "integer"},
)
_CHUNK = 1 << 20
_ROOMY_CAP = 200


@dataclass(frozen=True)
class _Size:
    lines: int
    characters: int


class Reader:
    def __init__(self, config: Config, files: Files, scratch: Scratch) -> None:
        self.tool = Tool(_SPEC, self._plan, read_only=True)
        self._config = config
        self._files = files
        self._scratch = scratch

    async def _plan(self, invocation: Invocation) -> PreparedCall:
        given = checked_arguments(invocation)
        path = self._files.resolve(given["path"])
        run = partial(self._read, path, given, invocation.output_limit)
        return PreparedCall(run, self._files.name(path), read_only=True, reads=[path])

    async def _read(self, path: Path, given: Json, cap: int) -> Outcome:
        if (file := await self._files.open(path)) is None:
            raise self._files.missing(path)
        with self._files.explained("read", path):
            return Outcome(await asyncio.to_thread(self._page, path, file, given, cap))

    def _page(self, path: Path, file: BinaryIO, given: Json, cap: int) -> str:
        with io.TextIOWrapper(file, "utf-8-sig", "replace", newline="\n") as text:
            start = file.read(_CHUNK)
            hashed = hashlib.sha256(start)
            while chunk := file.read(_CHUNK):
                hashed.update(chunk)
            self._scratch.remember(path, Reading(hashed.hexdigest()))
            if is_binary(start):
                return f"[{self._files.name(path)} is a binary file of {file.tell():,} bytes, so it is not shown]"
            size = _measure(text)
            if not size.lines:
                return "[the file is empty]"
            offset = given.get("offset", 1)
            first = max(size.lines + 1 + offset if offset < 0 else offset, 1)
            if first > size.lines:
                raise ToolError(f"offset {offset} is past the end: {self._files.name(path)} has {size.lines} lines.")
            last = min(first + given["limit"] - 1, size.lines) if given.get("limit", 0) > 0 else size.lines
            text.seek(0)
            lines = _as_shown(islice(text, first - 1, last), self._config.redact)
            return _fit(lines, first, max(given.get("column", 1), 1), size, cap)


def _measure(text: io.TextIOWrapper) -> _Size:
    text.seek(0)
    lines = characters = 0
    ends_line = True
    while chunk := text.read(_CHUNK):
        lines, characters, ends_line = lines + chunk.count("\n"), characters + len(chunk), chunk.endswith("\n")
    return _Size(lines + (not ends_line), characters)


def _as_shown(lines: Iterable[str], redact: Callable[[str], str]) -> Iterable[str]:
    """Redacted here, so that no cut splits a secret and no later stage makes the page too long."""
    return (redact(line.replace("\r\n", "\n")) for line in lines)


def _fit(lines: Iterable[str], first: int, column: int, size: _Size, cap: int) -> str:
    """As many whole lines as fit in the cap, and where to go on. Only a line that is too long by itself is split."""
    taken: list[str] = []
    length = 0
    for line in lines:
        taken.append(line if taken else line[column - 1 : column + cap])
        if (length := length + len(taken[-1])) > cap:
            break

    def footer(after: int) -> str:
        total = f"{size.lines} lines in all; " if cap >= _ROOMY_CAP else ""
        return f"[{total}go on with offset={first + after}]" if first + after <= size.lines else ""

    if length + len(footer(len(taken))) <= cap:
        return "".join(taken) + footer(len(taken))
    cut = marker(cap, size.characters) + "\n"
    while len(taken) > 1:
        length -= len(taken.pop())
        if length + len(cut + footer(len(taken))) <= cap:
            return "".join(taken) + cut + footer(len(taken))
    advice = f"[go on with offset={first}, column={{}}]"
    room = cap - len(cut + advice.format(column + cap)) - 1
    if room < 1:  # the cap has no room for advice
        return f"{taken[0][: max(cap - len(cut), 0)]}\n{cut}".strip("\n")[:cap]
    shown = taken[0][: max(min(room, len(taken[0]) - 1), 1)]
    return f"{shown}\n{cut}{advice.format(column + len(shown))}"
