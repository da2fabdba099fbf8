"""`handrail undo`: restore the files that the last turn changed."""

import argparse
import asyncio
import sys
from contextlib import aclosing, closing
from pathlib import Path

from handrail.assemble.runtime import Host, Runtime
from handrail.errors import UsageError
from handrail.events import FileChange, Undone
from handrail.features.undo.checkpoints import YIELDS_TO_FORCE
from handrail.frontends.text.progress import visible
from handrail.frontends.text.prompts import ask, has_terminal
from handrail.settings import Config
from handrail.settings.config import home_folder
from handrail.storage.sessions import SessionStore


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "session", nargs="?", metavar="SESSION", help="An id or its start; default: this folder's latest."
    )
    parser.add_argument("-y", "--yes", action="store_true", help="Do not ask first.")
    parser.add_argument("--redo", action="store_true", help="Take back the latest undo.")
    parser.add_argument("--force", action="store_true", help="Also restore files that would be kept, or just were.")


def main(arguments: argparse.Namespace) -> int:
    with closing(SessionStore(home_folder())) as store:
        session_id = store.resolve(arguments.session) if arguments.session else store.latest(Path.cwd().resolve())
        runtime = Runtime(Config(store.workspace(session_id)), store, session_id, Host())
        undone = asyncio.run(_undo(runtime, arguments))
    if undone is None:
        print("Nothing was changed.", file=sys.stderr)
        return 1
    for path in undone.restored:
        print(visible(f"{'Redid' if undone.redo else 'Restored'} {path}"))
    for path, reason in undone.kept.items():
        print(visible(f"Kept {path}: {reason}"), file=sys.stderr)
    if any(reason in YIELDS_TO_FORCE for reason in undone.kept.values()):
        again = f"handrail undo {session_id}{' --redo' if undone.redo else ''} --force"
        print(f"To restore kept files too, where there is a copy: {again}", file=sys.stderr)
    return 1 if undone.kept else 0


async def _undo(runtime: Runtime, arguments: argparse.Namespace) -> Undone | None:
    checkpoints, redo, force = runtime.writes.checkpoints, arguments.redo, arguments.force
    async with aclosing(runtime):
        with runtime.session.between_turns():
            if not arguments.yes:
                changes = await checkpoints.preview(redo=redo, force=force)
                if not await _confirmed("Redo" if redo else "Undo", runtime.config.root, changes):
                    return None
            return await (checkpoints.redo(force=force) if redo else checkpoints.undo(force=force))


async def _confirmed(verb: str, root: Path, changes: list[FileChange]) -> bool:
    lines = [f"Changes in {root}:", *(f"  {change.kind:9}{change.path}" for change in changes)]
    print(visible("\n".join(lines)), file=sys.stderr)
    if not has_terminal():
        raise UsageError(f"There is no terminal to ask on. Add --yes to {verb.lower()} these changes.")
    return (await ask(f"{verb} them? [y/N] ") or "").lower() in ("y", "yes")
