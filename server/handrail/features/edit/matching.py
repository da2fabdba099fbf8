"""Finds the place that an edit means."""

import re
from dataclasses import dataclass
from itertools import islice

from handrail.errors import ToolError
from handrail.features.edit.indentation import in_style_of, indent_of

_LONGEST_LOOSE = 50_000
_MOST_COMPARED_LINES = 50_000
_NEAREST_LINES = 20
_NEAREST_CHARACTERS = 2_000
_LINES_NAMED = 5


@dataclass(frozen=True)
class Match:
    spans: list[tuple[int, int]]
    new: str
    exact: bool = True


def locate(text: str, old: str, new: str, *, everywhere: bool) -> Match:
    if (first := text.find(old)) >= 0:
        starts = [first]
        step = len(old) if everywhere else 1  # matches that overlap are ambiguous too
        while (everywhere or len(starts) <= _LINES_NAMED) and (at := text.find(old, starts[-1] + step)) >= 0:
            starts.append(at)
        if len(starts) > 1 and not everywhere:
            raise _ambiguous(text, starts, ", or set replace_all")
        return Match([(start, start + len(old)) for start in starts], new)
    found = list(islice(_loosely(old).finditer(text), _LINES_NAMED + 1)) if _may_match_loosely(text, old) else []
    if len(found) > 1:
        raise _ambiguous(text, [each.start() for each in found], ", with the file's own whitespace")
    if not found:
        raise ToolError(f"`old` is not in the file. {_nearest(text, old)}")
    return _loose_match(text, found[0].span(), old, new)


def _ambiguous(text: str, starts: list[int], other_way: str) -> ToolError:
    lines = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts[:_LINES_NAMED])
    more = " and more" if len(starts) > _LINES_NAMED else ""
    return ToolError(f"`old` matches more than once, at lines {lines}{more}. Include more lines around it{other_way}.")


def _may_match_loosely(text: str, old: str) -> bool:
    if not old.strip() or len(old) > _LONGEST_LOOSE:
        return False
    return all(word in text for word in sorted(re.findall(r"\w+", old), key=len)[-5:])  # far quicker than the pattern


def _loosely(old: str) -> re.Pattern[str]:
    """Returns a pattern for the same words and signs on the same lines, with any blanks and empty lines."""

    def line_pattern(line: str) -> str:
        return r"[^\S\n]*+".join(
            rf"\b{token}\b" if re.match(r"\w", token) else re.escape(token) for token in re.findall(r"\w+|\S", line)
        )

    pattern = r"[^\S\n]*+\n\s*+".join(line_pattern(line) for line in old.split("\n") if line.strip())
    if "\n" in old[len(old.rstrip()) :]:
        pattern += r"(?=[^\S\n]*+(?:\n|\Z))"
    return re.compile(pattern)


def _loose_match(text: str, span: tuple[int, int], old: str, new: str) -> Match:
    """Returns the replacement for a loose match, without the line breaks around `new` that `old` also had."""
    start, stop = span
    line_start = text.rfind("\n", 0, start) + 1
    whole_line = not text[line_start:start].strip()
    leading, trailing = old[: -len(old.lstrip())], old[len(old.rstrip()) :]
    if whole_line and not new.strip() and "\n" in trailing:  # the lines go altogether
        return Match([(line_start, text.find("\n", stop) + 1 or len(text))], "", exact=False)
    for _ in range(leading.count("\n")):
        new = re.sub(r"\A[^\S\n]*\n", "", new)
    for _ in range(trailing.count("\n")):
        new = new.rstrip(" \t").removesuffix("\n")
    old = old.rstrip()[leading.rfind("\n") + 1 :]
    found = indent_of(text[line_start:start]) + text[start:stop]
    styled = in_style_of(text, found, old, new.rstrip(" \t") if trailing else new)
    if whole_line:
        return Match([(line_start, stop)], styled, exact=False)
    return Match([span], styled.lstrip(" \t"), exact=False)


def _nearest(text: str, old: str) -> str:
    """Describes the place whose lines are most like those of `old`."""
    from rapidfuzz import fuzz, process

    lines = text.split("\n", _MOST_COMPARED_LINES)[:_MOST_COMPARED_LINES]
    wanted = old.strip("\n").split("\n")[:_NEAREST_LINES]
    anchor = max(range(len(wanted)), key=lambda n: len(wanted[n].strip()))
    query, choices = wanted[anchor].strip()[:200], [line.strip()[:200] for line in lines]
    starts = [max(index - anchor, 0) for *_, index in process.extract(query, choices, scorer=fuzz.WRatio, limit=20)]

    def place(start: int) -> str:
        return "\n".join(lines[start : start + len(wanted)])

    def likeness(start: int) -> float:
        return fuzz.ratio(place(start)[:_NEAREST_CHARACTERS], old[:_NEAREST_CHARACTERS])

    best = max(starts, key=likeness)
    if not place(best).strip():
        return "Read the file again."
    return f"The nearest text is at line {best + 1}:\n{place(best)}"
