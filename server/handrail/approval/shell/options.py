"""Splits a command's arguments into options and operands, as getopt does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Arguments:
    """`options` pairs each option with its value, which is None if it has none."""

    options: list[tuple[str, str | None]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names and value is not None]


def split(words: Sequence[str], known: str) -> Arguments | None:
    """Returns the arguments, or None if one is an option that `known` does not list.

    `known` is written as in "-abc -n= --all --lines=": a final `=` says that the option takes the next word as its
    value, and letters after one dash are options of their own. `-#` allows a number as an option, and `--` keeps that
    separator among the operands.
    """
    takes_value = _listed(known)
    found, rest = Arguments(), list(reversed(words))
    while rest:
        word = rest.pop()
        if word == "--":
            found.operands += [word, *reversed(rest)] if word in takes_value else reversed(rest)
            break
        if word == "-" or not word.startswith("-"):
            found.operands.append(word)
        elif "-#" in takes_value and re.fullmatch(r"-\d+", word):
            found.options.append((word, None))
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            if name not in takes_value or (takes_value[name] and not (equals or rest)):
                return None
            found.options.append((name, value if equals else rest.pop() if takes_value[name] else None))
        else:
            for at, letter in enumerate(word[1:], 2):
                if (name := f"-{letter}") not in takes_value or (takes_value[name] and not (word[at:] or rest)):
                    return None
                found.options.append((name, (word[at:] or rest.pop()) if takes_value[name] else None))
                if takes_value[name]:
                    break
    return found


def _listed(known: str) -> dict[str, bool]:
    takes_value = {}
    for entry in known.split():
        name = entry.removesuffix("=")
        for option in [name] if name.startswith("--") else [f"-{letter}" for letter in name[1:]]:
            takes_value[option] = entry.endswith("=")
    return takes_value
