"""`handrail acp`: the Agent Client Protocol on stdio."""

import argparse
import asyncio
from pathlib import Path

from handrail.app.sessions import Sessions
from handrail.frontends.cli import options
from handrail.frontends.text.wording import EditorWording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_settings_flags(parser)


def main(arguments: argparse.Namespace) -> int:
    sessions = Sessions(EditorWording(), options.settings_from_flags(arguments), defaults=True)
    sessions.config(Path.cwd())  # wrong settings end it here, with their message
    from handrail.frontends.acp.stdio import serve

    asyncio.run(serve(sessions))
    return 0
