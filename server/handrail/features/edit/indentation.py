"""Carries new lines over from the model's whitespace to the file's."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from handrail.features.edit.lines import align

_TAB_WIDTH = 4
_SAMPLE_CHARACTERS = 200_000


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def in_style_of(file: str, found: str, old: str, new: str) -> str:
    """Returns `new` in the file's indentation. `found` is the part of the file that matched `old`."""
    old_lines, found_lines = _filled(old), _filled(found)
    new_lines = new.split("\n")
    filled = [n for n, line in enumerate(new_lines) if line.strip()]
    known = {indent_of(mine): indent_of(theirs) for mine, theirs in zip(old_lines, found_lines, strict=True)}
    model_step = _step(old_lines[1:]) or _step(_filled(new)) or _TAB_WIDTH
    file_step = _step(found_lines) or _step(_filled(file[:_SAMPLE_CHARACTERS])) or model_step
    tabs = "\t" in ("".join(known.values()) or "".join(re.findall(r"(?m)^[ \t]", file)[:1]))

    def shifted(indent: str) -> str:
        near = min(known, key=lambda other: (abs(_width(other) - _width(indent)), -_width(other)))
        levels, rest = divmod(_width(indent) - _width(near), model_step)
        width = max(_width(known[near]) + levels * (_TAB_WIDTH if tabs else file_step) + rest, 0)
        return "\t" * (width // _TAB_WIDTH) + " " * (width % _TAB_WIDTH) if tabs else " " * width

    for block in align([line.strip() for line in old_lines], [new_lines[n].strip() for n in filled]):
        for offset, index in enumerate(block.new):
            line = new_lines[filled[index]]
            indent, peer = indent_of(line), max(min(block.old.start + offset, block.old.stop - 1), 0)
            if indent == indent_of(old_lines[peer]):
                line = found_lines[peer] if block.same else indent_of(found_lines[peer]) + line.lstrip()
            else:
                line = (known[indent] if indent in known else shifted(indent)) + line.lstrip()
            new_lines[filled[index]] = line
    return "\n".join(new_lines)


def _filled(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]


def _width(indent: str) -> int:
    return len(indent.expandtabs(_TAB_WIDTH))


def _step(lines: Iterable[str]) -> int | None:
    """Returns the usual width of one level of indentation."""
    widths = (_width(indent_of(line)) for line in lines)
    steps = Counter(after - before for before, after in pairwise(widths) if after > before + 1)
    return min(steps, key=lambda step: (-steps[step], step), default=None)
