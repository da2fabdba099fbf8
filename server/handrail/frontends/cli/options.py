"""Flags that several commands share."""

import argparse
import json
from pathlib import Path
from typing import Any

from handrail.app.host import Host
from handrail.app.session import Session
from handrail.app.sessions import Sessions
from handrail.frontends.text.progress import print_progress
from handrail.frontends.text.wording import flag
from handrail.settings.schema import Settings

_VALUES = {
    "model": "NAME",
    "base_url": "URL",
    "api": "chat|responses|anthropic|ollama",
    "approve": "none|edits|auto|all",
    "budget_tokens": "N",
    "budget_usd": "X",
    "budget_minutes": "X",
    "context_window": "N",
    "profile": "auto|default|constrained|frontier",
    "verify": "COMMAND",
    "until": "COMMAND",
}
_REPEATABLE = {
    "fallback_model": "NAME",
    "allow": "PREFIX",
    "deny": "PREFIX",
    "allow_host": "HOST[:PORT]",
    "allow_write": "FOLDER",
    "protect": "GLOB",
}
_SWITCHES: dict[str, Any] = {"plan": argparse.BooleanOptionalAction, "debug_tokens": "store_true"}


def add_settings_flags(parser: argparse.ArgumentParser) -> None:
    def add(name: str, **how: Any) -> None:
        description = Settings.model_fields[name].description or ""
        parser.add_argument(flag(name), default=None, help=description.replace("%", "%%"), **how)

    for name, placeholder in _VALUES.items():
        add(name, metavar=placeholder)
    for name, placeholder in _REPEATABLE.items():
        add(name, metavar=placeholder, action="append")
    for name, action in _SWITCHES.items():
        add(name, action=action)


def settings_from_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    """Returns the given settings, keyed by their flags so that an error names the flag."""
    values = {name: getattr(arguments, name) for name in (*_VALUES, *_REPEATABLE, *_SWITCHES)}
    return {flag(name): value for name, value in values.items() if value is not None}


def add_session_flags(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--resume", metavar="SESSION", help="Go on in a stored session.")
    either.add_argument("--continue", dest="latest", action="store_true", help="Go on in this folder's latest.")


def open_session(sessions: Sessions, arguments: argparse.Namespace, host: Host) -> Session:
    """Opens the session that `--resume` or `--continue` names, or else a new one."""
    folder = Path.cwd()
    if arguments.resume is None and not arguments.latest:
        return sessions.create(folder, host)
    session = sessions.resume(sessions.latest(folder) if arguments.latest else arguments.resume, folder, host)
    if kept := [
        f"{name} = {json.dumps(value, default=str)}"
        for name, value in session.own_settings.items()
        if value is not False
    ]:
        print_progress(f"This session keeps its own settings: {', '.join(kept)}")
    return session


def add_session_argument(parser: argparse.ArgumentParser) -> None:
    help_text = "An id or its start; default: this folder's latest."
    parser.add_argument("session", nargs="?", metavar="SESSION", help=help_text)


def named_session(sessions: Sessions, arguments: argparse.Namespace) -> str:
    return sessions.resolve(arguments.session) if arguments.session else sessions.latest(Path.cwd())
