"""A host's typed function as a tool."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import pydantic_core

from handrail.core.messages import ToolSpec
from handrail.core.parameters import Parameters
from handrail.core.ports import Invocation, Outcome, PreparedCall, Tool
from handrail.errors import UsageError
from handrail.frontends.library.hosting import as_async
from handrail.system.paths import resolve_in

_LEGAL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True)
class FunctionTool:
    """A function as a tool. Its name, docstring and annotations tell the model how to call it.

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
    parameters = Parameters(declared.function, name)
    if unknown := set(declared.paths).difference(parameters.names):
        raise UsageError(f"`paths` names {', '.join(unknown)}, but {name} takes only: {', '.join(parameters.names)}.")

    async def prepare(invocation: Invocation) -> PreparedCall:
        arguments = parameters.validated(invocation.arguments)
        paths: list[Path] = []
        for key in declared.paths:
            arguments[key] = _resolved(arguments[key], root, paths)

        async def run() -> Outcome:
            result = await as_async(declared.function)(**arguments)
            return Outcome(result if isinstance(result, str) else pydantic_core.to_json(result, fallback=str).decode())

        reads, writes = (paths, []) if declared.read_only else ([], paths)
        return PreparedCall(run, invocation.call.arguments[:200], declared.read_only, reads, writes)

    spec = ToolSpec(name, inspect.getdoc(declared.function) or "", parameters.schema())
    return Tool(spec, prepare, declared.read_only, declared.after, declared.retries, declared.output_limit)


def _resolved(value: Any, root: Path, found: list[Path]) -> Any:
    if isinstance(value, list | tuple | set):
        return type(value)(_resolved(item, root, found) for item in value)
    if value is None:
        return None
    found.append(resolve_in(root, value))
    return found[-1] if isinstance(value, Path) else str(found[-1])
