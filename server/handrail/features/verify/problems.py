"""Tells the problems that Handrail's writes brought from those that a file had anyway."""

import asyncio
import re
from collections import Counter
from pathlib import Path

from handrail.core.ports import Verifier

_NUMBER = re.compile(r"\b\d[\d.]*")
_SHOWN = 10


def without_numbers(text: str) -> str:
    """Drops the numbers, so that a problem is still the same one after its line has moved."""
    return " ".join(_NUMBER.sub("", text).split())


class NewProblems:
    """The built-in checks, or a host's `verifier` in their place."""

    def __init__(self, verifier: Verifier | None) -> None:
        self._verifier = verifier
        self._reported: dict[Path, Counter[str]] = {}

    async def report(self, path: Path, name: str, before: bytes | None, after: bytes) -> list[str]:
        """Returns the problems that this write brought, and those of earlier writes that are not mended yet."""
        found = await self._find(path, name, after)
        reported = self._reported.pop(path, Counter())
        old = await self._find(path, name, before) if found and before is not None else []
        inherited = Counter(key for key, _ in old) - reported
        new = []
        for key, message in found:
            inherited[key] -= 1
            if inherited[key] < 0:
                self._reported.setdefault(path, Counter())[key] += 1
                new.append(message)
        return new if len(new) <= _SHOWN else [*new[:_SHOWN], f"… and {len(new) - _SHOWN} more."]

    async def _find(self, path: Path, name: str, data: bytes) -> list[tuple[str, str]]:
        """Returns each problem's identity and message."""
        if self._verifier:
            return [(without_numbers(message), message) for message in await self._verifier(path, data)]
        from handrail.features.verify.syntax import find_flaws

        flaws = await asyncio.to_thread(find_flaws, path, data)
        lines = dict(enumerate(data.splitlines(), 1)) if flaws else {}
        return [
            (
                f"{without_numbers(message)} {lines.get(line, b'').strip()!r}",
                f"syntax error in {name}, line {line}: {message}",
            )
            for line, message in flaws
        ]
