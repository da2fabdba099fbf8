"""Allow rules: which commands they cover, and which rule to offer for a command."""

import re
import shlex
from collections.abc import Sequence

from handrail.approval.shell.operands import NO_FILES, READERS
from handrail.approval.shell.script import Command
from handrail.approval.shell.words import names
from handrail.approval.shell.wrappers import SHELLS, WRAPPERS

# Others, such as PATH or LD_PRELOAD, can make an allowed program run anything.
_HARMLESS_ASSIGNMENT = re.compile(
    r"(?:CI|DEBUG|FORCE_COLOR|NO_COLOR|LANG|LC_[A-Z]+|TZ|NODE_ENV|RUST_BACKTRACE|RUST_LOG|PYTHONUNBUFFERED"
    r"|PYTHONDONTWRITEBYTECODE)=[\w.-]*"
)
_INTERPRETER = re.compile(r"(?:python|pypy|node|deno|ruby|perl|php|lua)[\d.]*")
_DESTRUCTIVE = names("awk chmod chown curl dd eval kill mv pkill rm rsync scp ssh wget")
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
_HAS_SUBCOMMANDS = names("cargo docker dotnet gh git go kubectl npm npx pip pnpm uv yarn")


def rule_words(rule: str) -> list[str]:
    """Splits a rule into words. A final `*`, as other tools write a prefix, is dropped."""
    rule = re.sub(r"[ :]\*\Z", "", rule.strip())
    try:
        return shlex.split(rule)
    except ValueError:
        return rule.split()


def is_allowed(command: Command, rules: Sequence[Sequence[str]]) -> bool:
    """Whether a rule covers the command, or covers its wrapper and names it, as `timeout 60 make` does."""
    if _covered(command, rules, longer_than=0):
        return True
    while command.outer:
        if _covered(command.outer, rules, longer_than=command.offset):
            return True
        command = command.outer
    return False


def _covered(command: Command, rules: Sequence[Sequence[str]], longer_than: int) -> bool:
    for start in ([word.text for word in command.assignments], _risky_assignments(command)):
        words = [*start, *command.texts]
        if any(len(rule) > len(start) + longer_than and words[: len(rule)] == list(rule) for rule in rules):
            return True
    return False


def _risky_assignments(command: Command) -> list[str]:
    return [word.text for word in command.assignments if not _HARMLESS_ASSIGNMENT.fullmatch(word.text)]


def suggested_rule(command: Command) -> str:
    """Returns a rule wide enough to spare the next prompt, and no wider: `git status`, never `git`."""
    program, words = command.words[0].program, command.texts
    second = words[1] if len(words) > 1 else ""
    if program in _DESTRUCTIVE or program in SHELLS or program in WRAPPERS:
        length = len(words)
    elif _INTERPRETER.fullmatch(program):
        length = 3 if second == "-m" else len(words) if second.startswith("-") else 2
    elif program in READERS or program in NO_FILES:
        length = 1
    elif _SUBCOMMAND.fullmatch(second):
        length = 3 if second in ("run", "exec", "compose") else 2
    else:
        length = len(words) if program in _HAS_SUBCOMMANDS else 1
    return shlex.join([*_risky_assignments(command), *words[:length]])
