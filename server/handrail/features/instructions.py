"""`AGENTS.md`: the user's and the root's for the system prompt, and a subfolder's once a call enters it."""

import os
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from handrail.core.ports import Handler, Invocation, Outcome, Slot, Stage
from handrail.events import InstructionsLoaded
from handrail.features.base import Feature
from handrail.features.documents import Documents
from handrail.settings.features import InstructionSettings

_NAMES = ("AGENTS.md", "agents.md", "Agents.md", "CLAUDE.md", "claude.md", "Claude.md")
_MOST_CHARS = 32_000
_CHARS_PER_WINDOW_TOKEN = 0.15 * 4


class Instructions(Feature[InstructionSettings]):
    _text = ""

    def instructions(self) -> str:
        return self._text

    def stages(self) -> Mapping[Slot, Stage]:
        return {"approved": self._load_subfolders}

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self._text = self._for_system_prompt()
        yield

    @property
    def room(self) -> int:
        """Characters for the files in the system prompt, and as many again for all those of subfolders."""
        by_window = min(_MOST_CHARS, int(self.session.window() * _CHARS_PER_WINDOW_TOKEN))
        return self.settings().max_instructions_length or by_window

    def _for_system_prompt(self) -> str:
        own = self._file_in(self.session.home.path, users_own=True) or self._file_in(Path.home(), users_own=True)
        files = own | self._file_in(self.session.root)
        room, fitted = self.room, {}
        for done, label in enumerate(sorted(files, key=lambda label: len(files[label]))):
            share = room // (len(files) - done)  # what a short file leaves goes to the long one
            fitted[label] = self._fitted(label, files[label], share)
            room -= min(share, len(files[label]))
        return "\n\n".join(f"Instructions from {label}:\n{fitted[label]}" for label in files)

    async def _load_subfolders(self, invocation: Invocation, inner: Handler) -> Outcome:
        """Tells the model the instructions of each subfolder that the call is the first to enter."""
        log = self.session.log
        for path in (*invocation.plan.reads, *invocation.plan.writes):
            for folder in _folders_down_to(path, self.session.root):
                for label, text in self._file_in(folder).items():
                    entries = log.state.transcript.entries
                    loaded = {e.topic: len(e.message.text) for e in entries if e.pin == "instructions"}
                    if label not in loaded:
                        room = max(0, self.room - sum(loaded.values()))
                        log.emit(InstructionsLoaded(path=label, text=self._fitted(label, text, room)))
        return await inner(invocation)

    def _file_in(self, folder: Path, *, users_own: bool = False) -> dict[str, str]:
        """Returns the label and the text of the folder's instructions, if it has any."""
        documents = Documents(self.session)
        for name in _NAMES:
            if text := documents.read(folder / name, users_own=users_own):
                return {documents.label(folder / name): text}
        return {}

    def _fitted(self, label: str, text: str, room: int) -> str:
        if len(text) <= room:
            return text
        self.session.warn(
            "instructions_cut",
            f"Only {room:,} of the {len(text):,} characters of {label} fit. "
            "Shorten it, or raise max_instructions_length.",
        )
        return f"{text[:room]}\n[Cut to save context. Read {label} for the rest.]"


def _folders_down_to(path: Path, root: Path) -> Iterator[Path]:
    """Yields the workspace's subfolders on the way to a path, outermost first."""
    if path.is_relative_to(root):
        folder = root
        for part in path.parts[len(root.parts) :]:
            folder /= part
            if not os.path.isdir(folder):
                break
            yield folder
