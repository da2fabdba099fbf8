"""Deny rules. They match widely, since a miss costs more than a false alarm."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from handrail.approval.shell.rules import rule_text, rule_words
from handrail.approval.shell.script import Script
from handrail.approval.shell.words import Word
from handrail.approval.shell.wrappers import possible_starts

_RUNNER = re.compile(
    r"(?:\.|source|(?:ba|da|z)?sh|npx|bunx|uvx|python[\d.]* -m|(?:uv|poetry|pdm|pipenv|pipx|conda) run"
    r"|\w+ (?:exec|dlx)) "
)
# Long options that most programs share, with their letters. `git branch -D` is `--delete --force`.
_SYNONYMS = {
    "--recursive": "rR",
    "--force": "fD",
    "--delete": "dD",
    "--all": "aA",
    "--global": "g",
    "--in-place": "i",
    "--yes": "y",
    "--hard": "",
}


@dataclass(frozen=True)
class Denial:
    """One that is not `certain` means that the command hides what the rule is about."""

    rule: str
    certain: bool


def denial(script: Script, rules: Sequence[str]) -> Denial | None:
    doubt = None
    for rule in rules:
        if not (wanted := rule_words(rule)):
            continue
        if _matches_as_text(script, rule_text(rule)):
            return Denial(rule, certain=True)
        answers = {
            _matches(words, wanted) for command in script.commands for words in _with_inner_commands(command.words)
        }
        if True in answers or ((script.opaque or None in answers) and _mentions(script.source, wanted)):
            return Denial(rule, certain=True)
        if None in answers:
            doubt = doubt or Denial(rule, certain=False)
    return doubt


def _matches_as_text(script: Script, rule: str) -> bool:
    """Whether a rule with a `*`, or one that spans several commands, matches the start of a command or of the line."""
    if not re.search(r"[*|;&]", rule):
        return False
    glob = re.sub(r"[?\[]", r"[\g<0>]", " ".join(rule.split()))
    commands = (words for command in script.commands for words in _with_inner_commands(command.words))
    texts = [" ".join([words[0].program, *(word.text for word in words[1:])]) for words in commands]
    return any(fnmatchcase(f"{text} ", f"{glob} *") for text in (*texts, " ".join(script.source.split())))


def _with_inner_commands(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Yields the command, and what it runs if it is one like `uv run` or `sh FILE`."""
    yield words
    if runner := _RUNNER.match(" ".join([words[0].program, *(word.text for word in words[1:3])])):
        rest = [Word(""), *words[runner[0].count(" ") :]]
        yield from (rest[start:] for start in possible_starts(rest) if rest[start].known)


def _matches(words: Sequence[Word], rule: Sequence[str]) -> bool | None:
    """Whether the rule matches, with its options in any order. None if that depends on an unknown value."""
    if not words[0].known or words[0].pattern:
        plain_name = re.fullmatch(r'"?\$\{?\w+\}?"?(?:/[\w.-]+)+"?', words[0].text)  # as "$VENV/bin/python"
        if not plain_name:
            return None
    if Word(words[0].text.rstrip('"')).program != Word(rule[0]).program:
        return False
    options = _with_synonyms({option for word in words[1:] for option in _options(word.text)})
    if not all(_options(word) <= options for word in rule[1:]):
        return False
    return _starts_with(words[1:], [word for word in rule[1:] if not _options(word)])


def _options(word: str) -> set[str]:
    if re.fullmatch(r"-[A-Za-z]+", word):
        return set(word[1:])
    return {word, word.partition("=")[0]} if word.startswith("-") else set()


def _with_synonyms(options: set[str]) -> set[str]:
    """Adds the other spellings of these options: short, long, and long ones in full where they were cut short."""
    full = {long for long in _SYNONYMS for option in options if len(option) > 3 and long.startswith(option)}
    full |= {long for long, letters in _SYNONYMS.items() if not options.isdisjoint(letters)}
    spelled = options | full | {letter for long in full for letter in _SYNONYMS[long].replace("D", "")}
    return spelled | {"D"} if {"--delete", "--force"} <= full else spelled


def _starts_with(arguments: Sequence[Word], wanted: list[str]) -> bool | None:
    """Whether `wanted` come first among the arguments, options and their values aside."""
    may_be_value = False
    for word in arguments:
        if not wanted:
            break
        if word.text.rstrip("/") == wanted[0].rstrip("/"):
            wanted = wanted[1:]
        elif not (may_be_value or word.text.startswith("-")):
            return False if word.known and not word.pattern else None
        may_be_value = word.text.startswith("-") and "=" not in word.text
    return not wanted


def _mentions(source: str, rule: Sequence[str]) -> bool:
    """Whether the rule's words occur in the text, however they are quoted. It is for text that cannot be parsed."""
    unquoted = re.sub(r"""\\\n|\$?['"]|\\""", "", source).lower()
    words = re.findall(r"[\w.-]+", f"{source.lower()} {unquoted}")
    found = {*words, *(word.lstrip("-").removesuffix(".exe") for word in words)}
    plain = " ".join(word for word in rule[1:] if not _options(word))
    return found.issuperset([Word(rule[0]).program, *re.findall(r"[\w.-]+", plain.lower())]) and all(
        _options(word.lower()) <= {option for each in words for option in _options(each)} for word in rule[1:]
    )
