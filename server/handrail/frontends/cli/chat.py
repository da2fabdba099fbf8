"""`handrail` alone: chat in the terminal."""

import argparse
import asyncio
import os
import sys
from functools import partial

from handrail.app.sessions import Sessions
from handrail.frontends.cli import options
from handrail.frontends.text.wording import ChatWording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_session_flags(parser)
    options.add_settings_flags(parser)


def main(arguments: argparse.Namespace) -> int:
    if os.isatty(0) and sys.stdout.isatty() and os.environ.get("TERM") not in ("dumb", "unknown"):
        from handrail.frontends.terminal.screen import converse
    else:
        from handrail.frontends.terminal.lines import converse

    sessions = Sessions(ChatWording(), options.settings_from_flags(arguments))
    return asyncio.run(converse(sessions, partial(options.open_session, sessions, arguments)))
