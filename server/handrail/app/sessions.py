"""Opens, lists, closes and deletes sessions. Every front end starts here."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from handrail.app.folder import require_existing
from handrail.app.host import Host
from handrail.app.session import Session
from handrail.app.settings import GivenSettings
from handrail.core.ports import Store, Wording
from handrail.core.reports import SessionSummary
from handrail.errors import UsageError
from handrail.events import Event
from handrail.settings.config import Config
from handrail.settings.sources import checked
from handrail.storage.sessions import SessionStore
from handrail.system.home import Home
from handrail.system.scratch import Scratch


class Sessions:
    """One front end's way to its sessions. An id may be given by its start.

    `flags` are the front end's settings, and `source` names them in errors. They hold for this process only, and beat
    a resumed session's own settings unless they are `defaults`. A host's `store` takes the place of `handrail.db`.
    """

    def __init__(
        self,
        wording: Wording,
        flags: Mapping[str, Any] | None = None,
        source: str = "the flags",
        *,
        defaults: bool = False,
        store: Store | None = None,
    ) -> None:
        self.wording = wording
        self._given = GivenSettings(checked(source, flags or {}), defaults)
        self._hosts_store = store
        self._home = Home()
        self._open: dict[str, Session] = {}

    # Open sessions

    def create(self, folder: Path, host: Host) -> Session:
        config = self.config(folder)
        return self._start(config, self._log_store.create(config.root), host)

    def resume(self, session_id: str, folder: Path, host: Host) -> Session:
        """Opens a stored session in `folder`, which must be its own. A host's store does not say which that is."""
        if self._hosts_store is None:
            session_id = self.require_folder(session_id, folder)
        return self._start(self.config(folder), session_id, host)

    def require_folder(self, session_id: str, folder: Path) -> str:
        """Returns the session's whole id. Raises UsageError if it belongs to another folder, whose files it knows."""
        session_id = self.resolve(session_id)
        if (own := self.folder_of(session_id)).resolve() != folder.resolve():
            message = f"Session {session_id} belongs to {own}."
            raise UsageError(message, kind="wrong_folder", session=session_id, folder=str(own))
        return session_id

    def opened(self, session_id: str) -> Session | None:
        return self._open.get(session_id)

    def config(self, folder: Path) -> Config:
        """Returns the settings that a new session in the folder would have. Raises UsageError if they are wrong."""
        return Config(folder, [self._given.flags, self._given.client], self._given.keys)

    def configure(self, settings: Mapping[str, Any], keys: Mapping[str, str]) -> None:
        """Replaces the client's settings and keys, for all sessions."""
        self._given.client, self._given.keys = checked(self._given.client.source, settings), keys
        for session in self._open.values():
            session.catch_up()

    async def close(self, session_id: str) -> None:
        if session := self._open.pop(session_id, None):
            await session.aclose()

    async def aclose(self) -> None:
        """Closes all sessions, and the store."""
        try:
            await asyncio.gather(*map(self.close, list(self._open)))
        finally:
            if store := self.__dict__.pop("_store", None):
                store.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    # Stored sessions

    def resolve(self, session_id: str) -> str:
        """Returns the whole id."""
        return self._store.resolve(session_id)

    def latest(self, folder: Path) -> str:
        return self._store.latest(folder.resolve())

    def folder_of(self, session_id: str) -> Path:
        """Returns the session's folder. Raises UsageError if that is gone."""
        folder = self._store.workspace(session_id)
        require_existing(self.resolve(session_id), folder)
        return folder

    def summaries(self, folder: Path | None = None, search: str = "") -> list[SessionSummary]:
        return self._store.summaries(folder and folder.resolve(), search)

    def events(self, session_id: str) -> Iterator[Event]:
        return self._store.events(self.resolve(session_id))

    def last_events(self, session_id: str, limit: int, before: int | None = None) -> list[Event]:
        return self._store.last_events(self.resolve(session_id), limit, before)

    def events_of_type(self, session_id: str, types: Sequence[str]) -> list[Event]:
        return self._store.events_of_type(self.resolve(session_id), *types)

    def export(self, session_id: str) -> str:
        """Returns the conversation as Markdown."""
        from handrail.storage.export import to_markdown

        return to_markdown(self.events(session_id))

    def rename(self, session_id: str, title: str) -> None:
        self._store.rename(session_id, title)

    async def move(self, session_id: str, folder: Path) -> None:
        """Makes `folder` the session's own, after the user has renamed or moved the project."""
        session_id, folder = self.resolve(session_id), folder.resolve()
        if (own := self._store.workspace(session_id)).resolve() != folder and own.is_dir():
            raise UsageError(f"Session {session_id} belongs to {own}, which still exists, so it was not moved.")
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder. Name the one that the project is in now.")
        await self.close(session_id)
        with self._store.lock(session_id):
            self._store.move(session_id, folder)

    async def delete(self, session_id: str) -> None:
        """Deletes the session's events, its undo data and its saved output."""
        from handrail.features.undo.store import CheckpointStore

        session_id = self.resolve(session_id)
        await self.close(session_id)
        with self._store.lock(session_id), closing(CheckpointStore(self._home.checkpoints_database)) as checkpoints:
            checkpoints.delete(session_id, self._store.workspace(session_id))
        self._store.delete(session_id)
        Scratch(self._home.scratch_folder(session_id)).remove()

    @cached_property
    def _store(self) -> SessionStore:
        return SessionStore(self._home)

    @property
    def _log_store(self) -> Store:
        return self._store if self._hosts_store is None else self._hosts_store

    def _start(self, config: Config, session_id: str, host: Host) -> Session:
        session = Session(config, self._log_store, session_id, self._given, self.wording, host)
        self._open[session_id] = session
        return session
