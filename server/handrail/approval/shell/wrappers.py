"""Programs that run other programs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from handrail.approval.shell.script import Command
from handrail.approval.shell.words import Word, names

SHELLS = names("ash bash cmd csh dash fish ksh powershell pwsh sh su tcsh zsh")
# Each with the number of arguments that come before the command.
WRAPPERS = dict.fromkeys(
    names(
        "builtin busybox caffeinate command coproc doas env exec ionice ltrace nice nohup parallel setsid stdbuf "
        "strace sudo time unbuffer watch xargs"
    ),
    0,
) | dict.fromkeys(("chroot", "chrt", "flock", "taskset", "timeout"), 1)
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_INPUT = Word("xargs or find -exec", known=False)
_ASSIGNMENT = re.compile(r"\w+=")


def wrapped_commands(command: Command) -> Iterator[Command]:
    """Whether an option takes a value is not known, so there may be several readings."""
    words, program = command.words, command.words[0].program
    if program == "find":
        for index, word in enumerate(words[:-1], 1):
            if word.text in _FIND_ACTIONS:
                end = next((n for n in range(index + 1, len(words)) if words[n].text in (";", "+")), len(words))
                yield _with_input(replace(command, words=words[index:end], assignments=(), outer=command, offset=index))
    elif program in WRAPPERS and command.texts[:2] not in (["command", "-v"], ["command", "-V"]):
        starts = list(possible_starts(words, WRAPPERS[program]))
        for start in starts:
            assignments = tuple(word for word in words[1:start] if _ASSIGNMENT.match(word.text))
            inner = Command(words[start:], command.folders, assignments, command, starts[0])
            yield _with_input(inner) if program in ("xargs", "parallel") else inner


def possible_starts(words: Sequence[Word], skipped: int = 0) -> Iterator[int]:
    """Yields each place where the wrapped command may start: past options, their values, and `skipped` more."""
    certain = possible = 0
    for index, word in enumerate(words[1:], 1):
        if word.text.startswith("-") or _ASSIGNMENT.match(word.text):
            continue
        if possible >= skipped and not re.fullmatch(r"[\d.]+[smhd]?|\{\}", word.text):
            yield index
        before = words[index - 1].text
        certain += not before.startswith("-") or before == "--" or "=" in before
        possible += 1
        if certain > skipped:
            return


def _with_input(command: Command) -> Command:
    """Returns the command with an unknown last argument, for those that it gets from its input."""
    return replace(command, words=(*command.words, _INPUT))


def inline_script(command: Command) -> tuple[int, Word] | None:
    """Returns the index and the text of shell code among the arguments, as after `bash -c` or `eval`."""
    words, program = command.words, command.words[0].program
    if program == "eval" and len(words) > 1:
        return 1, Word(" ".join(command.texts[1:]), all(word.known and not word.pattern for word in words))
    if program in SHELLS:
        flag = next((n for n, word in enumerate(words) if re.fullmatch(r"-[a-z]*c[a-z]*", word.text)), len(words))
        for index in range(flag + 1, len(words)):
            if not words[index].text.startswith(("-", "+")) and words[index - 1].text[1:].lower() != "o":
                return index, words[index]
    return None


def hides_code(command: Command) -> bool:
    """Whether it runs shell code from its input, from a variable, or in a form that is not followed here."""
    program, arguments = command.words[0].program, command.words[1:]
    if program in SHELLS or program in (".", "source"):
        file = arguments[0] if arguments else None
        runs_a_file = file and file.known and not file.text.startswith(("-", "+", "/dev/", "/c"))
        return not (runs_a_file or inline_script(command))
    if program == "env":
        return any(re.match(r"-[a-z]*[SC]|--(?:s|ch)", word.text) for word in arguments)
    return program in ("alias", "trap", "watch", "parallel", "flock", "hash")
