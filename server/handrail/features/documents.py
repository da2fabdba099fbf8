"""Reads instructions, skills and prompt files. A workspace's may come from anyone, so their links are checked."""

import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from handrail.core import limits
from handrail.features.base import SessionContext
from handrail.system.paths import name_in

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
    def __init__(self, session: SessionContext) -> None:
        self._session = session
        self._warn = partial(session.warn, "ignored_file")

    def read(self, path: Path, *, users_own: bool = False) -> str:
        """Returns the text, or "" if the file is missing or may not be used. The user's own may link to anywhere."""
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
        return self._session.secrets.redact(text.strip())

    def find(self, home_patterns: list[str], workspace_patterns: list[str]) -> list[Document]:
        """Returns the matching files, the user's own first, so that a workspace cannot take over their names."""
        found = []
        for base, patterns, users_own in (
            (self._session.home.path, home_patterns, True),
            (self._session.root, workspace_patterns, False),
        ):
            for pattern in patterns:
                if os.path.isdir(base / pattern.partition("/*")[0]):  # much quicker than a glob that finds nothing
                    texts = {path: self.read(path, users_own=users_own) for path in sorted(base.glob(pattern))}
                    found += [_parsed(path, text) for path, text in texts.items() if text]
        return found

    def label(self, path: Path) -> str:
        return name_in(self._session.root, path)

    def _may_link_to(self, target: Path) -> bool:
        """Whether it is Markdown in the workspace and not hidden. Any other file could hold secrets."""
        root = self._session.root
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
