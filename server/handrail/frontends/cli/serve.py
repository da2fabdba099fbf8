"""`handrail serve`: the JSON-RPC server on stdio."""

import argparse
import asyncio
import logging

from handrail.app.sessions import Sessions
from handrail.frontends.cli import options
from handrail.frontends.lsp.server import serve
from handrail.frontends.text.wording import EditorWording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_settings_flags(parser)
    parser.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)  # LSP clients add it unasked


def main(arguments: argparse.Namespace) -> int:
    sessions = Sessions(EditorWording(), options.settings_from_flags(arguments), defaults=True)
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    return asyncio.run(serve(sessions))
