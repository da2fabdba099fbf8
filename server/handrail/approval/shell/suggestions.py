"""Chooses the grant to offer for a command: as wide as is safe, and never covering a more harmful use than this one."""

import re
import shlex
from collections.abc import Sequence

from handrail.approval.grants import Grant
from handrail.approval.shell.rules import ANY_OPERANDS, options_among, risky_assignments
from handrail.approval.shell.script import Command

_INTERPRETER = r"(?:python|pypy|node|ruby|perl|php|lua)[\d.]*"
# These run the command that follows them.
_RUNNER = re.compile(rf"(?:{_INTERPRETER} -m|npx|bunx|(?:uv|poetry|pdm|pipenv) run|(?:bundle|pnpm|yarn) exec)(?= [^-])")
# No argument makes these worse: they only print, or already run whatever the project's own code says.
_ANY_ARGUMENTS = re.compile(
    r"(?:echo|printf|true|false|sleep|pytest|unittest|jest|vitest|mocha|rspec|phpunit"
    r"|(?:npm|pnpm|yarn|bun) (?:test|run [\w:][\w:.-]*)|(?:cargo|go|dotnet) (?:test|build|check|vet)"
    rf"|{_INTERPRETER} (?:[\w./][\w./-]*|-c \S+))(?= |\Z)"
)
# These do the same to any operand, but have options that do more.
_ANY_OPERANDS = re.compile(
    r"(?:mkdir|touch|mypy|pyright|tsc|eslint|pylint|flake8|black|prettier|gofmt|(?:ruff|biome) (?:check|format|lint)"
    r"|cargo (?:clippy|fmt)|git (?:add|commit|merge|switch))(?= |\Z)"
)


def suggested_grant(command: Command) -> Grant:
    """Returns a prefix where any arguments are as harmless, else these options with any operands, else these words."""
    words, assignments = command.texts, risky_assignments(command)
    start = _matched_words(_RUNNER, words)
    inner = [word.program if index == 0 else word.text for index, word in enumerate(command.words[start:])]
    if length := _matched_words(_ANY_ARGUMENTS, inner):
        return Grant("command", shlex.join([*assignments, *words[: start + length]]))
    if (length := _matched_words(_ANY_OPERANDS, inner)) and not options_among(words[:start]):
        form = shlex.join([*assignments, *words[: start + length], *options_among(words)])
        return Grant("command only", f"{form} {ANY_OPERANDS}")
    return Grant("command only", shlex.join([*assignments, *words]))


def _matched_words(pattern: re.Pattern[str], words: Sequence[str]) -> int:
    """Returns how many of the first words the pattern matches."""
    match = pattern.match(" ".join(re.sub(r"\s", "_", word) or "_" for word in words))
    return match[0].count(" ") + 1 if match else 0
