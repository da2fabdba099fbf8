"""Mends calls that are nearly right. It never guesses at what is missing: a cut call stays as it is."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from handrail.core import limits
from handrail.core.messages import Json, Reply, ToolCall, ToolSpec
from handrail.models.repair.sloppy import sloppy_object
from handrail.models.repair.text_calls import calls_at_end
from handrail.models.wires.draft import parse_object
from handrail.models.wires.schemas import types_of, without_nulls

_MOST_TYPOS = 2
# Arguments nested without end, or a schema from an MCP server that is none. The call then stays as it is.
_ODD_SHAPES = (RecursionError, TypeError, AttributeError)


def repaired(reply: Reply, tools: Sequence[ToolSpec]) -> Reply:
    by_name = {tool.name: tool for tool in tools}
    if not reply.calls and reply.finish == "complete":
        text, calls = calls_at_end(reply.text)
        if 0 < len(calls) <= limits.CALLS_PER_REPLY and all(_meant(call.name, by_name) for call in calls):
            reply = replace(reply, text=text, calls=calls)
    return replace(reply, calls=[_repaired_call(call, by_name) for call in reply.calls])


def without_placeholders(reply: Reply, tools: Sequence[ToolSpec]) -> Reply:
    """Removes the nulls that a model writes, under a strict schema, for arguments that it leaves out."""
    schemas = {tool.name: tool.parameters for tool in tools}
    calls = []
    for call in reply.calls:
        with suppress(*_ODD_SHAPES):
            if not call.cut and "null" in call.arguments and (arguments := parse_object(call.arguments)):
                call = _with_arguments(call, without_nulls(arguments, schemas.get(call.name)))
        calls.append(call)
    return replace(reply, calls=calls)


def _repaired_call(call: ToolCall, tools: dict[str, ToolSpec]) -> ToolCall:
    name = _meant(call.name, tools)
    if call.cut or name is None or len(call.arguments) > limits.ARGUMENT_CHARS:
        return call
    call, schema = call.model_copy(update={"name": name}), tools[name].parameters
    with suppress(*_ODD_SHAPES):
        if (arguments := sloppy_object(call.arguments)) is not None:
            return _with_arguments(call, _typed(without_nulls(arguments, schema), schema))
    return call


def _with_arguments(call: ToolCall, arguments: Json) -> ToolCall:
    if arguments == parse_object(call.arguments):
        return call
    return call.model_copy(update={"arguments": json.dumps(arguments, ensure_ascii=False)})


def _meant(name: str, names: Iterable[str]) -> str | None:
    """Returns the one tool that differs by case, marks or a typo.

    `get_x` is no typo of `set_x`: initials must match.
    """
    if name in names:
        return name
    from rapidfuzz.distance import OSA

    def words(text: str) -> list[str]:
        return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)]

    def initials(parts: list[str]) -> list[str]:
        return [part if part.isdigit() else part[0] for part in parts]

    written = words(re.sub(r"^(functions|tools?|default_api)[.:]|<\|.*", "", name[:200]))
    same = [known for known in names if "".join(words(known)) == "".join(written)]
    near = same or [
        known
        for known in names
        if initials(words(known)) == initials(written)
        and OSA.distance("".join(words(known)), "".join(written)) <= min(_MOST_TYPOS, len(known) // 4)
    ]
    return near[0] if len(near) == 1 else None


def _typed(value: Any, schema: Any) -> Any:
    """Reads a number, a switch or a list out of a string, where the schema takes no string."""
    types = types_of(schema)
    if isinstance(value, str) and types and "string" not in types:
        text = value.strip()
        if read := parse_object(f'{{"value": {text.lower() if "boolean" in types else text}}}'):
            value = read["value"] if not isinstance(read["value"], str | None) else value
    if isinstance(value, dict) and isinstance(schema, dict):
        return {name: _typed(item, schema.get("properties", {}).get(name)) for name, item in value.items()}
    if isinstance(value, list) and isinstance(schema, dict):
        return [_typed(item, schema.get("items")) for item in value]
    return value
