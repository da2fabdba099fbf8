"""The entries of `mcp.json`."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from handrail.core.messages import Json, Wire
from handrail.errors import UsageError
from handrail.system.files import read_settings_file

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SHAPE = '{"mcpServers": {"NAME": {"command": "…", "args": ["…"]}}}'


class ServerEntry(Wire):
    """One server's entry. Keys that other programs put in the same file are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    command: str = ""
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    cwd: str = "."
    url: str = ""
    headers: dict[str, str] = Field(default_factory=dict)
    type: str = ""
    include_tools: list[str] | None = None

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give it either "command" or "url"')
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise ValueError('"url" must start with http:// or https://')
        if self.type.lower() == "sse":
            raise ValueError("the old SSE transport is not supported; name the server's streamable HTTP address")
        return self


def read_entries(path: Path) -> Json:
    """Returns each server's entry unchecked, so that a bad one does not take the others with it."""
    if not (text := read_settings_file(path)).strip():
        return {}
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}. Write it as {_SHAPE}.") from None
    entries = document.get("mcpServers") if isinstance(document, dict) and document else document
    if not isinstance(entries, dict):
        raise UsageError(f'{path} has no "mcpServers" object. Write it as {_SHAPE}.')
    return entries


def parse_entry(written: Any, variables: Mapping[str, str] | None) -> ServerEntry | None:
    """Checks an entry, and fills in `${NAME}` from `variables` if given. Returns None if it is disabled."""
    if not isinstance(written, dict):
        raise ValueError('write it as an object with "command" or "url"')
    if written.get("disabled") is True or written.get("enabled") is False:
        return None
    try:
        return ServerEntry.model_validate(written if variables is None else _expanded(written, variables))
    except ValidationError as error:
        problem = error.errors()[0]
        why = problem["msg"].removeprefix("Value error, ")
        raise ValueError(": ".join([*map(str, problem["loc"]), why])) from None


def _expanded(value: Any, variables: Mapping[str, str]) -> Any:
    def look_up(match: re.Match[str]) -> str:
        found: str | None = variables.get(match[1], match[2])
        if found is None:
            raise ValueError(f"set the variable {match[1]}, in the environment or in $HANDRAIL_HOME/.env")
        return found

    match value:
        case str():
            return _VARIABLE.sub(look_up, value)
        case list():
            return [_expanded(item, variables) for item in value]
        case dict():
            return {key: _expanded(item, variables) for key, item in value.items()}
    return value
