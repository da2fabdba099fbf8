"""A built-in tool's schema, and its arguments as models really send them."""

import math
from typing import Any

from handrail.core.messages import Json, ToolSpec
from handrail.core.ports import Invocation
from handrail.errors import ToolError

_REMARKS = ("description", "explanation", "reason")


def spec(name: str, description: str, required: dict[str, str], optional: dict[str, str]) -> ToolSpec:
    """The arguments map names to JSON types."""
    properties = {key: {"type": kind} for key, kind in (required | optional).items()}
    return ToolSpec(name, description, {"type": "object", "properties": properties, "required": list(required)})


def checked_arguments(invocation: Invocation) -> Json:
    """Typed by the tool's schema. An optional argument that is null or empty is left out."""
    assert invocation.tool
    schema = invocation.tool.spec.parameters
    properties, required = schema["properties"], schema["required"]
    given = {
        name: value
        for name, value in invocation.arguments.items()
        if value is not None and (value != "" or name in required)
    }
    usage = f"{invocation.name} takes: {', '.join(properties)}."
    if missing := [name for name in required if name not in given]:
        raise ToolError(f"Missing argument `{missing[0]}`. {usage}")
    # To ignore `append` or `cwd` would do something other than what the model meant.
    if not invocation.tool.read_only and (unknown := unknown_arguments(invocation)):
        raise ToolError(f"Unknown argument `{unknown[0]}`. {usage}")
    return {name: _typed(name, given[name], properties[name]["type"]) for name in properties if name in given}


def unknown_arguments(invocation: Invocation) -> list[str]:
    assert invocation.tool
    known = {*invocation.tool.spec.parameters["properties"], *_REMARKS}
    return sorted(name for name, value in invocation.arguments.items() if name not in known and value not in (None, ""))


def _typed(name: str, value: Any, kind: str) -> str | bool | float:
    if kind == "string" and isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            raise ToolError(f"`{name}` holds half of a surrogate pair. Send valid Unicode.") from None
        return value
    if kind == "boolean" and str(value).lower() in ("true", "false", "1", "0"):
        return str(value).lower() in ("true", "1")
    if kind in ("integer", "number"):
        try:
            if math.isfinite(number := float(str(value))):
                return int(number) if kind == "integer" else number
        except ValueError:
            pass
    raise ToolError(f"`{name}` must be a JSON {kind}, not {repr(value)[:60]}.")
