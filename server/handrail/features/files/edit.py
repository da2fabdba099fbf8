"""The `edit_file` and `write_file` tools."""

import asyncio
import codecs
from collections.abc import Callable
from functools import partial
from pathlib import Path

from handrail.core import limits
from handrail.core.arguments import checked_arguments, spec
from handrail.core.messages import Json
from handrail.core.ports import Invocation, Outcome, PreparedCall, Tool
from handrail.errors import ToolError
from handrail.events import FileEdit
from handrail.features.files.access import Files, digest, is_binary
from handrail.features.files.document import Document, as_shown
from handrail.features.files.lines import unified_diff
from handrail.features.files.matching import locate
from handrail.system.scratch import Reading, Scratch
from handrail.system.secrets import REDACTED
from handrail.system.truncation import MARKER

_EDIT = spec(
    "edit_file",
    "Replace old with new in a file. Copy old exactly, with enough lines to be unique, or set replace_all.",
    {"path": "string", "old": "string", "new": "string"},
    {"replace_all": "boolean"},
)
_WRITE = spec(
    "write_file",
    "Create a file, or replace all its content. For part of a file use edit_file.",
    {"path": "string", "content": "string"},
    {},
)
_MOST_BYTES_SHOWN = 5_000_000  # a prompt for a larger file gets the diff alone

# From the name, the arguments and the file's bytes, if it exists, to its new bytes and what to tell the model.
_Change = Callable[[str, Json, bytes | None], tuple[bytes, str]]


class Editor:
    def __init__(self, files: Files, scratch: Scratch, may_read: Callable[[Path], bool]) -> None:
        """`may_read` says whether a file can be read unasked."""
        self.tools = [Tool(_EDIT, partial(self._plan, _edited)), Tool(_WRITE, partial(self._plan, _written))]
        self._files = files
        self._scratch = scratch
        self._may_read = may_read

    async def _plan(self, change: _Change, invocation: Invocation) -> PreparedCall:
        given = checked_arguments(invocation)
        if given["path"].endswith("/"):
            raise ToolError("`path` names a folder. Name a file; the folders on its way are made as needed.")
        path = self._files.resolve(given["path"])
        name = self._files.name(path)
        known = self._scratch.recall(path)
        try:
            before = await self._files.load(path)
            # An edit must find its text, so it cannot lose what a formatter did. A rewrite could.
            stale = known and (digest(before or b"") != known.digest or (known.reformatted and change is _written))
            if stale and before is not None:
                raise ToolError(f"{name} changed since you read it, so nothing was written. Read it again first.")
            return await asyncio.to_thread(self._work_out, change, given, path, before)
        except ToolError:
            if known or self._may_read(path):
                raise
            # Even whether `old` occurs tells something of the file, so the answer waits behind the gate.
            return PreparedCall(partial(_cannot_apply, name), name, reads=[path], writes=[path])

    def _work_out(self, change: _Change, given: Json, path: Path, before: bytes | None) -> PreparedCall:
        name = self._files.name(path)
        after, report = change(name, given, before)
        _refuse_markers(before or b"", after)
        old_text, new_text = None if before is None else before.decode(errors="replace"), after.decode(errors="replace")
        diff = unified_diff(name, old_text, new_text)
        outcome = Outcome(report, diff=diff, changed={name: digest(after)})
        shown_whole = max(len(before or b""), len(after)) <= _MOST_BYTES_SHOWN
        if after == before:
            outcome = Outcome(f"{name} already has this content; nothing changed.")
        return PreparedCall(
            partial(self._write, path, before, after, outcome),
            name,
            reads=[] if before is None else [path],
            writes=[path],
            edit=FileEdit(path=str(path), before=old_text, after=new_text) if shown_whole else None,
            diff=diff,
        )

    async def _write(self, path: Path, before: bytes | None, after: bytes, outcome: Outcome) -> Outcome:
        if await self._files.load(path) != before:
            name = self._files.name(path)
            raise ToolError(f"{name} changed while this call waited, so nothing was written. Read it again first.")
        if after != before:
            await self._files.save(path, after)
        # An editor may format a file as it saves it.
        saved, known = await self._files.load(path) or b"", self._scratch.recall(path)
        self._scratch.remember(path, Reading(digest(saved), bool(before and known and known.reformatted)))
        return outcome


def _edited(name: str, given: Json, before: bytes | None) -> tuple[bytes, str]:
    old, new = as_shown(given["old"]), as_shown(given["new"])
    if not old and not before:
        return _written(name, {"content": given["new"]}, before)
    if before is None:
        raise ToolError(f"{name} does not exist. Use list_files to find it, or write_file to create it.")
    if is_binary(before):
        raise ToolError(f"{name} is a binary file, which cannot be edited as text.")
    if not old or old == new:
        raise ToolError("`old` is empty or the same as `new`. Give the text to replace, and what it should become.")
    document = Document(before)
    match = locate(document.text, old, new, everywhere=given.get("replace_all", False))
    if len(before) + len(match.spans) * (len(match.new) - len(old)) > limits.FILE_BYTES:
        raise ToolError(f"{name} would grow past the limit of {limits.FILE_BYTES:,} bytes. Replace less.")
    line = document.text.count("\n", 0, match.spans[0][0]) + 1
    where = f"at line {line}" if len(match.spans) == 1 else f"in {len(match.spans)} places"
    how = "" if match.exact else " `old` differed in whitespace; the file's own was kept."
    return document.replaced(match.spans, match.new), f"Edited {name} {where}.{how}"


def _written(name: str, given: Json, before: bytes | None) -> tuple[bytes, str]:
    content: str = given["content"]
    if before is None:
        return content.encode(), f"Created {name}."
    if before.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ToolError(f"{name} is UTF-16, which a rewrite would turn into UTF-8. Change it with a shell command.")
    return content.encode() if is_binary(before) else Document(before).rewritten(content), f"Wrote {name}."


def _refuse_markers(before: bytes, after: bytes) -> None:
    def count(data: bytes) -> int:
        return data.count(REDACTED.encode()) + len(MARKER.findall(data))

    if count(after) > count(before):
        raise ToolError(
            f"The new text holds a truncation marker or {REDACTED}, which stand for text that you have not seen, "
            "so nothing was written. Use edit_file on the parts that you have seen."
        )


async def _cannot_apply(name: str) -> Outcome:
    raise ToolError(f"This change does not apply to {name}, so nothing was written. Read the file first.")
