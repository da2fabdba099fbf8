"""Prints the protocol as one JSON Schema, from which `npm run generate` makes the TypeScript types."""

import json
from typing import Any, Literal

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from handrail.core.messages import Json, Wire
from handrail.frontends.lsp.protocol import TO_CLIENT, TO_SERVER

Mode = Literal["validation", "serialization"]


class _WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def protocol_schema() -> Json:
    """Returns the schema. A field with a default is optional in what the server reads, and always in what it writes."""
    directions: dict[str, tuple[Mode, Mode]] = {
        "ServerMethods": ("validation", "serialization"),
        "ClientMethods": ("serialization", "validation"),
    }
    slots: dict[tuple[str, str, str], tuple[type[Wire], Mode]] = {
        (table, method, slot): (kind, mode)
        for (table, modes), methods in zip(directions.items(), (TO_SERVER, TO_CLIENT), strict=True)
        for method, signature in methods.items()
        for slot, kind, mode in zip(("params", "result"), signature, modes, strict=True)
        if kind
    }
    references, schema = models_json_schema(list(dict.fromkeys(slots.values())), schema_generator=_WithoutFieldTitles)
    for (table, method, slot), key in slots.items():
        _member(_member(_member(schema, table), method), slot).update(references[key])
    return {"title": "Protocol", "type": "object", **schema}


def _member(parent: Json, name: str) -> Json:
    properties: dict[str, Json] = parent.setdefault("properties", {})
    member = properties.setdefault(name, {})
    parent["required"] = list(properties)
    return member


if __name__ == "__main__":
    print(json.dumps(protocol_schema()))
