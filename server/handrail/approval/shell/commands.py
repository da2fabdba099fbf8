"""Holds a command line against the rules."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from handrail.approval.access import Access, Concern
from handrail.approval.grants import Grant
from handrail.approval.paths import PathPolicy
from handrail.approval.shell import operands
from handrail.approval.shell.deny import denial
from handrail.approval.shell.options import Arguments
from handrail.approval.shell.parse import parse
from handrail.approval.shell.reach import reached_files
from handrail.approval.shell.readers import looks_at_files, only_prints, read_only_arguments
from handrail.approval.shell.rules import is_allowed
from handrail.approval.shell.script import Command, Script
from handrail.approval.shell.suggestions import suggested_grant
from handrail.approval.shell.words import Word
from handrail.settings.approval import ApprovalSettings

_Check = Callable[[Path], Iterator[Concern]]
_QUOTED_CHARACTERS = 80


class CommandLine:
    def __init__(self, text: str, paths: PathPolicy, settings: ApprovalSettings, access: Access) -> None:
        self._script = parse(text, paths.root)
        self._paths = paths
        self._settings = settings
        self._access = access
        self.denial = denial(self._script, settings.deny)

    @property
    def only_reads(self) -> bool:
        script = self._script
        writes = any(each.writes and operands.resolved(each.target.text, "/") for each in script.redirections)
        return (
            bool(script.commands) and not (script.unclear or writes) and all(map(self._needs_no_rule, script.commands))
        )

    def doubts(self) -> Iterator[Concern]:
        """Yields a reason to ask if a deny rule may apply. Not even the sandbox settles that."""
        if self.denial:
            yield Concern(f"It hides what it runs, so the deny rule `{self.denial.rule}` may apply.")

    def concerns(self) -> Iterator[Concern]:
        script = self._script
        yield from self.doubts()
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
        for command in script.commands:
            if (reached := self._reaching(command)) is None:
                unclear = unclear or " ".join(command.texts)
            touched += reached or ()
        if unclear and not trusted:
            yield Concern(f"What `{_short(unclear)}` does cannot be told from the text.", exactly)
        elif not (trusted or self._settings.approve_commands):
            yield from self._unallowed(script) if script.commands else [Concern("It runs a command.", exactly)]
        yield from touched

    @cached_property
    def _readers(self) -> dict[int, dict[str, Arguments]]:
        """The arguments of each command that only reads, by its `id`, for each folder in which it may run."""
        readers = {}
        for command in self._script.commands:
            with suppress(operands.TooManyFilesError):
                found = {folder: read_only_arguments(command, folder, self._paths.root) for folder in command.folders}
                if None not in found.values():
                    readers[id(command)] = {folder: each for folder, each in found.items() if each}
        return readers

    def _needs_no_rule(self, command: Command) -> bool:
        if not only_prints(command):
            return id(command) in self._readers
        others = (each for each in self._script.commands if each.texts[0] != "cd")
        return any(looks_at_files(each, found) for each in others for found in self._readers.get(id(each), {}).values())

    def _unallowed(self, script: Script) -> Iterator[Concern]:
        grants = [*(Grant("command", rule) for rule in self._settings.allow), *self._access.grants]
        # On the way to another command, `cd` is only a path.
        for command in [each for each in script.commands if each.texts[0] != "cd"] or script.commands:
            if not (is_allowed(command, grants) or self._needs_no_rule(command)):
                grants.append(suggested_grant(command))
                yield Concern(f"No rule allows `{_short(' '.join(command.texts))}`.", grants[-1])

    def _reaching(self, command: Command) -> list[Concern] | None:
        """Returns the concerns about files that a command reads without naming them, or None if they are unknown."""
        concerns: list[Concern] = []
        for folder in sorted(command.folders):
            arguments = self._readers.get(id(command), {}).get(folder)
            if arguments and looks_at_files(command, arguments):
                concerns += self._access.reading(Path(os.path.realpath(folder)))
            root = self._paths.root
            if (reached := reached_files(command, arguments, folder, root, self._paths.secrets_below(root))) is None:
                return None
            found = (concern for path in sorted(reached) for concern in self._access.reading(path, exists=True))
            # A grant would open the secret to every tool, although the user was only shown a search.
            concerns += (Concern(each.reason) if each.grant and each.grant.kind == "secret" else each for each in found)
        return concerns

    def _files_of(self, script: Script) -> Iterator[tuple[Word, frozenset[str], _Check]]:
        def changing(path: Path) -> Iterator[Concern]:
            return self._access.writing(path, allowed=True)

        wrapped = {id(word) for command in script.commands if command.outer for word in command.words}
        for command in script.commands:
            check = self._access.reading if operands.only_reads(command) or id(command) in self._readers else changing
            for word in operands.file_words(command):
                if command.outer or id(word) not in wrapped:  # else the wrapped command answers for it
                    yield word, command.folders, check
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
