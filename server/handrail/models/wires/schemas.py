"""Tool schemas in the form that strict decoding needs, and arguments back out of that form."""

from functools import lru_cache
from typing import Any, Literal

from handrail.core.messages import Json, ToolSpec

# OpenAI wants every property required, so an optional one becomes nullable. Only a grammar can keep to bounds.
Dialect = Literal["openai", "anthropic", "grammar"]

_GRAMMAR_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength"}
_KEPT = {"type", "description", "enum", "properties", "items", "anyOf"}
# No strict mode has all of these. The tool checks them itself.
_DROPPED = {"title", "default", "examples", "format", "pattern", "required", "additionalProperties", "$schema"}
_BOUNDS = ("min", "max", "exclusiveM", "multipleOf", "uniqueItems")


class _NotStrictError(Exception):
    """The schema says something that a strict one cannot."""


def tool_definition(tool: ToolSpec, dialect: Dialect | None) -> Json:
    """Returns a tool's definition, with a strict schema if the dialect can express it."""
    definition = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    closed = closed_schema(tool, dialect) if dialect else None
    return definition | {"parameters": closed, "strict": True} if closed else definition


@lru_cache(maxsize=512)
def closed_schema(tool: ToolSpec, dialect: Dialect) -> Json | None:
    try:
        return _closed({"properties": {}} | tool.parameters, dialect)
    except (_NotStrictError, RecursionError, TypeError, AttributeError):
        return None


def _closed(schema: Json, dialect: Dialect) -> Json:
    unknown = [key for key in schema.keys() - _KEPT - _DROPPED if not key.startswith(_BOUNDS)]
    if unknown or schema.get("additionalProperties") or not schema.keys() & {"type", "anyOf"}:
        raise _NotStrictError
    kept = _KEPT | _GRAMMAR_BOUNDS if dialect == "grammar" else _KEPT
    closed = {key: value for key, value in schema.items() if key in kept}
    if "anyOf" in schema:
        closed["anyOf"] = [_closed(option, dialect) for option in schema["anyOf"]]
    if "array" in schema.get("type", ""):
        closed["items"] = _closed(schema.get("items", {}), dialect)
    if "object" in schema.get("type", ""):
        if "properties" not in schema:
            raise _NotStrictError
        required = schema.get("required", [])
        properties = {name: _closed(part, dialect) for name, part in schema["properties"].items()}
        if dialect == "openai":
            properties = {name: part if name in required else _or_null(part) for name, part in properties.items()}
            required = list(properties)
        closed |= {"properties": properties, "required": required, "additionalProperties": False}
    return closed


def _or_null(schema: Json) -> Json:
    if "null" in types_of(schema):
        return schema
    if isinstance(schema.get("type"), str) and "enum" not in schema:
        return schema | {"type": [schema["type"], "null"]}
    return {"anyOf": [schema, {"type": "null"}]}


def types_of(schema: Any) -> set[str]:
    if not isinstance(schema, dict):
        return set()
    named = schema.get("type", [])
    return {*([named] if isinstance(named, str) else named)}.union(*map(types_of, schema.get("anyOf", ())))


def without_nulls(value: Any, schema: Any) -> Any:
    """Takes out the nulls that stand for optional arguments left out."""
    if not isinstance(schema, dict):
        return value
    for option in schema.get("anyOf", ()):
        value = without_nulls(value, option)
    if isinstance(value, list):
        return [without_nulls(item, schema.get("items")) for item in value]
    if not isinstance(value, dict):
        return value
    properties, required = schema.get("properties", {}), schema.get("required", ())
    return {
        name: without_nulls(item, properties.get(name))
        for name, item in value.items()
        if item is not None or name in required or name not in properties
    }
