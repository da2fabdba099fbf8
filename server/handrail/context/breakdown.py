"""What fills the context now."""

import heapq

from handrail.core.messages import Request, Result, Wire
from handrail.core.tokens import count_tokens

_LARGEST = 5


class LargeResult(Wire):
    call_id: str
    tool: str
    tokens: int


class ContextBreakdown(Wire):
    """Estimated tokens. `history` includes the `largest_results`."""

    instructions: int
    tools: int
    history: int
    largest_results: list[LargeResult]


def break_down(request: Request) -> ContextBreakdown:
    results = (message for message in request.messages if isinstance(message, Result))
    return ContextBreakdown(
        instructions=count_tokens(request.system),
        tools=sum(tool.tokens for tool in request.tools),
        history=sum(message.tokens for message in request.messages),
        largest_results=[
            LargeResult(call_id=result.call_id, tool=result.tool, tokens=result.tokens)
            for result in heapq.nlargest(_LARGEST, results, key=lambda result: result.tokens)
        ],
    )
