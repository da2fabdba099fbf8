"""Strict decoding for servers that hold a whole reply to a schema, but not a call: each reply is one JSON action.

It also gives tools to a model whose chat template has none.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from handrail.core.messages import Delta, Json, Message, Prompt, Reply, Request, Result, ToolCall, ToolSpec
from handrail.models.wires.common import alternating, arguments_text
from handrail.models.wires.draft import parse_object
from handrail.models.wires.schemas import closed_schema

_FORM = (
    'Reply with one JSON object: {"name": TOOL, "arguments": {...}} calls a tool, '
    'and {"answer": TEXT} speaks to the user and ends your turn.'
)
_OPENING = re.compile(r'\s*\{\s*"(answer|name)"\s*:\s*"')
_LONGEST_OPENING = 100
# Up to the closing quote, or to an escape that has not come in full.
_STRING_PART = re.compile(
    r'(?:[^"\\]++|\\["\\/bfnrt]|\\ud[89ab][\da-f]{2}(?:\\u[\da-f]{4}|(?=[^\\]|\\[^u]))|\\u(?!d[89ab])[\da-f]{4})*+',
    re.IGNORECASE | re.ASCII,
)


def action_schema(tools: Sequence[ToolSpec]) -> Json:
    def exactly(**properties: Json) -> Json:
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    anything = {"type": "object", "additionalProperties": True}
    calls = [exactly(name={"const": tool.name}, arguments=closed_schema(tool, "grammar") or anything) for tool in tools]
    return {"anyOf": [*calls, exactly(answer={"type": "string"})]}


def asking_for_action(request: Request, *, template_has_tools: bool) -> Request:
    if template_has_tools:
        return replace(request, system=f"{request.system}\n\n{_FORM}", strict=False)
    tools = "\n".join(f"- {tool.name}: {tool.description} {json.dumps(tool.parameters)}" for tool in request.tools)
    messages = list(alternating([_as_text(message) for message in request.messages]))
    system = f"{request.system}\n\nTools:\n{tools}\n\n{_FORM}"
    return replace(request, system=system, messages=messages, tools=(), strict=False)


def _as_text(message: Message) -> Message:
    match message:
        case Result():
            return Prompt(f"Result of {message.tool}:\n{message.text}")
        case Reply():
            calls = [f'{{"name": {json.dumps(c.name)}, "arguments": {arguments_text(c)}}}' for c in message.calls]
            return Reply("\n".join(calls) or json.dumps({"answer": message.text}, ensure_ascii=False))
        case Prompt():
            return message


class ActionReader:
    """Turns an action back into an answer or a call while it streams. Any other text passes as it is."""

    def __init__(self) -> None:
        self._form: Literal["unknown", "answer", "call", "prose"] = "unknown"
        self._held = ""
        self._answer: list[str] = []

    def convert(self, piece: Delta) -> Delta:
        """Returns the piece to show in its place, which may be empty."""
        if piece.kind != "text" or self._form == "prose":
            return piece
        self._held += piece.text
        if self._form == "unknown":
            if opening := _OPENING.match(self._held):
                self._form = "answer" if opening[1] == "answer" else "call"
                self._held = self._held[opening.end() :] if self._form == "answer" else self._held
            elif self._held.lstrip()[:1] not in ("", "{") or len(self._held) > _LONGEST_OPENING:
                self._form = "prose"
            else:
                return Delta("text", "")
        if self._form != "answer":
            text, self._held = self._held, ""
            return Delta("arguments" if self._form == "call" else "text", text)
        part = _STRING_PART.match(self._held)
        end = part.end() if part else 0
        self._answer.append(json.loads(f'"{self._held[:end]}"', strict=False))
        self._held = self._held[end:]
        if len(self._held) > _LONGEST_OPENING:  # past the answer's end: still counted, and watched for repetition
            self._held = '"'
            return Delta("arguments", piece.text)
        return Delta("text", self._answer[-1])

    def finish(self, reply: Reply) -> Reply:
        if self._form == "answer":
            return replace(reply, text="".join(self._answer))
        named = re.match(r'\s*\{\s*"name"\s*:\s*"([^"]*)"?\s*(?:,\s*"arguments"\s*:)?', reply.text)
        if self._form != "call" or named is None or reply.calls:
            return reply
        if action := parse_object(reply.text.strip()):
            call = ToolCall(id="", name=named[1], arguments=json.dumps(action.get("arguments", {}), ensure_ascii=False))
        else:
            arguments = reply.text[named.end() :].strip()
            call = ToolCall(id="", name=named[1], arguments=arguments, cut=reply.finish != "complete")
        return replace(reply, text="", calls=[call])
