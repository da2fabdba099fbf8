"""Stage: logs that a call runs, so that after a crash it is known to have been under way."""

from handrail.core.log import Log
from handrail.core.ports import Handler, Invocation, Outcome
from handrail.events import ToolStarted
from handrail.settings import Config


class Announce:
    def __init__(self, config: Config, log: Log) -> None:
        self._config = config
        self._log = log

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        summary = self._config.redact(invocation.plan.summary)
        self._log.emit(ToolStarted(call_id=invocation.call.id, tool=invocation.name, summary=summary))
        return await inner(invocation)
