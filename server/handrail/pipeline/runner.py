"""Sends the calls of one reply down the pipeline, in an order that respects their dependencies."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile

from handrail.core.log import Log
from handrail.core.messages import ToolCall
from handrail.core.ports import Handler, Invocation, Outcome, Stage, Tool
from handrail.core.toolbox import Toolbox
from handrail.events import ToolOutput, ToolResult

_OVERLAPPING_READS = 8


async def _run_plan(invocation: Invocation) -> Outcome:
    return await invocation.plan.run()


async def _through(stage: Stage, inner: Handler, invocation: Invocation) -> Outcome:
    return await stage(invocation, inner)


class CallRunner:
    def __init__(
        self,
        log: Log,
        toolbox: Toolbox,
        stages: Sequence[Stage],
        output_limit: Callable[[str, Tool | None], int],
        redact: Callable[[str], str],
    ) -> None:
        """`stages` are listed outermost first."""
        self._log = log
        self._toolbox = toolbox
        self._output_limit = output_limit
        self._redact = redact
        self._pipeline: Handler = _run_plan
        for stage in reversed(stages):
            self._pipeline = partial(_through, stage, self._pipeline)

    async def __call__(self, calls: Sequence[ToolCall]) -> None:
        waiting = list(calls)
        while waiting:
            batch = self._next_batch(waiting)
            waiting = [call for call in waiting if call not in batch]
            if len(batch) == 1:
                self._log.emit(await self._run(batch[0]))
                continue
            try:
                async with asyncio.TaskGroup() as group:
                    for task in [group.create_task(self._run(call)) for call in batch]:
                        self._log.emit(await task)  # in the calls' order, so that equal rounds look equal
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None

    def _next_batch(self, waiting: Sequence[ToolCall]) -> list[ToolCall]:
        """Returns the first call that waits for no other, and if it only reads, the reads right behind it."""
        tools, names = self._toolbox.current(), {call.name for call in waiting}

        def is_free(call: ToolCall) -> bool:
            tool = tools.get(call.name)
            return not (tool and names & (set(tool.after) - {call.name}))

        def only_reads(call: ToolCall) -> bool:
            return call.name in tools and tools[call.name].read_only

        free = [call for call in waiting if is_free(call)] or list(waiting[:1])  # a cycle keeps the model's order
        return list(takewhile(only_reads, free[:_OVERLAPPING_READS])) or free[:1]

    async def _run(self, call: ToolCall) -> ToolResult:
        def show_output(text: str) -> None:
            self._log.emit(ToolOutput(call_id=call.id, text=text))

        tool = self._toolbox.current().get(call.name)
        invocation = Invocation(call, tool, self._output_limit(call.name, tool), show_output)
        outcome = await self._pipeline(invocation)
        return ToolResult(
            call_id=call.id,
            tool=call.name,
            status=outcome.status,
            output=outcome.text,
            summary=self._redact(invocation.plan.summary) if hasattr(invocation, "plan") else "",
            exit_code=outcome.exit_code,
            timed_out=outcome.timed_out,
            diff=outcome.diff and self._redact(outcome.diff),
            changed=dict(outcome.changed),
            cause=outcome.cause,
        )
