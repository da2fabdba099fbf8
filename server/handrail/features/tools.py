"""`@tool`: a feature's typed method as a tool."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from functools import cached_property, partial
from typing import Any, TypeVar

from pydantic import ValidationError

from handrail.core.messages import Json, ToolSpec
from handrail.core.parameters import Parameters
from handrail.core.ports import Invocation, PreparedCall, Tool
from handrail.errors import ToolError

Method = TypeVar("Method", bound=Callable[..., Awaitable[PreparedCall]])

# Models add these to explain a call, which does no harm.
_REMARKS = ("description", "explanation", "reason")


def tool(*, read_only: bool = False) -> Callable[[Method], Method]:
    """Marks `async def name(self, call: Invocation, ...) -> PreparedCall` as a tool.

    Its name, docstring and further parameters tell the model how to call it. It must change nothing itself: it returns
    what would be done, and that runs once it is approved. Calls to `read_only` tools may overlap.
    """

    def mark(method: Method) -> Method:
        method.__dict__["declaration"] = _Declaration(method, read_only)
        return method

    return mark


def declared_tools(feature: object) -> list[Tool]:
    """Returns the tools that the feature's class declares, in the order of its source."""
    found = (getattr(member, "declaration", None) for member in vars(type(feature)).values())
    return [Tool(each.spec, partial(each.prepare, feature), each.read_only) for each in found if each]


def unknown_arguments(call: Invocation, known: Iterable[str]) -> list[str]:
    return sorted(
        name for name in call.arguments.keys() - {*known, *_REMARKS} if call.arguments[name] not in (None, "")
    )


class _Declaration:
    """One marked method. Its schema is built on first use, and shared by all sessions."""

    def __init__(self, method: Callable[..., Awaitable[PreparedCall]], read_only: bool) -> None:
        self._method = method
        self.read_only = read_only

    @cached_property
    def spec(self) -> ToolSpec:
        """The tool as the model sees it, without defaults, as every request carries it."""
        schema = self._parameters.schema()
        for part in schema["properties"].values():
            part.pop("default", None)
        parameters = {"type": "object", "properties": schema["properties"], "required": schema.get("required", [])}
        description = " ".join((inspect.getdoc(self._method) or "").split())
        return ToolSpec(self._method.__name__, description, parameters)

    async def prepare(self, feature: object, call: Invocation) -> PreparedCall:
        return await self._method(feature, call, **self._arguments(call))

    @cached_property
    def _parameters(self) -> Parameters:
        return Parameters(self._method, self._method.__name__, skipped=2)

    def _arguments(self, call: Invocation) -> Json:
        """Validates a call's arguments. Models send null or "" for an optional one that they mean to leave out."""
        properties, required = self.spec.parameters["properties"], self.spec.parameters["required"]
        given = {
            name: value
            for name, value in call.arguments.items()
            if name in properties and value is not None and (value != "" or name in required)
        }
        usage = f"{call.name} takes: {', '.join(properties)}."
        if missing := [name for name in required if name not in given]:
            raise ToolError(f"Missing argument `{missing[0]}`. {usage}")
        # To ignore `append` or `cwd` would do something other than what the model meant.
        if not self.read_only and (unknown := unknown_arguments(call, properties)):
            raise ToolError(f"Unknown argument `{unknown[0]}`. {usage}")
        for name, value in given.items():
            _require_unicode(name, value)
        try:
            return self._parameters.validated(given)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            if properties[name].keys() - {"description"} != {"type"}:
                raise  # more than its type can be wrong, and pydantic says what
            kind, value = properties[name]["type"], repr(given[name])[:60]
            raise ToolError(f"`{name}` must be a JSON {kind}, not {value}.") from None


def _require_unicode(name: str, value: Any) -> None:
    try:
        if isinstance(value, str):
            value.encode()
    except UnicodeEncodeError:
        raise ToolError(f"`{name}` holds half of a surrogate pair. Send valid Unicode.") from None
