"""What the wire formats share: making any history fit to send."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from handrail.core import limits
from handrail.core.messages import Image, Json, Message, Prompt, Reply, Request, Result, ToolCall
from handrail.models.providers.capabilities import ServerCapabilities
from handrail.models.wires.draft import Draft, parse_object

# Several servers refuse a message with nothing in it.
NOTHING = "(empty)"


@dataclass(frozen=True)
class WireFormat:
    """One API's format: its path, how to write a request's body, and how to read a reply's events.

    `schema_fields` returns the fields that force a whole reply to fit a schema, if the API has such.
    """

    path: str
    body: Callable[[Request, ServerCapabilities], Json]
    reader: Callable[[Draft], Callable[[Json], None]]
    schema_fields: Callable[[Json], Json] | None = None
    json_lines: bool = False


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None and value != []}


def to_json(value: Any) -> bytes:
    """Encodes a value; bytes are JSON already. A lone surrogate becomes "?", as servers refuse its escape."""
    return value if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False).encode(errors="replace")


def json_object(fields: Json) -> bytes:
    return b"{%b}" % b", ".join(b"%b: %b" % (to_json(name), to_json(value)) for name, value in fields.items())


def json_list(items: Iterable[Any]) -> bytes:
    return b"[%b]" % b", ".join(map(to_json, items))


def encoded(
    messages: Iterable[Message],
    server: ServerCapabilities,
    render: Callable[[Message, ServerCapabilities], Json | list[Json]],
) -> Iterator[bytes]:
    """Yields each message as JSON. Each is encoded only once, or a round's time would grow with the history."""
    known = server.encoded
    for message in messages:
        if (data := known.get(message)) is None:
            items = render(message, server)
            data = known[message] = b", ".join(map(to_json, items if isinstance(items, list) else [items]))
        yield data


def fitting_id(call_id: str, pattern: str) -> str:
    """Returns the id if the provider takes it, and else nine alphanumerics, which all do."""
    if re.fullmatch(pattern, call_id, re.ASCII):
        return call_id
    return hashlib.sha256(call_id.encode(errors="replace")).hexdigest()[:9]


def fitting_name(name: str) -> str:
    """Returns a tool's name in a form that every provider takes back, whatever the model wrote."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return (name if name[:1].isalpha() or name[:1] == "_" else f"_{name}")[:64]


def arguments_object(call: ToolCall) -> Json | None:
    """Returns a call's arguments, or None for broken ones, which would make a server refuse every later request."""
    arguments = parse_object(call.arguments)
    if call.arguments.count("{") + call.arguments.count("[") <= limits.ARGUMENT_DEPTH:
        return arguments
    return None if limits.nests_too_deep(arguments) else arguments


def arguments_text(call: ToolCall) -> str:
    return "{}" if arguments_object(call) is None else call.arguments


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def in_order(reply: Reply, layout: Sequence[Json]) -> Iterator[tuple[Json, str | ToolCall | None]]:
    """Yields a reply's parts as the server sent them, each with its entry in the layout.

    An entry holds a block of `reasoning`, or the `length` of a piece of the text, or else stands for the next call.
    """
    text, calls = reply.text, iter(reply.calls)
    texts = [entry for entry in layout if "length" in entry]
    for entry in layout:
        if "reasoning" in entry:
            yield entry, None
        elif "length" in entry:
            length = len(text) if entry is texts[-1] else entry["length"]
            if text[:length].strip():
                yield entry, text[:length]
            text = text[length:]
        elif call := next(calls, None):
            yield entry, call
    if text.strip():
        yield {}, text
    for call in calls:
        yield {}, call


def alternating(messages: Sequence[Message]) -> Iterator[Message]:
    """Yields the messages for a template that takes no prompt straight after a prompt or a result."""
    held: Message | None = None
    for message in messages:
        if isinstance(message, Prompt) and isinstance(held, Prompt):
            message = Prompt(f"{held.text}\n\n{message.text}", [*held.images, *message.images])
        elif held:
            yield held
            if isinstance(message, Prompt) and isinstance(held, Result):
                yield Reply("I have the results.")
        held = message
    if held:
        yield held
