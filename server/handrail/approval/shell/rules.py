"""How a rule is written, and which commands an allow rule or a grant covers."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile

from handrail.approval.grants import Grant
from handrail.approval.shell.script import Command
from handrail.events import Cause

# Others, such as PATH or LD_PRELOAD, can make an allowed program run anything.
_HARMLESS_ASSIGNMENT = re.compile(
    r"(?:CI|DEBUG|FORCE_COLOR|NO_COLOR|LANG|LC_[A-Z]+|TZ|NODE_ENV|RUST_BACKTRACE|RUST_LOG|PYTHONUNBUFFERED"
    r"|PYTHONDONTWRITEBYTECODE)=[\w.-]*"
)
# As other agents write a rule for their shell tool: `Bash(git push:*)`.
_SHELL_TOOL = re.compile(r"(?:bash|shell|shelltool|run_shell_command)\((.*)\)", re.IGNORECASE | re.DOTALL)
_NO_COMMAND = re.compile(r"\w+\(.*\)|[A-Z][a-z]+(?:[A-Z][a-z]+)*|mcp__.*|(?:read|write|edit)_file|\^.*|/.*/[a-z]?")
# Ends a `command only` grant that takes any further operands.
ANY_OPERANDS = "…"


def rule_text(rule: str) -> str:
    """Returns a rule without another agent's wrapping, and without a final `*`, which only says "prefix"."""
    rule = rule.strip()
    if wrapped := _SHELL_TOOL.fullmatch(rule):
        rule = wrapped[1].strip()
    return re.sub(r"[ :]\*\Z", "", rule)


def rule_words(rule: str) -> list[str]:
    return _split(rule_text(rule))


def _split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()


def useless_rules(allow: Sequence[str], deny: Sequence[str]) -> Iterator[Cause]:
    """Yields a warning for each rule that cannot match any command."""
    for kind, rules in (("allow", allow), ("deny", deny)):
        for rule in rules:
            text = rule_text(rule)
            if _NO_COMMAND.fullmatch(text) or (kind == "allow" and "*" in text):
                wildcards = ", with `*` for any text" if kind == "deny" else ""
                message = (
                    f"The {kind} rule `{rule}` may match nothing: a rule is about shell commands. "
                    f"Write the words with which the command starts{wildcards}."
                )
                yield Cause(kind="useless_rule", text=message, data={"rule": rule})


def is_allowed(command: Command, grants: Sequence[Grant]) -> bool:
    """Whether a rule covers the command, or covers its wrapper and names it, as `timeout 60 make` does."""
    rules = [rule_words(grant.value) for grant in grants if grant.kind == "command"]
    forms = [grant.value for grant in grants if grant.kind == "command only"]
    offset = 0
    while not (_covered(command, rules, longer_than=offset) or any(_fits(command, form) for form in forms)):
        if command.outer is None:
            return False
        command, offset = command.outer, command.offset
    return True


def _fits(command: Command, form: str) -> bool:
    """Whether the command is the form's words. After a final `…` it may have any operands, but no other options."""
    words = [*risky_assignments(command), *command.texts]
    if not form.endswith(f" {ANY_OPERANDS}"):
        return shlex.join(words) == form
    shown = _split(form)[:-1]
    start = list(takewhile(lambda word: not word.startswith("-"), shown))
    return words[: len(start)] == start and set(options_among(words)) <= set(shown)


def options_among(words: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(word.partition("=")[0] for word in words if word.startswith("-")))


def _covered(command: Command, rules: Sequence[Sequence[str]], longer_than: int) -> bool:
    for start in ([word.text for word in command.assignments], risky_assignments(command)):
        words = [*start, *command.texts]
        if any(len(rule) > len(start) + longer_than and words[: len(rule)] == list(rule) for rule in rules):
            return True
    return False


def risky_assignments(command: Command) -> list[str]:
    return [word.text for word in command.assignments if not _HARMLESS_ASSIGNMENT.fullmatch(word.text)]
