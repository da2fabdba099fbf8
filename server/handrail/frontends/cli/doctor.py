"""`handrail doctor`: the effective settings, whether the model answers, and what is missing."""

import argparse
import asyncio
import json
import re
import sys
from collections.abc import Iterable, Iterator

from handrail import __version__
from handrail.core import tokens
from handrail.core.messages import ModelInfo
from handrail.errors import ToolError, UsageError
from handrail.features.mcp.config import parse_entry, read_entries
from handrail.features.search.ripgrep import ripgrep_path
from handrail.frontends.cli import options
from handrail.frontends.text.progress import visible
from handrail.models.probe import Probe, probe
from handrail.models.providers.presets import PRESETS
from handrail.settings import Config
from handrail.settings.profiles import pick_profile
from handrail.settings.schema import UNPREFIXED
from handrail.system.secrets import REDACTED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_settings_flags(parser)


def main(arguments: argparse.Namespace) -> int:
    config = options.load_config(arguments)
    print("Testing the model…", file=sys.stderr)
    result = asyncio.run(probe(config))
    config.pick_profile(pick_profile(ModelInfo("", result.context_window, small=result.small), None))
    print(f"handrail {__version__}, Python {sys.version.split()[0]}, home {config.home}, workspace {config.root}")
    sections = {
        "Settings": _settings(config),
        "Keys": _keys(config),
        "Model": _model(result, config),
        "Warnings": [*config.warnings, *result.warnings, *_missing(config), *_mcp_problems(config)],
    }
    for title, lines in sections.items():
        _show(title, lines, config)
    return 0 if result.ok else 1


def _show(title: str, lines: Iterable[str], config: Config) -> None:
    text = "\n".join(lines).replace("\n", "\n  ") or "none"
    print(visible(config.redact(f"\n{title}\n  {text}")))


def _settings(config: Config) -> Iterator[str]:
    values = config.settings.model_dump(mode="json")
    values["headers"] = dict.fromkeys(values["headers"], REDACTED)
    if values["base_url"]:
        values["base_url"] = re.sub(r"(?<=//)[^/]*(?=@)|(?<=\?).*", REDACTED, values["base_url"])
    for name, value in values.items():
        shown = "unset" if value is None else json.dumps(value, ensure_ascii=False)
        variable = f" ({name.upper()})" if name in UNPREFIXED else ""
        yield f"{f'{name}{variable} = {shown}':56}  {config.sources.get(name, 'default')}"


def _keys(config: Config) -> Iterator[str]:
    variables = ["HANDRAIL_API_KEY", *(preset.key_variable for preset in PRESETS.values())]
    return (f"{variable} is set" for variable in variables if config.env.get(variable))


def _model(result: Probe, config: Config) -> Iterator[str]:
    if result.address:
        window = f"{result.context_window:,} tokens" if result.context_window else "unknown"
        yield f"{result.model} at {result.address}; api {result.api}, window {window}, profile {config.profile}"
    yield result.message


def _missing(config: Config) -> Iterator[str]:
    settings = config.settings
    try:
        ripgrep_path()
    except ToolError:
        yield "ripgrep is missing, so the search and list_files tools fail. Run `pip install ripgrep`."
    if settings.use_tiktoken and (settings.budget_tokens or settings.budget_usd) and not tokens.has_vocabulary():
        yield "tiktoken's vocabulary is not cached, so estimates are a little rougher. See docs/models.md."


def _mcp_problems(config: Config) -> Iterator[str]:
    """Only the file is checked: no server is started."""
    path = config.home / "mcp.json"
    try:
        entries = read_entries(path)
    except UsageError as error:
        yield str(error)
        return
    for name, written in entries.items():
        try:
            parse_entry(written, config.env)
        except ValueError as error:
            yield f"The MCP server {name} in {path} will be skipped: {error}."
