"""`handrail sessions`: stored conversations."""

import argparse
import sys
import time
from contextlib import closing
from pathlib import Path

from handrail.assemble.writes import delete_session
from handrail.errors import UsageError
from handrail.frontends.text.progress import visible
from handrail.settings.config import home_folder
from handrail.storage.export import to_markdown
from handrail.storage.sessions import SessionStore


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "show", "export", "delete"], default="list")
    parser.add_argument(
        "session", nargs="?", metavar="SESSION", help="An id or its start; default: this folder's latest."
    )
    parser.add_argument("--json", action="store_true", help="Print sessions or events, one JSON object a line.")


def main(arguments: argparse.Namespace) -> int:
    with closing(SessionStore(home_folder())) as store:
        if arguments.action == "list":
            _list(store, as_json=arguments.json)
            return 0
        if arguments.session is None and arguments.action == "delete":
            raise UsageError("Name the session to delete. `handrail sessions list` shows their ids.")
        session_id = store.resolve(arguments.session) if arguments.session else store.latest(Path.cwd().resolve())
        if arguments.action == "delete":
            delete_session(home_folder(), store, session_id)
            print(f"Deleted session {session_id}.")
        elif arguments.json:
            for event in store.events(session_id):
                print(event.to_json())
        else:
            text = to_markdown(store.events(session_id))
            print(visible(text) if arguments.action == "show" or sys.stdout.isatty() else text, end="")
    return 0


def _list(store: SessionStore, *, as_json: bool) -> None:
    summaries = store.summaries()
    for item in summaries:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(item.updated))
        line = f"{item.session_id}  {when}  {item.usage.tokens:>11,} tokens  {item.workspace}  {item.title}"
        print(item.to_json() if as_json else visible(line))
    if not summaries:
        print("No sessions yet.", file=sys.stderr)
