"""`handrail sessions`: stored conversations."""

import argparse
import asyncio
import sys
import time
from pathlib import Path

from handrail.app.sessions import Sessions
from handrail.errors import UsageError
from handrail.frontends.cli import options
from handrail.frontends.text.progress import visible
from handrail.frontends.text.wording import CommandLineWording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "show", "export", "move", "delete"], default="list")
    options.add_session_argument(parser)
    parser.add_argument("--json", action="store_true", help="Print sessions or events, one JSON object a line.")


def main(arguments: argparse.Namespace) -> int:
    asyncio.run(_act(arguments))
    return 0


async def _act(arguments: argparse.Namespace) -> None:
    action = arguments.action
    async with Sessions(CommandLineWording()) as sessions:
        if action == "list":
            return _list(sessions, as_json=arguments.json)
        if arguments.session is None and action in ("move", "delete"):
            raise UsageError(f"Name the session to {action}. `handrail sessions list` shows their ids.")
        session_id = options.named_session(sessions, arguments)
        if action == "delete":
            await sessions.delete(session_id)
            print(f"Deleted session {session_id}.")
        elif action == "move":
            await sessions.move(session_id, Path.cwd())
            print(visible(f"Session {session_id} now belongs to {Path.cwd()}."))
        elif arguments.json:
            for event in sessions.events(session_id):
                print(event.to_json())
        else:
            text = sessions.export(session_id)
            print(visible(text) if action == "show" or sys.stdout.isatty() else text, end="")
    return None


def _list(sessions: Sessions, *, as_json: bool) -> None:
    summaries = sessions.summaries()
    for item in summaries:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(item.updated))
        line = f"{item.session_id}  {when}  {item.usage.tokens:>11,} tokens  {item.workspace}  {item.title}"
        print(item.to_json() if as_json else visible(line))
    if not summaries:
        print("No sessions yet.", file=sys.stderr)
