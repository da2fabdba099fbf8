"""The layout of `$HANDRAIL_HOME`. Released names never change, as users' data lies under them."""

import os
import time
from pathlib import Path

from handrail.system.files import digest


class Home:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(os.environ.get("HANDRAIL_HOME") or "~/.handrail").expanduser().absolute()
        self.settings_file = self.path / "config.toml"
        self.dotenv_file = self.path / ".env"
        self.mcp_file = self.path / "mcp.json"
        self.sessions_database = self.path / "handrail.db"
        self.checkpoints_database = self.path / "checkpoints.db"

    def lock_file(self, session_id: str) -> Path:
        return self.path / "locks" / session_id

    def grants_file(self, root: Path) -> Path:
        return self.path / "grants" / f"{digest(os.fsencode(root))[:32]}.json"

    def trust_record(self, root: Path) -> Path:
        return self.path / "trusted" / digest(os.fsencode(root))

    def new_aside_folder(self) -> Path:
        """Names a folder for files that were taken out of a workspace. They may be the user's, so it never expires."""
        return self.path / "aside" / f"{time.strftime('%Y-%m-%d')}-{os.urandom(3).hex()}"

    def scratch_folder(self, session_id: str) -> Path:
        """Returns it with links resolved, as the model reads files in it."""
        return self.path.resolve() / "scratch" / digest(os.fsencode(session_id))[:12]
