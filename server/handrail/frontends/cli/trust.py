"""`handrail trust`: lets this folder's settings file do more than tighten limits."""

import argparse
from pathlib import Path

from handrail.app.folder import Folder
from handrail.errors import UsageError
from handrail.frontends.text.progress import visible


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--revoke", action="store_true", help="Stop trusting it.")


def main(arguments: argparse.Namespace) -> int:
    folder = Folder(Path.cwd())
    path = folder.settings_file
    if arguments.revoke:
        folder.distrust()
        print(f"{path} is no longer trusted.")
        return 0
    if not (names := folder.trust()):
        raise UsageError(f"{path} holds no settings, so there is nothing to trust. Write them first.")
    print(visible(f"Trusted {path} until it changes. It sets: {', '.join(names)}."))
    return 0
