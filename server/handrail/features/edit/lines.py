"""Compares texts line by line."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

_CONTEXT = 3
_STEP = 1024
_MOST_ALIGNED = 100_000
_LONGEST_DIFF = 200_000


class Block(NamedTuple):
    """Lines `old` of one text stand where lines `new` of the other do."""

    same: bool
    old: range
    new: range


def split_lines(text: str) -> list[str]:
    """Splits text into lines with their ends. Unlike `str.splitlines`, it splits only at a line feed."""
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + ([rest] if rest else [])


def align(old: Sequence[str], new: Sequence[str]) -> list[Block]:
    start = _common(old, new)
    end = _common(old[start:][::-1], new[start:][::-1])
    old_end, new_end = len(old) - end, len(new) - end
    middle = [Block(False, range(start, old_end), range(start, new_end))]
    sizes = (old_end - start, new_end - start)
    if min(sizes) > 0 and 1 < max(sizes) <= _MOST_ALIGNED:
        from rapidfuzz.distance import Levenshtein

        middle = [
            Block(tag == "equal", range(start + a, start + b), range(start + c, start + d))
            for tag, a, b, c, d in Levenshtein.opcodes(old[start:old_end], new[start:new_end]).as_list()
        ]
    blocks = [Block(True, range(start), range(start)), *middle]
    blocks.append(Block(True, range(old_end, len(old)), range(new_end, len(new))))
    return list(_joined(blocks))


def _common(old: Sequence[str], new: Sequence[str]) -> int:
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _joined(blocks: list[Block]) -> Iterator[Block]:
    for same, group in groupby((block for block in blocks if block.old or block.new), lambda block: block.same):
        run = list(group)
        yield Block(same, range(run[0].old.start, run[-1].old.stop), range(run[0].new.start, run[-1].new.stop))


def unified_diff(name: str, before: str | None, after: str) -> str:
    """Returns a unified diff. `difflib` would take minutes over many changes in a large file."""
    head, tail = _far_from_changes(before or "", after)
    old, new = (split_lines(text[head : len(text) - tail]) for text in (before or "", after))
    skipped = after.count("\n", 0, head)
    hunks: list[list[Block]] = []
    for block in align(old, new):
        if block.same:
            continue
        if hunks and block.old.start - hunks[-1][-1].old.stop <= 2 * _CONTEXT:
            hunks[-1].append(block)
        else:
            hunks.append([block])
    header = f"--- {'/dev/null' if before is None else f'a/{name}'}\n+++ b/{name}\n"
    diff = header + "".join(line for hunk in hunks for line in _hunk(hunk, old, new, skipped))
    if len(diff) > _LONGEST_DIFF:
        whole_lines = diff[: diff.rindex("\n", 0, _LONGEST_DIFF)]
        return f"{whole_lines}\n[the diff goes on: {len(diff):,} characters in all]\n"
    return diff


def _far_from_changes(before: str, after: str) -> tuple[int, int]:
    """Returns how many characters a diff can skip at each end, so that a large file need not be split."""

    def equal_characters(room: int, piece: Callable[[str, int], str]) -> int:
        steps = range(0, room - _STEP + 1, _STEP)
        return next((at for at in steps if piece(before, at) != piece(after, at)), len(steps) * _STEP)

    room = min(len(before), len(after))
    head = equal_characters(room, lambda text, at: text[at : at + _STEP])
    stop = len(after) - equal_characters(room - head, lambda text, at: text[-at - _STEP : len(text) - at])
    for _ in range(_CONTEXT + 1):
        head = after.rfind("\n", 0, max(head - 1, 0)) + 1
        stop = after.find("\n", stop) + 1 or len(after)
    return head, len(after) - stop


def _hunk(changes: list[Block], old: list[str], new: list[str], skipped: int) -> Iterator[str]:
    first, last = changes[0], changes[-1]
    above, below = min(_CONTEXT, first.old.start), min(_CONTEXT, len(old) - last.old.stop)

    def span(start: int, stop: int) -> str:
        count = stop - start + above + below
        return f"{skipped + start - above + bool(count)},{count}"

    yield f"@@ -{span(first.old.start, last.old.stop)} +{span(first.new.start, last.new.stop)} @@\n"
    at = first.old.start - above
    for change in changes:
        yield from _signed(" ", old[at : change.old.start])
        yield from _signed("-", old[change.old.start : change.old.stop])
        yield from _signed("+", new[change.new.start : change.new.stop])
        at = change.old.stop
    yield from _signed(" ", old[at : at + below])


def _signed(sign: str, lines: list[str]) -> Iterator[str]:
    return (sign + line if line.endswith("\n") else f"{sign}{line}\n\\ No newline at end of file\n" for line in lines)
