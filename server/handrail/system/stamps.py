"""Telling from a file's metadata alone that it has not changed."""

import os
import time
from operator import attrgetter

_SECOND = 1_000_000_000
_FINE_TICK = _SECOND // 25
_COARSE_TICK = 2 * _SECOND

# The hash of these is a file's stamp.
stamp_fields = attrgetter("st_ino", "st_ctime_ns", "st_mtime_ns", "st_size", "st_mode")


def settled_stamp(info: os.stat_result) -> int | None:
    """Returns a file's stamp, or None if it changed so recently that another change could get the same time."""
    now = time.time_ns()
    for moment in (info.st_ctime_ns, info.st_mtime_ns):
        if abs(now - moment) < (_FINE_TICK if moment % (_SECOND // 100) else _COARSE_TICK):
            return None
    return hash(stamp_fields(info))
