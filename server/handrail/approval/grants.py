"""What the user allowed with "session" or "always"."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple, cast, get_args

from handrail.core.log import Log
from handrail.errors import HandrailError, UsageError
from handrail.events import GrantsChanged
from handrail.system.files import read_settings_file, write_atomically
from handrail.system.home import Home

Kind = Literal["command", "command only", "exact command", "tool", "read", "write", "secret", "host"]
_VERSION = 1


class Grant(NamedTuple):
    """One permission, for a command's prefix, form or whole text, a tool, a path with all below it, or a host."""

    kind: Kind
    value: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.value}"


class GrantFile:
    """One workspace's lasting grants. It lies in the home, where the workspace's author cannot put any."""

    def __init__(self, home: Home, root: Path) -> None:
        self._root = root
        self.path = home.grants_file(root)

    def load(self) -> list[Grant]:
        if not (text := read_settings_file(self.path)).strip():
            return []
        try:
            stored = json.loads(text)
            if stored["version"] != _VERSION:
                raise UsageError(f"{self.path} is from a newer Handrail. Upgrade Handrail to use its grants.")
            grants = [Grant(**entry) for entry in stored["grants"]]
            if all(grant.kind in get_args(Kind) and isinstance(grant.value, str) for grant in grants):
                return grants
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        raise UsageError(f"{self.path} is damaged, so its grants do not count. Mend or remove it.")

    def save(self, grants: Iterable[Grant]) -> None:
        entries = [grant._asdict() for grant in dict.fromkeys(grants)]
        text = json.dumps({"version": _VERSION, "workspace": str(self._root), "grants": entries}, indent=2)
        try:
            write_atomically(self.path, f"{text}\n".encode(), private=True)
        except OSError as error:
            raise HandrailError(f"Cannot write {self.path}: {error.strerror}. Make it writable.") from None


class SessionGrants:
    """The grants that hold for one session. They are events in its log."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def load(self) -> list[Grant]:
        return [Grant(cast(Kind, entry["kind"]), entry["value"]) for entry in self._log.held.grants]

    def save(self, grants: Iterable[Grant]) -> None:
        if (entries := [grant._asdict() for grant in dict.fromkeys(grants)]) != self._log.held.grants:
            self._log.hold(GrantsChanged(grants=entries))
