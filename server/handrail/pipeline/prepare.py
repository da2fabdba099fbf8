"""Stage: checks a call, and has its tool work out what it would do."""

import json

from handrail.core import limits
from handrail.core.messages import Json, ToolCall
from handrail.core.ports import Handler, Invocation, Outcome
from handrail.core.toolbox import Toolbox
from handrail.errors import ToolError


class Prepare:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        if invocation.call.cut:
            raise ToolError("Your reply hit the output limit inside this call, so it did not run. Send less at once.")
        if invocation.tool is None:
            raise ToolError(f"There is no tool {invocation.name!r}. Use one of: {', '.join(self._toolbox.current())}.")
        invocation.arguments = _arguments(invocation.call)
        invocation.plan = await invocation.tool.prepare(invocation)
        return await inner(invocation)


def _arguments(call: ToolCall) -> Json:
    too_deep = ToolError(f"The arguments nest deeper than {limits.ARGUMENT_DEPTH} levels. Flatten them.")
    if len(call.arguments) > limits.ARGUMENT_CHARS:
        raise ToolError(f"The arguments have more than {limits.ARGUMENT_CHARS:,} characters. Send less at once.")
    try:
        arguments = json.loads(call.arguments.strip() or "{}")
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise ToolError(f"The arguments are not valid JSON: {error}. Send the call again.") from None
    if not isinstance(arguments, dict):
        raise ToolError("The arguments must be a JSON object. Send the call again.")
    if limits.nests_too_deep(arguments):
        raise too_deep
    return arguments
