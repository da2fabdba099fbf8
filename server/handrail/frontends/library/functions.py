"""A host's typed function as a tool."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, get_type_hints

import pydantic
import pydantic_core

from handrail.core.messages import Json, ToolSpec
from handrail.core.ports import Invocation, Outcome, PreparedCall, Tool
from handrail.errors import UsageError
from handrail.frontends.library.hosting import as_async

_LEGAL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True)
class FunctionTool:
    """The function's name, docstring and annotations tell the model how to call it.

    `paths` names the parameters that hold a path or a list of paths. They are approved like any other path, and the
    function gets them absolute. Calls to the tools in `after` run first. `retries` apply even with side effects.
    """

    function: Callable[..., Any]
    _: KW_ONLY
    name: str | None = None
    read_only: bool = False
    paths: Sequence[str] = ()
    after: Sequence[str] = ()
    retries: int | None = None
    output_limit: int | None = None


def build_tool(declared: FunctionTool, root: Path) -> Tool:
    name = declared.name or getattr(declared.function, "__name__", "")
    if not _LEGAL_NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a tool. Pass a name of at most 64 letters, digits, _ and -.")
    parameters = _parameters(declared.function, name)
    fields = {field.alias or key: key for key, field in parameters.model_fields.items()}
    if unknown := set(declared.paths) - fields.keys():
        raise UsageError(f"`paths` names {', '.join(unknown)}, but {name} takes only: {', '.join(fields)}.")

    async def plan(invocation: Invocation) -> PreparedCall:
        validated = parameters.model_validate(invocation.arguments)
        arguments = {written: getattr(validated, key) for written, key in fields.items()}
        paths: list[Path] = []
        for key in declared.paths:
            arguments[key] = _resolved(arguments[key], root, paths)

        async def run() -> Outcome:
            result = await as_async(declared.function)(**arguments)
            return Outcome(result if isinstance(result, str) else pydantic_core.to_json(result, fallback=str).decode())

        reads, writes = (paths, []) if declared.read_only else ([], paths)
        return PreparedCall(run, invocation.call.arguments[:200], declared.read_only, reads, writes)

    spec = ToolSpec(name, inspect.getdoc(declared.function) or "", _schema(parameters))
    return Tool(spec, plan, declared.read_only, declared.after, declared.retries, declared.output_limit)


def _parameters(function: Callable[..., Any], name: str) -> type[pydantic.BaseModel]:
    """Fields go by aliases, since a parameter may be called `json` or `schema`, like a model's own methods."""
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(inspect.signature(function).parameters.values()):
        if (
            parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            or parameter.name not in hints
        ):
            raise UsageError(f"Make {parameter.name} of {name} a named parameter with a type annotation.")
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[f"field_{index}"] = (hints[parameter.name], pydantic.Field(default, alias=parameter.name))
    return pydantic.create_model(name, __config__=pydantic.ConfigDict(extra="forbid"), **fields)


def _schema(parameters: type[pydantic.BaseModel]) -> Json:
    schema = parameters.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return schema


def _resolved(value: Any, root: Path, found: list[Path]) -> Any:
    if isinstance(value, list | tuple | set):
        return type(value)(_resolved(item, root, found) for item in value)
    if value is None:
        return None
    found.append((root / Path(value).expanduser()).resolve())
    return found[-1] if isinstance(value, Path) else str(found[-1])
