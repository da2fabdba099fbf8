"""A session as Markdown."""

import re
from collections.abc import Iterable, Iterator

from handrail import events


def to_markdown(log: Iterable[events.Event]) -> str:
    return "\n\n".join(block for event in log for block in _blocks(event)) + "\n"


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _blocks(event: events.Event) -> Iterator[str]:
    match event:
        case events.UserMessage():
            yield f"## You\n\n{event.text}"
            yield from (f"Attached: {item.label}\n\n{_fenced(item.text)}" for item in event.attachments)
            yield from (f"Attached: an image ({image.media_type})" for image in event.images)
        case events.AssistantMessage() if event.text:
            yield f"## Handrail\n\n{event.text}"
        case events.ToolResult():
            yield f"### {event.tool} ({event.status})"
            yield _fenced(f"{event.summary}\n\n{event.output}".lstrip("\n"))
            if event.diff:
                yield _fenced(event.diff, "diff")
        case events.GuardActed() if event.action != "stop":
            yield f"> Guard rail: {event.message}"
        case events.CheckRan():
            yield f"> The check {'passed' if event.check.passed else 'failed'}: {event.check.command}"
        case events.ModelSwitched():
            yield f"> {event.message}"
        case events.MemoryWritten():
            yield f"### Memory ({event.kind})\n\n{event.text}"
        case events.Compacted():
            yield f"> Context compacted from {event.tokens_before:,} to {event.tokens_after:,} tokens."
        case events.Undone():
            yield f"> {'Redone' if event.redo else 'Undone'}: {', '.join(event.restored) or 'nothing'}"
        case events.Rewound():
            yield "> Rewound to an earlier message."
        case events.TurnEnded() if event.message:
            yield f"> Stopped ({event.reason}): {event.message}"
