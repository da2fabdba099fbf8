"""Chooses which earlier messages stay verbatim through compaction.

Whether a message means "go on" cannot be told from its words in every language. Its length can tell whether it is able
to replace a brief or a plan: a much shorter message leans on the longer one, which therefore stays.
"""

from collections.abc import Mapping

_SHORTEST_BRIEF = 40  # characters
_MOST_PINS = 8


def replaces(length: int, earlier: int) -> bool:
    """Whether a text of this length can stand in for an earlier one."""
    return length >= max(_SHORTEST_BRIEF, earlier / 2)


def still_pinned(lengths: Mapping[int, int], new_length: int) -> set[int]:
    """Takes the pinned texts' lengths by `seq`. Returns the longest few of those that a new text does not replace."""
    kept = [seq for seq, length in lengths.items() if not replaces(new_length, length)]
    return set(sorted(kept, key=lambda seq: -lengths[seq])[:_MOST_PINS])
