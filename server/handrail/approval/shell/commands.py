"""Holds a command line against the rules."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from handrail.approval.access import Access, Concern
from handrail.approval.grants import Grant
from handrail.approval.shell import operands
from handrail.approval.shell.deny import denial
from handrail.approval.shell.parse import parse
from handrail.approval.shell.rules import is_allowed, rule_words, suggested_rule
from handrail.approval.shell.script import Script
from handrail.approval.shell.words import Word
from handrail.settings.approval import ApprovalSettings

_Check = Callable[[Path], Iterator[Concern]]
_QUOTED_CHARACTERS = 80


class CommandLine:
    def __init__(self, text: str, folder: Path, settings: ApprovalSettings, access: Access) -> None:
        self._script = parse(text, folder)
        self._settings = settings
        self._access = access
        self.denial = denial(self._script, settings.deny)

    def concerns(self) -> Iterator[Concern]:
        script = self._script
        if self.denial:
            yield Concern(f"It hides what it runs, so the deny rule `{self.denial.rule}` may apply.")
        exactly = Grant("exact command", script.source)
        trusted = self._access.tool_approved or exactly in self._access.grants
        unclear = script.unclear
        touched: list[Concern] = []
        for word, folders, check in self._files_of(script):
            try:
                touched += self._touching(word, folders, check)
            except operands.TooManyFilesError:
                unclear = unclear or word.text
            if not word.known:
                unclear = unclear or word.text
        if unclear and not trusted:
            yield Concern(f"What `{_short(unclear)}` does cannot be told from the text.", exactly)
        elif not (trusted or self._settings.approve_commands):
            yield from self._unallowed(script) if script.commands else [Concern("It runs a command.", exactly)]
        yield from touched

    def _unallowed(self, script: Script) -> Iterator[Concern]:
        granted = [grant.value for grant in self._access.grants if grant.kind == "command"]
        rules = [rule_words(rule) for rule in (*self._settings.allow, *granted)]
        # On the way to another command, `cd` is only a path.
        for command in [each for each in script.commands if each.texts[0] != "cd"] or script.commands:
            if not is_allowed(command, rules):
                rule = suggested_rule(command)
                rules.append(rule_words(rule))
                yield Concern(f"No rule allows `{_short(' '.join(command.texts))}`.", Grant("command", rule))

    def _files_of(self, script: Script) -> Iterator[tuple[Word, frozenset[str], _Check]]:
        def changing(path: Path) -> Iterator[Concern]:
            return self._access.writing(path, allowed=True)

        wrapped = {id(word) for command in script.commands if command.outer for word in command.words}
        for command in script.commands:
            check = self._access.reading if operands.only_reads(command) else changing
            for word in operands.file_words(command):
                if command.outer or id(word) not in wrapped:  # else the wrapped command answers for it
                    yield word, command.folders, check
            for folder in command.folders:
                for path in operands.searched_files(command, folder):
                    yield Word(str(path)), frozenset({folder}), self._access.secrecy
        for redirection in script.redirections:
            yield (
                redirection.target,
                redirection.folders,
                self._access.writing if redirection.writes else self._access.reading,
            )

    def _touching(self, word: Word, folders: frozenset[str], check: _Check) -> list[Concern]:
        def checked(texts: Sequence[str], folder: str) -> list[Concern]:
            paths = (operands.resolved(text, folder) for text in texts)
            return [concern for path in paths if path for concern in check(path)]

        found: list[Concern] = []
        for folder in sorted(folders) if word.known else ():
            found += checked(sorted(operands.spellings(word)), folder) or checked(
                operands.matches(word, folder), folder
            )
        return found


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}..."
