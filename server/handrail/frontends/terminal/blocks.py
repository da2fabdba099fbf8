"""Cuts streaming Markdown into blocks that are finished, so that each is rendered once."""

import re

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")


class Blocks:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._partial = ""
        self._fence = ""
        self._opened_at = 0

    def feed(self, text: str) -> list[str]:
        """Returns the blocks that this text finished."""
        first, *later = text.split("\n")
        finished = self._continue(first)
        for piece in later:
            self._end_line()
            finished += self._continue(piece)
        return finished

    def tail(self, lines: int) -> str:
        """Returns the end of the open block, as Markdown that stands alone."""
        start = max(0, len(self._lines) - lines)
        opener = [self._lines[self._opened_at]] if self._fence and self._opened_at < start else []
        return "\n".join([*opener, *self._lines[start:], self._partial])

    @property
    def rest(self) -> str:
        return self.tail(len(self._lines))

    def _continue(self, piece: str) -> list[str]:
        """Adds to the current line. A block ends at an unindented line after an empty one, outside a fence."""
        finished = []
        starts_line = not self._partial and piece[:1].strip()
        if starts_line and not self._fence and self._lines and not self._lines[-1].strip():
            finished, self._lines = ["\n".join(self._lines)], []
        self._partial += piece
        return finished

    def _end_line(self) -> None:
        line, self._partial = self._partial, ""
        if self._fence:
            if line.strip().startswith(self._fence) and not line.strip().strip(self._fence[0]):
                self._fence = ""
        elif opener := _FENCE.match(line):
            self._fence, self._opened_at = opener[1], len(self._lines)
        self._lines.append(line)
