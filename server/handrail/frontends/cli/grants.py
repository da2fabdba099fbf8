"""`handrail grants`: lists or revokes what was allowed with "always" in this folder."""

import argparse
import json
from pathlib import Path

from handrail.app.folder import Folder
from handrail.errors import UsageError
from handrail.frontends.text.progress import visible


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "revoke"], default="list")
    parser.add_argument("grants", nargs="*", metavar="GRANT", help="A grant to revoke: its number or its text.")
    parser.add_argument("--all", action="store_true", help="Revoke all of this folder's grants.")
    parser.add_argument("--json", action="store_true", help="List them as JSON.")


def main(arguments: argparse.Namespace) -> int:
    folder = Folder(Path.cwd())
    grants = folder.grants()
    if (arguments.action == "revoke") != bool(arguments.grants or arguments.all):
        raise UsageError("Write `handrail grants list`, `handrail grants revoke NUMBER` or `... revoke --all`.")
    if arguments.action == "list":
        lines = [f"{number:3}  {grant}" for number, grant in enumerate(grants, 1)]
        text = visible("\n".join(lines)) or "Nothing is always allowed in this folder."
        print(json.dumps([grant._asdict() for grant in grants]) if arguments.json else text)
        return 0
    revoked = list(grants) if arguments.all else []
    for name in arguments.grants:
        named = [grant for number, grant in enumerate(grants, 1) if name in (str(number), str(grant), grant.value)]
        if not named:
            raise UsageError(f"This folder has no grant {name!r}. `handrail grants list` shows them.")
        revoked += named
    folder.revoke(revoked)
    print(visible("\n".join(f"Revoked {grant}" for grant in revoked)) or "There was nothing to revoke.")
    return 0
