"""Answers a repeated read from a cache, but only after checking that what it read is unchanged."""

import asyncio
import hashlib
import json
import os
import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from handrail.core.ports import Handler, Invocation, Outcome, Slot, Stage
from handrail.features.base import Feature
from handrail.settings.features import CacheSettings
from handrail.system.stamps import settled_stamp

# Past these, the check would cost more than the call.
_FILE_BYTES = 2_000_000
_FOLDER_ENTRIES = 2_000
_CACHED_CHARS = 8_000_000
_IGNORE_FILES = (".gitignore", ".ignore", ".rgignore", ".git", ".git/info/exclude")


@dataclass
class _Answers:
    """Results that stand on the same state of the same paths, each with the time of its call."""

    fingerprint: Hashable
    by_call: dict[str, tuple[float, Outcome]] = field(default_factory=dict)


class Memoize(Feature[CacheSettings]):
    _size = 0

    def stages(self) -> Mapping[Slot, Stage]:
        return {"cache": self._from_cache}

    @cached_property
    def _cache(self) -> dict[tuple[Path, ...], _Answers]:
        return {}

    async def _from_cache(self, invocation: Invocation, inner: Handler) -> Outcome:
        plan, settings = invocation.plan, self.settings()
        if not (plan.read_only and settings.memoize) or self._size > _CACHED_CHARS:
            self._forget(invocation)
            return await inner(invocation)
        paths = tuple(plan.reads)
        # Nothing tells when the result of a call that names no path goes stale.
        if not paths or plan.command or (fingerprint := await self._fingerprint(paths)) is None:
            self._cache.pop(paths, None)
            return await inner(invocation)
        if paths not in self._cache or self._cache[paths].fingerprint != fingerprint:
            self._cache[paths] = _Answers(fingerprint)
        answers, now = self._cache[paths].by_call, time.monotonic()
        call = json.dumps([invocation.name, invocation.arguments, invocation.output_limit], sort_keys=True)
        if call in answers and now - answers[call][0] < settings.memoize_ttl:
            return answers[call][1]
        outcome = await inner(invocation)
        if outcome.status == "ok" and await self._fingerprint(paths) == fingerprint:
            answers[call] = (now, outcome)
            self._size += len(outcome.text)
        return outcome

    def _forget(self, invocation: Invocation) -> None:
        if writes := invocation.plan.writes:
            for paths in list(self._cache):
                if any(written.is_relative_to(path) for written in writes for path in paths):
                    del self._cache[paths]
        else:
            self._cache.clear()
            self._size = 0

    async def _fingerprint(self, paths: tuple[Path, ...]) -> Hashable | None:
        """Returns a value that changes whenever the paths do, or None if a change could go unnoticed."""
        parts = []
        for path in paths:
            try:
                part = await asyncio.to_thread(_of_folder, path) if path.is_dir() else await self._of_file(path)
            except OSError:
                return None
            if part is None:
                return None
            parts.append(part)
        return tuple(parts)

    async def _of_file(self, path: Path) -> Hashable | None:
        """Fingerprints a file by its content, since an editor's buffer has no time stamp."""
        with await self.session.workspace.open(path) as file:
            data = file.read(_FILE_BYTES + 1)
        return None if len(data) > _FILE_BYTES else (hashlib.sha256(data).digest(), path.stat().st_ctime_ns)


def _of_folder(top: Path) -> Hashable | None:
    """Fingerprints everything below a folder, ignored or not, and the ignore files above it."""
    rules = (folder / name for folder in (top, *top.parents) for name in _IGNORE_FILES)
    stamps = {str(file): 0 if file.is_dir() else settled_stamp(file.stat()) for file in rules if file.exists()}
    waiting = [str(top)]
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.name == ".git":
                    exclude = Path(entry.path, "info", "exclude")
                    stamps[entry.path] = settled_stamp(exclude.stat()) if exclude.exists() else 0
                    continue
                stamps[entry.path] = settled_stamp(os.lstat(entry.path))
                if len(stamps) > _FOLDER_ENTRIES:
                    return None
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    return None if None in stamps.values() else hash(frozenset(stamps.items()))
