"""Which files are special. Paths are absolute, with links resolved."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from handrail.system.paths import resolve_in

_SECRET_FILE = re.compile(
    r"\.env(?:[._-].*)?|.*\.(?:env|pem|key|p12|pfx|jks|keystore|ppk|tfvars)|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-]\w+)?"
    r"|[._]netrc|\.(?:envrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)"
    r"|\.?credentials|\.?(?:credentials|secrets)\.(?:json|toml|ya?ml)",
    re.DOTALL,
)
_SAMPLE = re.compile(r"(?:^|[._-])(?:example|sample|template|dist)(?:\.env)?$")
SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube"})
_PROTECTED = (".git", ".handrail", ".vscode")
# Git, editors and other agents run what these name, without showing it first. Auto mode protects them all.
STARTS_PROGRAMS = (
    *_PROTECTED,
    *(".gitmodules", ".githooks", ".husky", ".idea", ".zed", ".devcontainer"),
    *(".mcp.json", ".claude", ".codex", ".cursor", ".gemini"),
)
# Packages bring certificates and test keys that are no secret of the user's.
INSTALLED_PACKAGES = frozenset({"node_modules", "site-packages", ".venv"})


class PathPolicy:
    def __init__(self, root: Path, home: Path, outputs: Path) -> None:
        """`outputs` is the one folder in Handrail's home that the model may read."""
        self.root = root
        self.outputs = outputs
        self._home = home.resolve()

    def in_home(self, path: Path) -> bool:
        """Whether the path is in Handrail's home. A workspace that lies below the home is no part of it."""
        in_own_root = self._home in self.root.parents and path.is_relative_to(self.root)
        return Path(str(path).lower()).is_relative_to(str(self._home).lower()) and not in_own_root

    def holds_secrets(self, path: Path) -> bool:
        if self.in_home(path) or SECRET_FOLDERS.intersection(self._parts(path)):
            return True
        return (is_secret_file_name(path.name) or path == self._linked(".env")) and not os.path.isdir(path)

    def secrets_below(self, folder: Path) -> Callable[[str], bool]:
        """Returns a test for secret files below a folder, quick enough for thousands of paths."""
        start, linked = folder.as_posix(), self._linked(".env").as_posix()
        home = f"{self._home.as_posix()}/" if folder in self._home.parents else "\0"

        @cache
        def is_secret_folder(path: str) -> bool:
            return f"{path}/".startswith(home) or not SECRET_FOLDERS.isdisjoint(
                path.removeprefix(start).lower().split("/")
            )

        def is_secret(path: str) -> bool:
            parent, _, name = path.rpartition("/")
            return is_secret_folder(parent) or path == linked or is_secret_file_name(name)

        return is_secret

    def protected_folder(self, path: Path, *, all_programs: bool) -> str | None:
        """Returns the folder around the path, if any, whose files can make git, Handrail or the editor run programs."""
        parts = self._parts(path)
        names = STARTS_PROGRAMS if all_programs else _PROTECTED
        return next((name for name in names if name in parts or path.is_relative_to(self._linked(name))), None)

    def _linked(self, name: str) -> Path:
        return resolve_in(self.root, name)

    def _parts(self, path: Path) -> list[str]:
        return [
            _as_opened(part) for part in (path.relative_to(self.root) if path.is_relative_to(self.root) else path).parts
        ]


def _as_opened(name: str) -> str:
    """Returns a name as macOS and Windows compare it: without case, final dots and stream names."""
    return name.lower().partition("::")[0].rstrip(". ")


def is_secret_file_name(name: str) -> bool:
    name = _as_opened(name)
    return bool(_SECRET_FILE.fullmatch(name)) and not _SAMPLE.search(name)
