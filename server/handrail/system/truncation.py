"""Cuts text to the output cap."""

import re
from pathlib import Path

MARKER = re.compile(
    rb"\[(?:output truncated at \d+ chars; original was \d+ chars|(?:\d+ lines in all; )?go on with offset=\d+)\]"
)
_SHORTEST_ENDS = 60


def marker(limit: int, length: int) -> str:
    return f"[output truncated at {limit} chars; original was {length} chars]"


def both_ends(head: str, tail: str, limit: int, length: int, saved: Path | None = None) -> str:
    """Returns the start of `head` and the end of `tail` around the marker, in at most `limit` characters."""
    middle = f"\n{marker(limit, length)}\n"
    pointer = f"[read_file or search the rest in {saved}]\n"
    if saved and len(middle) + len(pointer) + _SHORTEST_ENDS <= limit:
        middle += pointer
    room = limit - len(middle)
    if room < 2:
        return middle.strip()[:limit]
    return head[: room // 2] + middle + tail[room // 2 - room :]
