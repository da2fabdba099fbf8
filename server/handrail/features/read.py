"""The `read_file` tool."""

import asyncio
import hashlib
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from handrail.core.ports import Invocation, Outcome, PreparedCall
from handrail.errors import ToolError
from handrail.features.base import Feature
from handrail.features.tools import tool
from handrail.features.workspace import is_binary
from handrail.settings.fields import Group
from handrail.system.scratch import Reading
from handrail.system.truncation import marker

_CHUNK = 1 << 20
_ROOMY_CAP = 200


@dataclass(frozen=True)
class _Size:
    lines: int
    characters: int


class Read(Feature[Group]):
    @tool(read_only=True)
    async def read_file(
        self, call: Invocation, path: str, offset: int = 1, limit: int = 0, column: int = 1
    ) -> PreparedCall:
        """Read a text file. offset is the first line (from 1; negative counts from the end), limit the number of lines.
        A long file ends with where to go on."""
        files = self.session.files
        place = files.resolve(path)

        async def run() -> Outcome:
            if (file := await files.open(place)) is None:
                raise files.missing(place)
            with files.explained("read", place):
                return Outcome(
                    await asyncio.to_thread(self._page, place, file, offset, limit, column, call.output_limit)
                )

        return PreparedCall(run, files.name(place), read_only=True, reads=[place])

    def _page(self, path: Path, file: BinaryIO, offset: int, limit: int, column: int, cap: int) -> str:
        """Returns the lines that were asked for, and records that the model has seen the file."""
        name = self.session.files.name(path)
        with io.TextIOWrapper(file, "utf-8-sig", "replace", newline="\n") as text:
            start = file.read(_CHUNK)
            hashed = hashlib.sha256(start)
            while chunk := file.read(_CHUNK):
                hashed.update(chunk)
            self.session.scratch.remember(path, Reading(hashed.hexdigest()))
            if is_binary(start):
                return f"[{name} is a binary file of {file.tell():,} bytes, so it is not shown]"
            size = _measure(text)
            if not size.lines:
                return "[the file is empty]"
            first = max(size.lines + 1 + offset if offset < 0 else offset, 1)
            if first > size.lines:
                raise ToolError(f"offset {offset} is past the end: {name} has {size.lines} lines.")
            last = min(first + limit - 1, size.lines) if limit > 0 else size.lines
            text.seek(0)
            lines = _as_shown(islice(text, first - 1, last), self.session.secrets.redact)
            return _fit(lines, first, max(column, 1), size, cap)


def _measure(text: io.TextIOWrapper) -> _Size:
    text.seek(0)
    lines = characters = 0
    ends_line = True
    while chunk := text.read(_CHUNK):
        lines, characters, ends_line = lines + chunk.count("\n"), characters + len(chunk), chunk.endswith("\n")
    return _Size(lines + (not ends_line), characters)


def _as_shown(lines: Iterable[str], redact: Callable[[str], str]) -> Iterable[str]:
    """Evens out line ends, and redacts. It is done here so that no cut splits a secret."""
    return (redact(line.replace("\r\n", "\n")) for line in lines)


def _fit(lines: Iterable[str], first: int, column: int, size: _Size, cap: int) -> str:
    """Returns the whole lines that fit in the cap, and where to go on. Only a line too long by itself is split."""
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
