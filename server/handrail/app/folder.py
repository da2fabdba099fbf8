"""What the user has allowed in one folder, for all its sessions: lasting grants, and trust in its settings file."""

from collections.abc import Sequence
from pathlib import Path

from handrail.approval.grants import Grant, GrantFile
from handrail.errors import UsageError
from handrail.settings import trust
from handrail.settings.sources import from_toml
from handrail.storage.database import explained
from handrail.system.files import read_settings_file
from handrail.system.home import Home


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._home = Home()
        self._grants = GrantFile(self._home, self._root)
        self.settings_file = trust.workspace_file(self._root)

    def grants(self) -> list[Grant]:
        return self._grants.load()

    def revoke(self, grants: Sequence[Grant]) -> None:
        self._grants.save(grant for grant in self.grants() if grant not in grants)

    def trust(self) -> list[str]:
        """Trusts the settings file as it reads now, and returns the names that it sets."""
        text = read_settings_file(self.settings_file)
        if names := list(from_toml(self.settings_file, text).values):
            with explained(self._home.path):
                trust.grant_trust(self._home, self._root, text)
        return names

    def distrust(self) -> None:
        with explained(self._home.path):
            trust.revoke_trust(self._home, self._root)


def require_existing(session_id: str, folder: Path) -> None:
    if not folder.is_dir():
        message = f"Session {session_id} belongs to {folder}, which no longer exists."
        raise UsageError(message, kind="missing_folder", session=session_id, folder=str(folder))
