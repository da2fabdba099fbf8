"""The files that a command's arguments may name."""

import glob
import os
import re
from itertools import islice
from pathlib import Path

from handrail.approval.shell.script import Command
from handrail.approval.shell.words import Word, names

NO_FILES = frozenset({":", "echo", "false", "printf", "pwd", "sleep", "tr", "true"})
READERS = names(
    "cat cd cmp cut diff du egrep fgrep file find grep head jq less ls md5sum more nl od readlink realpath rg sed "
    "sha256sum sort stat tac tail test tree wc"
)
_GIT_READERS = names("blame diff log ls-files show status")
_WRITING_OPTION = {
    "find": re.compile(r"-(?:delete|fprint|fls|exec|ok)"),
    "git": re.compile(r"--ou"),
    "sed": re.compile(r"-[a-zA-Z]*i|--i"),
    "sort": re.compile(r"-[a-zA-Z]*o|--o"),
    "tree": re.compile(r"-[a-zA-Z]*o"),
}
_TAKES_PATTERNS = frozenset({"awk", "egrep", "fgrep", "grep", "rg", "sed"})
_DEVICE = re.compile(r"/dev/(?:null|stdin|stdout|stderr|fd/\d+)")
_LONGEST_PATH = 4_096
_MOST_MATCHES = 5_000


class TooManyFilesError(Exception):
    """A pattern matches more files than are worth checking."""


def only_reads(command: Command) -> bool:
    program = command.words[0].program
    option = _WRITING_OPTION.get(program)
    reads = program in READERS | NO_FILES or (program == "git" and not _GIT_READERS.isdisjoint(command.texts[1:2]))
    return reads and not (option and any(map(option.match, command.texts[1:])))


def file_words(command: Command) -> list[Word]:
    """Returns the arguments that may be files."""
    program, arguments = command.words[0].program, command.words[1:]
    if program == "printf" and arguments and (arguments[0].text.startswith("-v") or not arguments[0].known):
        return [Word(arguments[0].text, known=False)]  # it may set a variable
    if program in NO_FILES:
        return [word for word in arguments if word.pattern]
    if program in _TAKES_PATTERNS:
        return [word for word in arguments if not _is_slashed_pattern(word)]
    return list(arguments)


def _is_slashed_pattern(word: Word) -> bool:
    """Whether it is a pattern such as `/api/` or `/^#/d`, and not a path: its first folder does not exist."""
    return word.text.startswith("/") and not word.pattern and not os.path.lexists("/" + word.text.split("/")[1])


def spellings(word: Word) -> set[str]:
    """Returns the paths that a word may name, also after an option: `--file=PATH`, `-oPATH`, `@PATH`, `HEAD:PATH`."""
    text = word.text
    if len(text) > _LONGEST_PATH:
        return set()
    found = {text, text.partition("=")[2], re.split(r"[=@]", text)[-1]}
    if "://" in text:
        found.add(text.partition("file://")[2])
    elif not text.rpartition(":")[2].startswith("/"):  # that is a path on another machine, or a pattern
        found.add(text.rpartition(":")[2])
    if option := re.match(r"-[A-Za-z]+", text):
        found |= {text[2:], text[option.end() :]} - {"/"}
    return {os.path.expanduser(each) if each != text else each for each in found if each}


def resolved(text: str, folder: str) -> Path | None:
    """Returns the absolute path, or None for a device such as /dev/null."""
    return None if _DEVICE.fullmatch(text) else Path(os.path.realpath(os.path.join(folder, text)))


def matches(word: Word, folder: str) -> list[str]:
    found = list(islice(glob.iglob(word.pattern, root_dir=folder), _MOST_MATCHES + 1)) if word.pattern else []
    if len(found) > _MOST_MATCHES:
        raise TooManyFilesError
    return found
