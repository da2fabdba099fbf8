"""Turns a typed function's parameters into a tool's JSON schema, and checks a call's arguments against them."""

import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

import pydantic

from handrail.core.messages import Json
from handrail.errors import UsageError


class Parameters:
    """The parameters of `function` after the first `skipped`. Built-in tools and a host's tools both use it."""

    def __init__(self, function: Callable[..., Any], tool: str, skipped: int = 0) -> None:
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        self.names: list[str] = []
        for parameter in list(inspect.signature(function).parameters.values())[skipped:]:
            is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if not is_named or parameter.name not in hints:
                raise UsageError(f"Make {parameter.name} of {tool} a named parameter with a type annotation.")
            default = ... if parameter.default is parameter.empty else parameter.default
            # Fields go by aliases, since a parameter may be called `json` or `schema`, like a model's own methods.
            fields[f"field_{len(fields)}"] = (hints[parameter.name], pydantic.Field(default, alias=parameter.name))
            self.names.append(parameter.name)
        self._model = pydantic.create_model(tool, __config__=pydantic.ConfigDict(extra="forbid"), **fields)

    def schema(self) -> Json:
        schema: Json = self._model.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)
        return schema

    def validated(self, arguments: Json) -> Json:
        """Returns the keyword arguments for the function, defaults included. Raises ValidationError."""
        values = self._model.model_validate(arguments)
        return {name: getattr(values, f"field_{index}") for index, name in enumerate(self.names)}
