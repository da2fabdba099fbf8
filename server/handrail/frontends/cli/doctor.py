"""`handrail doctor`: the effective settings, whether the model answers, and what is missing."""

import argparse
import asyncio
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from handrail import __version__
from handrail.app.diagnosis import Diagnosis, diagnose
from handrail.app.sessions import Sessions
from handrail.frontends.cli import options
from handrail.frontends.text.progress import visible
from handrail.frontends.text.wording import CommandLineWording
from handrail.settings.schema import UNPREFIXED
from handrail.system.secrets import REDACTED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_settings_flags(parser)


def main(arguments: argparse.Namespace) -> int:
    wording = CommandLineWording()
    config = Sessions(wording, options.settings_from_flags(arguments)).config(Path.cwd())
    print("Testing the model…", file=sys.stderr)
    found = asyncio.run(diagnose(config, wording))
    print(f"handrail {__version__}, Python {sys.version.split()[0]}, home {config.home.path}, workspace {config.root}")
    sections = {
        "Settings": _settings(found),
        "Keys": [f"{variable} is set" for variable in found.keys],
        "Model": _model(found),
        "Sandbox": [found.sandbox],
        "Warnings": found.warnings,
    }
    for title, lines in sections.items():
        text = "\n".join(lines).replace("\n", "\n  ") or "none"
        print(visible(found.redact(f"\n{title}\n  {text}")))
    return 0 if found.model.ok else 1


def _settings(found: Diagnosis) -> Iterator[str]:
    values = found.settings.model_dump(mode="json")
    values["headers"] = dict.fromkeys(values["headers"], REDACTED)
    if values["base_url"]:
        values["base_url"] = re.sub(r"(?<=//)[^/]*(?=@)|(?<=\?).*", REDACTED, values["base_url"])
    for name, value in values.items():
        shown = "unset" if value is None else json.dumps(value, ensure_ascii=False)
        variable = f" ({name.upper()})" if name in UNPREFIXED else ""
        yield f"{f'{name}{variable} = {shown}':56}  {found.sources.get(name, 'default')}"


def _model(found: Diagnosis) -> Iterator[str]:
    result = found.model
    if result.address:
        window = f"{result.context_window:,} tokens" if result.context_window else "unknown"
        yield f"{result.model} at {result.address}; api {result.api}, window {window}, profile {found.profile}"
    yield result.message
