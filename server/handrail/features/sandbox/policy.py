"""What a sandbox shows of the file system, in a form that Linux and macOS can both enforce."""

import os
import socket
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from handrail.system.files import digest, make_private_folder
from handrail.system.shell import ShellProcess


class Rule(NamedTuple):
    """How a path and all below it can be used. With a `source`, that stands in its place.

    A rule's path can be neither removed nor renamed. What no rule covers can be read, but not written.
    """

    path: Path
    access: Literal["hide", "read", "write"]
    source: Path | None = None


def in_order(rules: Iterable[Rule]) -> list[Rule]:
    """Sorts rules so that each overrides those before it: a deeper one wins, and for one path the last given."""
    return sorted({rule.path: rule for rule in rules}.values(), key=lambda rule: len(rule.path.parts))


def is_shown(path: Path, rules: Sequence[Rule]) -> bool:
    """Whether the host's own file at this path can be seen, under rules that are `in_order`."""
    rule = next((rule for rule in reversed(rules) if path.is_relative_to(rule.path)), None)
    return rule is None or (rule.access != "hide" and rule.source is None)


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


class StandIns:
    """Files that the sandbox shows in place of real ones. Each is named after its content, so it never changes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def holding(self, data: bytes, *, executable: bool = False) -> Path:
        path = self.folder / f"{digest(data)[:24]}{'x' if executable else ''}"
        if not path.exists():
            make_private_folder(self.folder)
            path.write_bytes(data)
            path.chmod(0o700 if executable else 0o600)
        return path


class Status(NamedTuple):
    """`servers` maps each port that a sandboxed process listens on to the loopback address that reaches it."""

    # False once it has ended, or the host has replaced a file that a rule covered.
    is_intact: bool
    has_processes: bool
    servers: Mapping[int, str]


class Box(Protocol):
    """A running sandbox with fixed rules."""

    def spawn(self, words: Sequence[str], env: Mapping[str, str]) -> ShellProcess: ...

    def status(self) -> Status: ...

    def new_socket(self, address: str) -> socket.socket:
        """Returns a TCP socket for this loopback address, in the network that the sandbox's commands see."""

    def close(self) -> None: ...
