"""Notices, while it streams, that a reply only repeats itself."""

import re
from collections import defaultdict

from handrail.core.messages import Delta
from handrail.settings.guards import GuardSettings

_CHECK_EVERY = 200
_LEAST_LAPS = 6
_PROBE = 60
_LONGEST_LAP = 1_500
_DATA_ALLOWANCE = 10
_WORDS = re.compile(r"[^\W\d_]{2}")


class ChantWatcher:
    """Takes a reply's pieces, and returns True at a chant: a passage that repeats character for character."""

    def __init__(self, settings: GuardSettings) -> None:
        self._length = settings.loop_chant_length if settings.loop_detector_enabled else 0
        self._tails: defaultdict[str, str] = defaultdict(str)
        self._unchecked = 0
        self._fences = 0

    def __call__(self, piece: Delta) -> bool:
        if not self._length:
            return False
        tail = self._tails[piece.kind] + piece.text
        if piece.kind == "text":
            self._fences += tail[-len(piece.text) - 2 :].count("```")
        longest = max(self._length * _DATA_ALLOWANCE, _LEAST_LAPS * _LONGEST_LAP)
        self._tails[piece.kind] = tail = tail[-longest:] if len(tail) > 2 * longest else tail
        self._unchecked += len(piece.text)
        if self._unchecked < _CHECK_EVERY or piece.kind == "arguments":  # a file may repeat itself at will
            return False
        self._unchecked = 0
        return self._is_chant(tail)

    def _is_chant(self, tail: str) -> bool:
        probe, end = tail[-_PROBE:], len(tail) - 1
        for _ in range(_PROBE):
            found = tail.rfind(probe, max(0, len(tail) - _PROBE - _LONGEST_LAP), end)
            if found < 0:
                break
            lap, end = len(tail) - _PROBE - found, found + len(probe) - 1
            is_data = self._fences % 2 == 1 or "|" in tail[-lap:] or not _WORDS.search(tail[-2 * lap :])
            needed = max(self._length * (_DATA_ALLOWANCE if is_data else 1), _LEAST_LAPS * lap)
            if len(tail) >= needed and tail[-needed:-lap] == tail[-needed + lap :]:
                return True
        return False
