"""Stage: tries a call again with back-off, but one with side effects only if that was configured."""

import asyncio

from pydantic import ValidationError

from handrail.core.log import Log
from handrail.core.ports import Handler, Invocation, Outcome
from handrail.errors import ToolError
from handrail.events import Cause
from handrail.settings.fields import Live
from handrail.settings.retries import RetrySettings
from handrail.settings.tools import ToolSettings

_LONGEST_WAIT = 8


class Retry:
    def __init__(self, settings: Live[ToolSettings], delays: Live[RetrySettings], log: Log) -> None:
        self._settings = settings
        self._delays = delays
        self._log = log

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        settings = self._settings()
        configured = settings.tool_retries.get(invocation.name, invocation.tool.retries if invocation.tool else None)
        retries = (settings.read_retries if invocation.plan.read_only else 0) if configured is None else configured
        for attempt in range(retries):
            try:
                outcome = await inner(invocation)
                if configured is None or outcome.status != "error":
                    return outcome
            except Exception as error:
                if not _is_worth_retrying(error, configured=configured is not None):
                    raise
            self._log.notify(Cause(kind="retry", text=f"{invocation.name} failed; retry {attempt + 1} of {retries}."))
            await asyncio.sleep(min(self._delays().retry_delay * 2**attempt, _LONGEST_WAIT))
        return await inner(invocation)


def _is_worth_retrying(error: Exception, *, configured: bool) -> bool:
    if isinstance(error, ToolError):
        return error.transient
    return isinstance(error, ConnectionError | TimeoutError) or (configured and not isinstance(error, ValidationError))
