"""Tells the commands that only read. Each option must be listed as harmless, as many have one that writes or runs."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from handrail.approval.shell import git, operands
from handrail.approval.shell.options import Arguments, split
from handrail.approval.shell.script import Command
from handrail.system.processes import find_program

_MATCHING = (
    "-FHPcilnoqvwx -ABCefm= --after-context= --before-context= --context= --color --count --files-with-matches "
    "--files-without-match --fixed-strings --ignore-case --invert-match --line-number --line-regexp --max-count= "
    "--no-filename --only-matching --quiet --regexp= --text --with-filename --word-regexp -a "
)
_GREP = _MATCHING + "-# -EGILRbhrs --exclude= --exclude-dir= --extended-regexp --include= --perl-regexp --recursive"
# The options with which ripgrep chooses its files.
RIPGREP_FILTERS = "-u. -gtTd= --glob= --iglob= --type= --type-not= --hidden --no-ignore --no-ignore-vcs --max-depth="
_OPTIONS = {
    "basename": "",
    "cat": "-AbEensTtv --number",
    "cd": "",
    "cmp": "-ls",
    "cut": "-s -bcdf= --delimiter= --fields=",
    "diff": "-BNabiqruwy -U= --brief --color --recursive --unified",
    "dirname": "",
    "du": "-achkms -d= --max-depth=",
    "egrep": _GREP,
    "fgrep": _GREP,
    "file": "-bi --brief --mime --mime-type",
    "grep": _GREP,
    "head": "-# -qv -cn= --bytes= --lines=",
    "ls": "-1AFGRSUXacdfghilnprstu --all --almost-all --color --group-directories-first --human-readable --sort=",
    "nl": "-bnsvw=",
    "pwd": "-LP",
    "readlink": "-f",
    "realpath": "",
    "rg": f"{_MATCHING} {RIPGREP_FILTERS} -INSUs -M= --color= --column --count-matches --files --heading --json "
    "--max-columns= --multiline --no-heading --no-line-number --no-messages --pcre2 --smart-case --sort= --trim",
    "sed": "-Enr --quiet",
    "sha256sum": "",
    "sort": "-Vbfghnru -kt= --numeric-sort --reverse --unique",
    "stat": "-c= --format=",
    "tac": "",
    "tail": "-# -qv -cn= --bytes= --lines=",
    "test": "-defsx",
    "tr": "-cds",
    "tree": "-Fadfhis -ILP= --dirsfirst --gitignore --noreport",
    "uniq": "-cdiu",
    "wc": "-Lclmw --bytes --chars --lines --words",
    "which": "-a",
}
# These print the current folder's contents or name when they are given no operand.
_NEED_NO_FILE = ("du", "find", "git", "ls", "pwd", "rg", "tree")
_FIND_TESTS = re.compile(r"-(?:i?name|i?path|i?regex|type|size|[acm](?:time|min)|newer|perm|m(?:ax|in)depth|printf)")
_FIND_FLAGS = re.compile(r"[!(),]|-(?:a|and|o|or|not|empty|prune|print0?|ls|executable|readable|depth|xdev|quit)")
_SED_ADDRESS = r"(?:\+?\d+|\$|/(?:[^/\\\[\n]|\\.|\[[^\]/\\\n]+\])*/)"
_SED_PRINTS = re.compile(rf"(?: *{_SED_ADDRESS}(?:,{_SED_ADDRESS})? *[pq=] *(?:;|\Z))+")


def read_only_arguments(command: Command, folder: str, root: Path) -> Arguments | None:
    """Returns a command's arguments if it certainly only reads when run in `folder`, and else None."""
    program = command.words[0].text
    if sys.platform == "win32" or command.assignments or command.outer or not all(w.known for w in command.words):
        return None
    if program not in (*_OPTIONS, "find", "git") or _may_be_the_workspaces(program, root):
        return None
    # Patterns are expanded first, since a file may be named like an option.
    words = [text for word in command.words[1:] for text in sorted(operands.matches(word, folder)) or [word.text]]
    if program == "git":
        return git.read_only_arguments(words, folder)
    if program == "find":
        return _find_arguments(words)
    arguments = split(words, _OPTIONS[program])
    if arguments is None or (program == "uniq" and len(arguments.operands) > 1):  # the second is its output
        return None
    if program == "sed" and not (arguments.operands and _SED_PRINTS.fullmatch(arguments.operands[0])):
        return None
    return arguments


def looks_at_files(command: Command, arguments: Arguments) -> bool:
    """Whether a reader does more than filter its input."""
    return bool(arguments.operands) or command.words[0].text in _NEED_NO_FILE


def only_prints(command: Command) -> bool:
    """Whether it only prints its own words, as in the `echo ---` between two readers."""
    return command.words[0].text in ("echo", "true") and not command.assignments and not command.outer


def _may_be_the_workspaces(program: str, root: Path) -> bool:
    """Whether the shell might take the program from the workspace, where anyone may have put it."""
    if not all(map(os.path.isabs, os.environ.get("PATH", "").split(os.pathsep))):
        return True
    found = find_program(program)
    return found is not None and any(Path(path).is_relative_to(root) for path in (found, os.path.realpath(found)))


def _find_arguments(words: Sequence[str]) -> Arguments | None:
    start = next((n for n, word in enumerate(words) if word.startswith(("-", "(", "!"))), len(words))
    expression = iter(words[start:])
    for word in expression:
        if _FIND_TESTS.fullmatch(word):
            next(expression, None)
        elif not _FIND_FLAGS.fullmatch(word):
            return None
    return Arguments(operands=list(words[:start]))
