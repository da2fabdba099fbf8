"""A call with its result, reduced to what tells progress from repetition."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

_MORE_THAN_AN_ACKNOWLEDGEMENT = 100
_SEARCHED_FOR_FILES = 1_000
_WORD = re.compile(r"[\w./-]+")
_FILE_LIKE = re.compile(r"\w/\w|\w\.[A-Za-z]")
_NOISE = re.compile(
    r"""\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,]*(?:Z|[+-]\d\d:?\d\d)?   # date and time
      | \b\d\d?:\d\d:\d\d[\d.,]*                                  # time of day
      | \b\d+(?:\.\d+)?\ ?(?:[nuµm]?s|secs?|seconds?)\b           # duration
      | \b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b                        # Unix time
      | \b0x[0-9a-f]{6,}                                          # address
      | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b           # UUID
      | \b(?:pid|(?:request|req|trace|run|job)[ _-]?id)\W{1,4}[\w-]+
      | \b(?=[0-9a-f]*\d)(?=[0-9a-f]*[a-f])[0-9a-f]{12,}\b        # hexadecimal id
      | /tmp/tmp\w+""",
    re.VERBOSE | re.IGNORECASE,
)

_WAITS = re.compile(r"(?:^|[\s\"';&|(]|\\n)(?:sleep|Start-Sleep(?: -\w+)?|timeout /t) +[\d.]*[1-9]")


def exit_note(exit_code: int) -> str:
    """Returns the line that ends a failed command's output."""
    return f"[exit code {exit_code}]"


@dataclass(frozen=True, eq=False)
class Step:
    """One finished call. `exit_code` is set by a command that ran; `changed` maps paths to content hashes."""

    tool: str
    arguments: str
    output: str
    failed: bool = False
    rejected: bool = False
    exit_code: int | None = None
    timed_out: bool = False
    changed: Mapping[str, str] = field(default_factory=dict)
    round: int = 0

    @cached_property
    def call(self) -> str:
        """The call as one text, the same whatever the order of its arguments."""
        try:
            arguments = json.dumps(json.loads(self.arguments), sort_keys=True, ensure_ascii=False)
        except (ValueError, RecursionError):
            arguments = self.arguments
        return f"{self.tool} {arguments}"

    @cached_property
    def result(self) -> str:
        """The output without time stamps, durations and ids."""
        return _NOISE.sub("#", self.output).strip()

    @cached_property
    def waits(self) -> bool:
        """Whether it is a command that waits on purpose, as polling does."""
        return self.exit_code is not None and not self.timed_out and _WAITS.search(self.arguments) is not None

    @property
    def is_silent(self) -> bool:
        """Whether it is a command that exited without printing anything."""
        return self.exit_code is not None and not self.timed_out and self.result in ("", exit_note(self.exit_code))

    @property
    def says_much(self) -> bool:
        """Whether the result is more than a short acknowledgement."""
        return len(self.result) >= _MORE_THAN_AN_ACKNOWLEDGEMENT

    def writes_anew(self, earlier: Sequence["Step"]) -> bool:
        """Whether it left a file with contents that none of those steps gave it."""
        return any(all(other.changed.get(path) != new for other in earlier) for path, new in self.changed.items())

    @cached_property
    def _files(self) -> frozenset[str]:
        named = f"{self.arguments[:_SEARCHED_FOR_FILES]} {self.result[:_MORE_THAN_AN_ACKNOWLEDGEMENT]}"
        return frozenset(word for word in _WORD.findall(named) if _FILE_LIKE.search(word))

    def reaches_new_file(self, earlier: Sequence["Step"]) -> bool:
        """Whether it succeeded, and names a file that none of those steps did."""
        return not self.failed and bool(self._files.difference(*(other._files for other in earlier)))

    def repeats(self, other: "Step") -> bool:
        return self.call == other.call and self.result == other.result
