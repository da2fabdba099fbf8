"""Reads the Markdown files that shape a session. Those of a workspace are someone else's text."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from handrail.core import limits
from handrail.settings import Config

AGENT_FOLDERS = (".handrail", ".agents", ".github", ".claude")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+):[ \t]+(.+)", re.MULTILINE)
_FRONT_MATTER_CHARS = 10_000


@dataclass(frozen=True)
class Document:
    """A skill or a prompt file."""

    path: Path
    fields: dict[str, str]
    body: str


class Documents:
    def __init__(self, config: Config, warn: Callable[[str], None]) -> None:
        self._config = config
        self._warn = warn

    def read(self, path: Path, *, users_own: bool = False) -> str:
        """Empty if the file is missing or may not be used. The user's own files may link to anywhere."""
        if not os.path.isfile(path):
            return ""
        target = path.resolve()
        if not (users_own or target == path or self._may_link_to(target)):
            self._warn(f"Ignored {path}: a link must lead to a Markdown file in the workspace that is not secret.")
            return ""
        try:
            with target.open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(limits.SETTINGS_FILE_BYTES + 1)
        except OSError as error:
            self._warn(f"Ignored {path}: {error.strerror}.")
            return ""
        if len(text) > limits.SETTINGS_FILE_BYTES:
            self._warn(f"Ignored {path}: it has more than {limits.SETTINGS_FILE_BYTES:,} characters. Shorten it.")
            return ""
        if "\0" in text:
            self._warn(f"Ignored {path}: it is not UTF-8 text. Save it as UTF-8.")
            return ""
        return self._config.redact(text.strip())

    def find(self, home_patterns: list[str], workspace_patterns: list[str]) -> list[Document]:
        """The user's own first, so that a workspace cannot take over one of their names."""
        found = []
        for base, patterns, users_own in (
            (self._config.home, home_patterns, True),
            (self._config.root, workspace_patterns, False),
        ):
            for pattern in patterns:
                if os.path.isdir(base / pattern.partition("/*")[0]):  # much quicker than a glob that finds nothing
                    texts = {path: self.read(path, users_own=users_own) for path in sorted(base.glob(pattern))}
                    found += [_parsed(path, text) for path, text in texts.items() if text]
        return found

    def label(self, path: Path) -> str:
        root = self._config.root
        return path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)

    def _may_link_to(self, target: Path) -> bool:
        """Secrets live in hidden files and folders, and in files that are not Markdown."""
        root = self._config.root
        if not target.is_relative_to(root) or target.suffix.lower() != ".md":
            return False
        return all(part in AGENT_FOLDERS or not part.startswith(".") for part in target.relative_to(root).parts)


def _parsed(path: Path, text: str) -> Document:
    if not (match := _FRONT_MATTER.match(text, 0, _FRONT_MATTER_CHARS)):
        return Document(path, {}, text)
    import yaml

    try:
        loaded = yaml.load(match[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):  # `description: Use when: …` is common, and other agents take it
        loaded = dict(_FIELD.findall(match[1]))
    items = loaded.items() if isinstance(loaded, dict) else ()
    fields = {key.lower(): " ".join(value.split()) for key, value in items if isinstance(value, str)}
    return Document(path, fields, text[match.end() :].strip())
