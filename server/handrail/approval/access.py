"""What one tool may do to a path unasked. Every tool and every allowed command gets its answer here."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from handrail.approval.grants import Grant, Kind
from handrail.approval.paths import PathPolicy
from handrail.settings.approval import ApprovalSettings
from handrail.system.paths import name_in, resolve_in


@dataclass(frozen=True)
class Concern:
    """A reason to ask, and the grant that would settle it, if any can."""

    reason: str
    grant: Grant | None = None


def folder_grants(settings: ApprovalSettings, root: Path) -> list[Grant]:
    """Returns the setting `allow_write` as grants."""
    return [Grant("write", str(resolve_in(root, folder))) for folder in settings.allow_write]


class Access:
    def __init__(
        self, settings: ApprovalSettings, paths: PathPolicy, grants: Callable[[], Sequence[Grant]], tool: str
    ) -> None:
        self._settings = settings
        self._paths = paths
        self._load_grants = grants
        self._tool = tool

    def reading(self, path: Path, *, exists: bool = False) -> Iterator[Concern]:
        """Yields the reasons to ask before a read. `exists` vouches for a file that may be only in git's history."""
        if path.is_relative_to(self._paths.outputs):
            return
        yield from self.secrecy(path, exists=exists)
        if not path.is_relative_to(self._paths.root):
            if not (self._paths.in_home(path) or self._covers(path, "read", "write")):
                yield Concern(f"{path} is outside the workspace.", Grant("read", self._folder_to_grant(path)))
        elif not (self._settings.approve_reads or self.tool_approved or self._covers(path, "read")):
            yield Concern("Reading needs approval.", Grant("read", str(self._paths.root)))

    def writing(self, path: Path, *, allowed: bool = False) -> Iterator[Concern]:
        """Yields the reasons to ask before a write. `allowed` says that ordinary workspace files may be changed."""
        if self._paths.in_home(path):
            yield Concern(f"It may change {path}, which is in Handrail's own folder.")
        elif folder := self._paths.protected_folder(path, all_programs=self._settings.approve == "auto"):
            yield Concern(f"It may change {self._name(path)}, and files in {folder} can start programs.")
        elif not path.is_relative_to(self._paths.root):
            if not self._covers(path, "write"):
                grant = Grant("write", self._folder_to_grant(path))
                yield Concern(f"It may change {path}, which is outside the workspace.", grant)
        elif not (allowed or self._settings.approve != "none" or self.tool_approved or self._covers(path, "write")):
            yield Concern(f"It writes {self._name(path)}.", Grant("write", str(self._paths.root)))
        yield from self.secrecy(path)

    def secrecy(self, path: Path, *, exists: bool = False) -> Iterator[Concern]:
        grant = Grant("secret", str(path))
        # A word in a command, or a file yet to be made, only has the name of a secret.
        is_real = exists or self._paths.in_home(path) or os.path.lexists(path)
        if is_real and self._paths.holds_secrets(path) and grant not in self.grants:
            yield Concern(f"{self._name(path)} may hold secrets.", grant)

    @cached_property
    def grants(self) -> Sequence[Grant]:
        return [*self._load_grants(), *folder_grants(self._settings, self._paths.root)]

    @property
    def tool_approved(self) -> bool:
        return self._tool in self._settings.auto_approve_tools or Grant("tool", self._tool) in self.grants

    def _covers(self, path: Path, *kinds: Kind) -> bool:
        return any(grant.kind in kinds and path.is_relative_to(grant.value) for grant in self.grants)

    def _folder_to_grant(self, path: Path) -> str:
        """Returns a file's folder, or only the file if that folder holds the user's home or the workspace."""
        too_wide = any(place.is_relative_to(path.parent) for place in (self._paths.root, Path.home()))
        return str(path if too_wide or os.path.isdir(path) else path.parent)

    def _name(self, path: Path) -> str:
        return name_in(self._paths.root, path)
