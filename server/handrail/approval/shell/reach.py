"""Finds the files that a recursive command would print from, although its arguments do not name them."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from handrail.approval.paths import INSTALLED_PACKAGES
from handrail.approval.shell import git
from handrail.approval.shell.options import Arguments, split
from handrail.approval.shell.readers import RIPGREP_FILTERS
from handrail.approval.shell.script import Command
from handrail.system.processes import child_environment, output_of

_SECONDS = 10
_NO_FILES = 1  # ripgrep's exit code
_MOST_FILES = 300_000


def reached_files(
    command: Command, arguments: Arguments | None, folder: str, root: Path, is_secret: Callable[[str], bool]
) -> list[Path] | None:
    """Returns those that are secret, or None if that cannot be told. For git, also those outside the workspace.

    `arguments` are given for a command that certainly only reads. For any other, its widest reach is assumed.
    """
    program = command.words[0].program
    if program == "git":
        printed = git.printed_files(arguments) if arguments else []
        return printed and [path for path in printed if is_secret(str(path)) or not path.is_relative_to(root)]
    if not (program in ("rg", "diff") or program.endswith("grep")):
        return []
    if arguments is None:
        texts = command.texts[1:]
        if program.endswith("grep") and not any(re.match(r"-[a-zA-Z]*[rRd]|--(?:rec|der|dir)", t) for t in texts):
            return []
        named = [text for text in texts if not text.startswith("-") and os.path.lexists(os.path.join(folder, text))]
        # One of them may be the pattern, or an option's value.
        found = _walk(named if len(named) > 1 or program == "diff" else ["."], folder, Arguments([("-R", None)]))
    elif program == "diff":
        found = _walk(arguments.operands, folder, Arguments([("-R", None)]))
    else:
        places = arguments.operands if arguments.has("-e", "-f", "--regexp", "--files") else arguments.operands[1:]
        if arguments.has("--files") or not (program == "rg" or arguments.has("-r", "-R", "--recursive")):
            return []
        found = (_ripgrep_files if program == "rg" else _walk)(places or ["."], folder, arguments)
    inside = os.path.join(root, "")
    if len(files := list(islice(found, _MOST_FILES))) == _MOST_FILES:
        return None
    return [Path(path) for path, is_link in files if is_secret(path) or (is_link and not path.startswith(inside))]


def _walk(places: Sequence[str], folder: str, arguments: Arguments) -> Iterator[tuple[str, bool]]:
    """Yields each file that grep would read below these places, and whether a link led to it."""
    include, exclude = arguments.values("--include"), arguments.values("--exclude")
    # grep reads all other files too, unless the first of these options is an `--include`.
    only_included = (
        next((name for name, _ in arguments.options if name in ("--include", "--exclude")), "") == "--include"
    )
    skipped = [*INSTALLED_PACKAGES, ".git", *arguments.values("--exclude-dir")]

    def is_read(name: str) -> bool:
        if any(fnmatchcase(name, glob) for glob in include):
            return True
        return not (only_included or any(fnmatchcase(name, glob) for glob in exclude))

    for place in places:
        for parent, folders, files in os.walk(os.path.realpath(os.path.join(folder, place))):
            folders[:] = [name for name in folders if not any(fnmatchcase(name, glob) for glob in skipped)]
            for name in filter(is_read, files):
                yield os.path.join(parent, name), False
            if arguments.has("-R"):
                paths = (os.path.join(parent, name) for name in (*folders, *filter(is_read, files)))
                yield from ((os.path.realpath(path), True) for path in paths if os.path.islink(path))


def _ripgrep_files(places: Sequence[str], folder: str, arguments: Arguments) -> Iterator[tuple[str, bool]]:
    """Asks ripgrep which files it would search. If it cannot say, all of them count."""
    filters = [
        word
        for name, value in arguments.options
        if split([name, ""], RIPGREP_FILTERS)
        for word in ([name] if value is None else [name, value])
    ]
    words = ["--files", "--null", *filters, "--", *places]
    listed = output_of("rg", *words, cwd=folder, env=child_environment(), seconds=_SECONDS, good=(0, _NO_FILES))
    if listed is None:
        yield from _walk(places, folder, Arguments())
    else:
        names = os.fsdecode(listed).split("\0")[:-1]
        yield from ((os.path.normpath(os.path.join(folder, name)), False) for name in names)
