"""Stage: tells the model a subfolder's instructions when an allowed call first goes there."""

from handrail.core.log import Log
from handrail.core.ports import Handler, Invocation, Outcome
from handrail.features.instructions import Instructions


class SubfolderInstructions:
    def __init__(self, instructions: Instructions, log: Log) -> None:
        self._instructions = instructions
        self._log = log

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        paths = (*invocation.plan.reads, *invocation.plan.writes)
        for event in self._instructions.on_entering(paths, self._log.state.transcript):
            self._log.emit(event)
        return await inner(invocation)
