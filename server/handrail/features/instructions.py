"""`AGENTS.md`: the user's and the root's for the system prompt, and a subfolder's once work enters it."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from handrail.core.transcript import Transcript
from handrail.events import InstructionsLoaded
from handrail.features.documents import Documents
from handrail.settings import Config

_NAMES = ("AGENTS.md", "agents.md", "Agents.md", "CLAUDE.md", "claude.md", "Claude.md")
_MOST_CHARS = 32_000
_CHARS_PER_WINDOW_TOKEN = 0.15 * 4


class Instructions:
    def __init__(
        self, config: Config, documents: Documents, window: Callable[[], int], warn: Callable[[str], None]
    ) -> None:
        self._config = config
        self._documents = documents
        self._window = window
        self._warn = warn

    @property
    def room(self) -> int:
        """Characters for the files in the system prompt, and as many again for all those of subfolders."""
        by_window = min(_MOST_CHARS, int(self._window() * _CHARS_PER_WINDOW_TOKEN))
        return self._config.settings.max_instructions_length or by_window

    def for_system_prompt(self) -> list[str]:
        own = [*self._of(self._config.home, users_own=True)] or self._of(Path.home(), users_own=True)
        files = dict([*own, *self._of(self._config.root)])
        room, fitted = self.room, {}
        for done, label in enumerate(sorted(files, key=lambda label: len(files[label]))):
            share = room // (len(files) - done)  # what a short file leaves goes to the long one
            fitted[label] = self._fitted(label, files[label], share)
            room -= min(share, len(files[label]))
        return [f"Instructions from {label}:\n{fitted[label]}" for label in files]

    def on_entering(self, paths: Iterable[Path], transcript: Transcript) -> Iterator[InstructionsLoaded]:
        """Outermost first. Each must be in the transcript before the next is taken."""
        root = self._config.root
        for path in paths:
            if not path.is_relative_to(root):
                continue
            folder = root
            for part in path.parts[len(root.parts) :]:
                folder /= part
                if not os.path.isdir(folder):
                    break
                for label, text in self._of(folder):
                    loaded = {e.instructions: len(e.message.text) for e in transcript.entries if e.instructions}
                    if label not in loaded:
                        room = max(0, self.room - sum(loaded.values()))
                        yield InstructionsLoaded(path=label, text=self._fitted(label, text, room))

    def _of(self, folder: Path, *, users_own: bool = False) -> Iterator[tuple[str, str]]:
        """At most one file."""
        for name in _NAMES:
            if text := self._documents.read(folder / name, users_own=users_own):
                yield self._documents.label(folder / name), text
                return

    def _fitted(self, label: str, text: str, room: int) -> str:
        if len(text) <= room:
            return text
        self._warn(
            f"Only {room:,} of the {len(text):,} characters of {label} fit. "
            "Shorten it, or raise max_instructions_length."
        )
        return f"{text[:room]}\n[Cut to save context. Read {label} for the rest.]"
