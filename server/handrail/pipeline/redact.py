"""Stage: hides known secrets in a result, before a cut can split one."""

from collections.abc import Callable
from dataclasses import replace

from handrail.core.ports import Handler, Invocation, Outcome


class Redact:
    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        outcome = await inner(invocation)
        return replace(outcome, text=self._redact(outcome.text))
