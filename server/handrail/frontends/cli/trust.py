"""`handrail trust`: lets this folder's settings file do more than tighten limits."""

import argparse
from pathlib import Path

from handrail.errors import UsageError
from handrail.frontends.text.progress import visible
from handrail.settings import trust
from handrail.settings.config import home_folder
from handrail.settings.sources import from_toml, read_settings_file
from handrail.storage.database import explained


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--revoke", action="store_true", help="Stop trusting it.")


def main(arguments: argparse.Namespace) -> int:
    home, root = home_folder(), Path.cwd().resolve()
    path = trust.workspace_file(root)
    if arguments.revoke:
        with explained(home):
            trust.revoke_trust(home, root)
        print(f"{path} is no longer trusted.")
        return 0
    text = read_settings_file(path)
    if not (names := from_toml(path, text).values):
        raise UsageError(f"{path} holds no settings, so there is nothing to trust. Write them first.")
    with explained(home):
        trust.grant_trust(home, root, text)
    print(visible(f"Trusted {path} until it changes. It sets: {', '.join(names)}."))
    return 0
