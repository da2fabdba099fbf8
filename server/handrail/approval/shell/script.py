"""What a command line would do, as far as its text shows."""

from dataclasses import dataclass, field

from handrail.approval.shell.words import Word


@dataclass(frozen=True)
class Command:
    """One program with its arguments, run in one of `folders`. `outer` runs it, and names it from word `offset`."""

    words: tuple[Word, ...]
    folders: frozenset[str]
    assignments: tuple[Word, ...] = ()
    outer: "Command | None" = None
    offset: int = 0

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]


@dataclass(frozen=True)
class Redirection:
    target: Word
    writes: bool
    folders: frozenset[str]


@dataclass
class Script:
    """A parsed command line. `unclear` is the first part not understood; if `opaque`, commands may be missing."""

    source: str
    commands: list[Command] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    unclear: str | None = None
    opaque: bool = False

    def mark_unclear(self, part: str, *, opaque: bool = False) -> None:
        self.unclear = self.unclear or part.strip() or self.source
        self.opaque |= opaque
