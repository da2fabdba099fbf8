"""`handrail undo`: restore the files that the last turn changed."""

import argparse
import asyncio
import sys
from functools import partial
from pathlib import Path

from handrail.app.host import Host
from handrail.app.sessions import Sessions
from handrail.errors import UsageError
from handrail.events import FileChange, Undone
from handrail.frontends.cli import options
from handrail.frontends.text.progress import print_progress, visible
from handrail.frontends.text.prompts import ask, has_terminal
from handrail.frontends.text.undo import force_advice
from handrail.frontends.text.wording import CommandLineWording


class _DeclinedError(Exception):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_session_argument(parser)
    parser.add_argument("-y", "--yes", action="store_true", help="Do not ask first.")
    parser.add_argument("--redo", action="store_true", help="Take back the latest undo.")
    parser.add_argument("--force", action="store_true", help="Also restore files that would be kept, or just were.")


def main(arguments: argparse.Namespace) -> int:
    try:
        undone = asyncio.run(_undo(arguments))
    except _DeclinedError:
        print("Nothing was changed.", file=sys.stderr)
        return 1
    for path in undone.restored:
        print(visible(f"{'Redid' if undone.redo else 'Restored'} {path}"))
    for path, reason in undone.kept.items():
        print_progress(f"Kept {path}: {reason}")
    if advice := force_advice(undone, undone.session_id):
        print_progress(advice)
    return 1 if undone.kept else 0


async def _undo(arguments: argparse.Namespace) -> Undone:
    async with Sessions(CommandLineWording()) as sessions:
        session_id = options.named_session(sessions, arguments)
        session = sessions.resume(session_id, sessions.folder_of(session_id), Host())
        confirm = None if arguments.yes else partial(_confirm, "Redo" if arguments.redo else "Undo", session.root)
        if arguments.redo:
            return await session.redo(force=arguments.force, confirm=confirm)
        return await session.undo(force=arguments.force, confirm=confirm)


async def _confirm(verb: str, root: Path, changes: list[FileChange]) -> None:
    print_progress("\n".join([f"Changes in {root}:", *(f"  {change.kind:9}{change.path}" for change in changes)]))
    if not has_terminal():
        raise UsageError(f"There is no terminal to ask on. Add --yes to {verb.lower()} these changes.")
    if (await ask(f"{verb} them? [y/N] ") or "").lower() not in ("y", "yes"):
        raise _DeclinedError
