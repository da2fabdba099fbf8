"""Stage: tells the model of problems that the editor found after a write, and had not found before."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from handrail.core.ports import Handler, Invocation, Outcome
from handrail.frontends.lsp.buffers import Buffers
from handrail.frontends.lsp.connection import Connection
from handrail.frontends.lsp.protocol import DiagnosticsParams, Problem, Problems

_MOST = 10
_SECONDS = 5


class NewDiagnostics:
    def __init__(self, connection: Connection, buffers: Buffers) -> None:
        self._connection = connection
        self._buffers = buffers

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        offers = self._connection.client_capabilities.experimental
        if not (isinstance(offers, dict) and offers.get("handrailDiagnostics")):
            return await inner(invocation)
        before = {path: await self._problems(path, settle=False) for path in invocation.plan.writes}
        outcome = await inner(invocation)
        if not outcome.changed:
            return outcome
        lines = [
            f"{path.name}:{problem.line}: {problem.severity}: {problem.message}"
            for path, known in before.items()
            for problem in _new(known, await self._problems(path, settle=True))
        ]
        if len(lines) > _MOST:
            lines[_MOST:] = [f"and {len(lines) - _MOST} more"]
        return (
            replace(outcome, text="\n".join([outcome.text, "New problems in the editor:", *lines]))
            if lines
            else outcome
        )

    async def _problems(self, path: Path, *, settle: bool) -> list[Problem]:
        params = DiagnosticsParams(uri=self._buffers.uri(path), settle=settle)
        with suppress(TimeoutError, ValidationError):
            async with asyncio.timeout(_SECONDS):
                return Problems.model_validate(await self._connection.ask("handrail/diagnostics", params)).problems
        return []


def _new(before: list[Problem], after: list[Problem]) -> list[Problem]:
    """Returns the problems that are new, errors first. They are compared by message, as an edit moves lines."""
    known = Counter(problem.message for problem in before)
    fresh = []
    for problem in after:
        known[problem.message] -= 1
        if known[problem.message] < 0:
            fresh.append(problem)
    return sorted(fresh, key=lambda problem: problem.severity)
