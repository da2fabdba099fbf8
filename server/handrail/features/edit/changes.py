"""Works out an edit or a rewrite, and writes it once it is approved."""

import asyncio
import codecs
from collections.abc import Callable
from functools import partial
from pathlib import Path

from handrail.core import limits
from handrail.core.ports import Outcome, PreparedCall
from handrail.errors import ToolError
from handrail.events import FileEdit
from handrail.features.edit.document import Document, as_shown
from handrail.features.edit.lines import unified_diff
from handrail.features.edit.matching import locate
from handrail.features.workspace import WorkspaceFiles, is_binary
from handrail.system.files import digest
from handrail.system.scratch import Reading, Scratch
from handrail.system.secrets import REDACTED
from handrail.system.truncation import MARKER

_MOST_BYTES_SHOWN = 5_000_000  # a prompt for a larger file gets the diff alone

# Takes a file's name and its bytes, if it exists. Returns its new bytes, and what to tell the model.
_Change = Callable[[str, bytes | None], tuple[bytes, str]]


class EditTools:
    def __init__(self, files: WorkspaceFiles, scratch: Scratch, may_read: Callable[[Path], bool]) -> None:
        """`may_read` says whether a file can be read unasked."""
        self._files = files
        self._scratch = scratch
        self._may_read = may_read

    async def prepare_edit(self, path: str, old: str, new: str, *, everywhere: bool) -> PreparedCall:
        return await self._prepare(path, partial(_edited, old, new, everywhere), rewrites=False)

    async def prepare_write(self, path: str, content: str) -> PreparedCall:
        return await self._prepare(path, partial(_written, content), rewrites=True)

    async def _prepare(self, written: str, change: _Change, *, rewrites: bool) -> PreparedCall:
        if written.endswith("/"):
            raise ToolError("`path` names a folder. Name a file; the folders on its way are made as needed.")
        path = self._files.resolve(written)
        name = self._files.name(path)
        known = self._scratch.recall(path)
        try:
            before = await self._files.load(path)
            # An edit must find its text, so it cannot lose what a formatter did. A rewrite could.
            stale = known and (digest(before or b"") != known.digest or (known.reformatted and rewrites))
            if stale and before is not None:
                raise ToolError(f"{name} changed since you read it, so nothing was written. Read it again first.")
            return await asyncio.to_thread(self._work_out, change, path, before)
        except ToolError:
            if known or self._may_read(path):
                raise
            # Even whether `old` occurs tells something of the file, so the answer waits behind the gate.
            return PreparedCall(partial(_cannot_apply, name), name, reads=[path], writes=[path])

    def _work_out(self, change: _Change, path: Path, before: bytes | None) -> PreparedCall:
        name = self._files.name(path)
        after, report = change(name, before)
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


def _edited(old: str, given_new: str, everywhere: bool, name: str, before: bytes | None) -> tuple[bytes, str]:
    old, new = as_shown(old), as_shown(given_new)
    if not old and not before:
        return _written(given_new, name, before)
    if before is None:
        raise ToolError(f"{name} does not exist. Use list_files to find it, or write_file to create it.")
    if is_binary(before):
        raise ToolError(f"{name} is a binary file, which cannot be edited as text.")
    if not old or old == new:
        raise ToolError("`old` is empty or the same as `new`. Give the text to replace, and what it should become.")
    document = Document(before)
    match = locate(document.text, old, new, everywhere=everywhere)
    if len(before) + len(match.spans) * (len(match.new) - len(old)) > limits.FILE_BYTES:
        raise ToolError(f"{name} would grow past the limit of {limits.FILE_BYTES:,} bytes. Replace less.")
    line = document.text.count("\n", 0, match.spans[0][0]) + 1
    where = f"at line {line}" if len(match.spans) == 1 else f"in {len(match.spans)} places"
    how = "" if match.exact else " `old` differed in whitespace; the file's own was kept."
    return document.replaced(match.spans, match.new), f"Edited {name} {where}.{how}"


def _written(content: str, name: str, before: bytes | None) -> tuple[bytes, str]:
    if before is None:
        return content.encode(), f"Created {name}."
    if before.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ToolError(f"{name} is UTF-16, which a rewrite would turn into UTF-8. Change it with a shell command.")
    return content.encode() if is_binary(before) else Document(before).rewritten(content), f"Wrote {name}."


def _refuse_markers(before: bytes, after: bytes) -> None:
    """Raises if the change adds a marker that stood for hidden text in a result."""

    def count(data: bytes) -> int:
        return data.count(REDACTED.encode()) + len(MARKER.findall(data))

    if count(after) > count(before):
        raise ToolError(
            f"The new text holds a truncation marker or {REDACTED}, which stand for text that you have not seen, "
            "so nothing was written. Use edit_file on the parts that you have seen."
        )


async def _cannot_apply(name: str) -> Outcome:
    raise ToolError(f"This change does not apply to {name}, so nothing was written. Read the file first.")
