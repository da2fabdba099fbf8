"""Stage: logs that a call runs, so that after a crash it is known to have been under way."""

from collections.abc import Callable

from handrail.core.log import Log
from handrail.core.ports import Handler, Invocation, Outcome
from handrail.events import ToolStarted


class Announce:
    def __init__(self, log: Log, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._log = log

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        summary = self._redact(invocation.plan.summary)
        self._log.emit(ToolStarted(call_id=invocation.call.id, tool=invocation.name, summary=summary))
        return await inner(invocation)
