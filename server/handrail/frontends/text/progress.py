"""Events as plain lines of progress, for any front end on a terminal."""

import re
import sys

from handrail import events
from handrail.core.messages import Usage
from handrail.core.ports import Wording
from handrail.errors import StopReason
from handrail.system.paths import listed

# Control characters would let text drive the terminal; direction marks would make a command read as another.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff]")


def visible(text: str) -> str:
    """Returns the text with control and direction characters written out as escapes."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def print_progress(text: str) -> None:
    print(visible(text), file=sys.stderr, flush=True)


def exit_status(reason: StopReason) -> int:
    """Returns the exit status for a turn. 3 stands for any guard rail."""
    return {"completed": 0, "error": 1, "cancelled": 130}.get(reason, 3)


def describe_usage(usage: Usage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    cost = "" if usage.cost_usd is None else f", ${usage.cost_usd:.4f}"
    estimated = ", estimated" if usage.estimated else ""
    return f"{usage.input_tokens:,} in{cached} + {usage.output_tokens:,} out = {usage.tokens:,} tokens{cost}{estimated}"


def describe_request(event: events.RequestEnded) -> str:
    return f"request: {describe_usage(event.usage)}; session: {describe_usage(event.total)}"


def describe_end(ended: events.TurnEnded, wording: Wording) -> str:
    """Returns why a turn ended, in this front end's words even if another one ran it."""
    return wording(ended.cause, ended.reason) if ended.cause else ended.message


def progress_line(event: events.Event, wording: Wording) -> str | None:
    """Returns an event's line, if it has one. It is not yet made `visible`."""
    match event:
        case events.ToolStarted():
            return f"> {event.tool}: {event.summary}"
        case events.ToolResult() if event.status != "ok":
            why = event.output.strip().partition("\n")[0] if event.exit_code is None else f"exit {event.exit_code}"
            return f"  {event.tool} {event.status}: {why[:300]}"
        case events.GuardActed() if event.action != "stop":
            return f"! {event.guard} ({event.action.replace('_', ' ')}): {event.message}"
        case events.CheckRan():
            return f"The check {'passed' if event.check.passed else 'failed'}."
        case events.Notice() | events.ModelSwitched():
            return event.message
        case events.MemoryWritten():
            return f"Wrote {'an' if event.kind == 'observation' else 'a'} {event.kind} to memory."
        case events.Compacted():
            return f"Compacted the context ({event.step}): {event.tokens_before:,} to {event.tokens_after:,} tokens."
        case events.FilesChanged():
            return f"Changed: {listed([change.path for change in event.files])}"
        case events.TurnEnded():
            return describe_end(event, wording)
    return None
