"""A file's bytes, the text that the model sees of them, and the way back."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Iterable

from handrail.errors import ToolError
from handrail.features.edit.lines import align, split_lines

_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_UNKNOWN = "\ufffd"


def as_shown(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text if text.isascii() else _STRAY_BYTE.sub(_UNKNOWN, text)


class Document:
    """A text file. Its `text` has no BOM, line feeds alone, and U+FFFD for each byte that is not UTF-8."""

    def __init__(self, data: bytes) -> None:
        self._bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self._exact = data[len(self._bom) :].decode(errors="surrogateescape")
        self.text = as_shown(self._exact)
        self._crlf_at = [found.start() - n for n, found in enumerate(re.finditer("\r\n", self._exact))]
        self._usual_end = "\r\n" if 2 * len(self._crlf_at) > self.text.count("\n") else "\n"

    def replaced(self, spans: Iterable[tuple[int, int]], new: str) -> bytes:
        """Returns the file with `new` in each of these spans of `text`. No other byte changes."""
        pieces, at = [], 0
        styled: dict[str, str] = {}
        for span in spans:
            start, stop = (index + bisect_left(self._crlf_at, index) for index in span)
            old = self._exact[start:stop]
            if old not in styled:
                styled[old] = self._styled(old, new)
            pieces += [self._exact[at:start], styled[old]]
            at = stop
        return self._bom + "".join([*pieces, self._exact[at:]]).encode(errors="surrogateescape")

    def rewritten(self, new: str) -> bytes:
        if self._bom:
            new = new.removeprefix("\ufeff")
        # A file without a line end has no style to keep.
        return self.replaced([(0, len(self.text))], as_shown(new) if "\n" in self.text else new)

    def _styled(self, old: str, new: str) -> str:
        """Lines that stay keep their bytes; the others take the line end of their neighbours."""
        if "\r\n" not in old and not _STRAY_BYTE.search(old):
            return new if "\n" in old else new.replace("\n", self._usual_end)
        old_lines, new_lines = split_lines(old), split_lines(new)
        lines: list[str] = []
        for block in align([as_shown(line) for line in old_lines], new_lines):
            were = old_lines[block.old.start : block.old.stop]
            if block.same:
                lines += were
                continue
            changed = (
                line.replace("\n", self._end_near(old_lines, min(block.old.start + n, block.old.stop - 1)))
                for n, line in enumerate(new_lines[block.new.start : block.new.stop])
            )
            lines.append(_with_stray_bytes("".join(changed), "".join(were)))
        return "".join(lines)

    def _end_near(self, lines: list[str], index: int) -> str:
        for line in (lines[max(index, 0)], lines[max(index - 1, 0)]):
            if line.endswith("\n"):
                return "\r\n" if line.endswith("\r\n") else "\n"
        return self._usual_end


def _with_stray_bytes(new: str, old: str) -> str:
    """Puts the original bytes back where the model copied the U+FFFD that stood for them."""
    if _UNKNOWN not in new or not _STRAY_BYTE.search(old):
        return new
    originals = re.findall("[\udc80-\udcff\ufffd]", old)
    if len(originals) != new.count(_UNKNOWN):
        raise ToolError(
            f"These lines hold bytes that are not UTF-8, shown as {_UNKNOWN}, and the change would corrupt them. "
            "Edit only the text around them."
        )
    return re.sub(_UNKNOWN, lambda _: originals.pop(0), new)
