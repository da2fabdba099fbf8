"""Reads settings from files and variables, and checks each against the schema."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from handrail.errors import UsageError
from handrail.settings.schema import UNPREFIXED, Settings, variable_of
from handrail.system.files import read_settings_file

_PREFIX = "HANDRAIL_"
_NOT_SETTINGS = ("HANDRAIL_HOME", "HANDRAIL_API_KEY")


@dataclass(frozen=True)
class Layer:
    """The checked settings of one source."""

    source: str
    values: dict[str, Any] = field(default_factory=dict)


def checked(source: str, given: Mapping[str, Any], names: Mapping[str, str] | None = None) -> Layer:
    """Validates one source's settings. `names` maps each key to its setting, if that is not the key itself."""
    written: dict[str, str] = {}
    for key in given:
        name = names[key] if names else key.lower().removeprefix("--").replace("-", "_")
        if name not in Settings.model_fields:
            raise UsageError(_unknown(key, source, _nearest(name, Settings.model_fields)))
        written[name] = key
    if not written:
        return Layer(source)
    try:
        settings = Settings.model_validate({name: given[key] for name, key in written.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        value = "" if name in ("headers", "base_url") else f" {repr(problem['input'])[:80]}"
        why = problem["msg"].removeprefix("Value error, ")
        raise UsageError(f"Bad value{value} for {written[name]} in {source}: {why}.") from None
    return Layer(source, {name: getattr(settings, name) for name in written})


def from_toml(path: Path, text: str) -> Layer:
    if not text:
        return Layer(str(path))
    import tomllib

    try:
        return checked(str(path), tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(
            f'{path} is not valid TOML: {error}. Write lines such as approve = "edits" or plan = true.'
        ) from None


def read_dotenv(path: Path) -> dict[str, str]:
    if not (text := read_settings_file(path)):
        return {}
    from dotenv.parser import parse_stream

    variables = {}
    for line in parse_stream(io.StringIO(text)):
        if line.error or (line.key and line.value is None):
            written = line.original.string
            number = line.original.line + written[: -len(written.lstrip())].count("\n")
            raise UsageError(f"Cannot understand line {number} of {path}. Write it as NAME=value.")
        if line.key and line.value is not None:
            variables[line.key.upper() if _is_ours(line.key.upper()) else line.key] = line.value
    return variables


def from_variables(source: str, variables: Mapping[str, str], warnings: list[str] | None = None) -> Layer:
    """Reads the settings among these variables.

    With `warnings`, an unknown variable that resembles no setting is only added there, as a script may own it.
    """
    known = {variable_of(name): name for name in Settings.model_fields}
    known |= {_PREFIX + name.upper(): name for name in UNPREFIXED}
    for key in variables.keys() - known.keys() - set(_NOT_SETTINGS):
        if key.startswith(_PREFIX):
            short = [name.removeprefix(_PREFIX) for name in (*known, *_NOT_SETTINGS)]
            near = _nearest(key.removeprefix(_PREFIX), short, 0.8)
            message = _unknown(key, source, near and _PREFIX + near)
            if near or warnings is None:
                raise UsageError(message)
            warnings.append(message)
        elif warnings is None and key.lower() in Settings.model_fields:
            raise UsageError(_unknown(key, source, variable_of(key.lower())))
        elif warnings is None and (near := _nearest(key.upper(), known, 0.9)):
            raise UsageError(_unknown(key, source, near))
    return checked(source, {key: variables[key] for key in known if variables.get(key, "").strip()}, known)


def _is_ours(key: str) -> bool:
    return key.startswith(_PREFIX) or key.lower() in UNPREFIXED or key.endswith(("_API_KEY", "_BASE_URL"))


def _nearest(key: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(key, list(known), 1, cutoff)), None)


def _unknown(key: str, source: str, near: str | None) -> str:
    hint = f"Did you mean {near}?" if near else "docs/settings.md lists all settings."
    if key.lower().endswith("api_key"):
        hint = "Keys go in the environment or in $HANDRAIL_HOME/.env, such as HANDRAIL_API_KEY."
    return f"Unknown setting {key} in {source}. {hint}"
