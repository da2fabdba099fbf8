"""Reads JSON as small models write it, where there is only one way to read it."""

import json
import re
from contextlib import suppress

from handrail.core.messages import Json
from handrail.models.wires.draft import parse_object

_STRING = re.compile(r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|["'].*""", re.DOTALL)
_ESCAPE = re.compile(r'\\u[\da-fA-F]{4}|\\.|"', re.DOTALL)
_LONGEST_SKELETON = 10_000
_SLOT = re.compile(r"@(\d+)@")


def sloppy_object(text: str) -> Json | None:
    """Takes a fence, single quotes, bare keys, raw line breaks, stray commas, a lost or extra closing brace."""
    if (exact := parse_object(text)) is not None:
        return exact
    text = re.sub(r"\A```\w*|```\Z", "", text.strip()).strip()
    with suppress(ValueError, RecursionError):
        if text.startswith('"') and isinstance(inner := json.loads(text), str):  # encoded twice
            return parse_object(inner)
    # The strings are set aside, as json-repair would trim and reinterpret what may be a file's contents.
    strings: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        strings.append(match[0])
        return f'"@{len(strings) - 1}@"'

    skeleton = _STRING.sub(set_aside, text)
    if len(skeleton) > _LONGEST_SKELETON or not all(map(_is_closed, strings[-1:])) or not _is_plain(skeleton):
        return None
    import json_repair

    with suppress(ValueError, RecursionError):
        mended = json.dumps(json_repair.loads(skeleton))
        if [int(slot) for slot in _SLOT.findall(mended)] == list(range(len(strings))):
            return parse_object(re.sub(r'"@(\d+)@"', lambda slot: _as_json(strings[int(slot[1])]), mended))
    return None


def _is_closed(string: str) -> bool:
    return re.fullmatch(r"""(["'])(?:(?!\1)[^\\]|\\.)*+\1""", string, re.DOTALL) is not None


def _is_plain(skeleton: str) -> bool:
    """Whether it is one object, not cut inside a value, and without stray words, which mean unescaped quotes."""
    shape = re.sub(r'"@\d+@"(?=\s*+[:,}\]]|\s+"|\s*+\Z)', '"', skeleton)
    shape = re.sub(r"(?<=[{,])\s*+[A-Za-z_]\w*+\s*+:", '":', shape)
    shape = re.sub(r"(?i)(?<=[:,\[])\s*+(?:true|false|null|none|-?\d++(?:\.\d++)?)(?=\s*+[,}\]])", '"', shape)
    shape = re.sub(r"\s", "", shape)
    ends_well = shape.endswith("}") or (shape.endswith(':"') and shape.count("{") == 1 and "[" not in shape)
    return ends_well and bool(re.fullmatch(r'\{[{}\[\]:,"]*', shape)) and not re.search(r':[,}\]]|\}\{|""(?!:)', shape)


def _as_json(string: str) -> str:
    def escape(match: re.Match[str]) -> str:
        found = match[0]
        if found in ('"', "\\'"):
            return '\\"' if found == '"' else "'"
        return found if len(found) == 6 or found[1] in '"\\/bfnrt' else f"\\{found}"

    return json.dumps(json.loads(f'"{_ESCAPE.sub(escape, string[1:-1])}"', strict=False))
