"""Stage: no call runs for ever."""

import asyncio

from handrail.core.ports import Handler, Invocation, Outcome
from handrail.settings.fields import Live
from handrail.settings.tools import ToolSettings


class Timeout:
    def __init__(self, settings: Live[ToolSettings]) -> None:
        self._settings = settings

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        seconds = None if invocation.plan.keeps_own_time else self._settings().tool_timeout
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await inner(invocation)
        except TimeoutError:
            if not deadline.expired():
                raise
            return Outcome(f"Error: {invocation.name} timed out after {seconds:g} s.", "error", timed_out=True)
