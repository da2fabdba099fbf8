"""One open session: all that a front end can do with it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any

from handrail.app.folder import Folder, require_existing
from handrail.app.host import Host
from handrail.app.settings import GivenSettings, OwnSettings
from handrail.app.wiring import Wiring, model_context
from handrail.approval.grants import Grant, SessionGrants
from handrail.core import holdings
from handrail.core.log import Log
from handrail.core.messages import Usage
from handrail.core.ports import Store, Wording
from handrail.core.reports import Probe, SessionUsage, SlashCommand
from handrail.core.turns import checked_message
from handrail.errors import StoreError, UsageError
from handrail.events import Event, FileChange, QueueChanged, Rewound, TurnEnded, Undone, UserMessage
from handrail.features.prompt_files import PromptFiles
from handrail.features.undo import Undo
from handrail.settings.config import Config
from handrail.settings.schema import Settings
from handrail.storage.sessions import SessionStore

# Gets the changes that an undo or a redo is about to touch, and raises to call it off.
Confirm = Callable[[list[FileChange]], Awaitable[None]]


class Session:
    """One open session. Get it from `Sessions`, and use it from one event loop."""

    def __init__(
        self, config: Config, store: Store, session_id: str, given: GivenSettings, wording: Wording, host: Host
    ) -> None:
        self.id = session_id
        self.root = config.root
        self.folder = Folder(config.root)
        self.redact = config.secrets.redact
        self._config = config
        self._store = store
        self._log = Log(store, session_id, wording)
        self._own_settings = OwnSettings(config, self._log, given)
        self._parts = Wiring(config, self._log, self._own_settings, host)
        self._turns = self._parts.turns
        self._undo = self._parts.context.feature(Undo)
        self._compaction: asyncio.Task[None] | None = None
        self.toolbox = self._parts.toolbox
        self.catch_up()

    # Messages

    def send(self, message: UserMessage, *, check_model: bool = False) -> asyncio.Task[TurnEnded]:
        """Starts a turn, or queues the message in the running one. The task ends with the turn's last event.

        With `check_model`, a model that cannot be used makes the task raise, before anything is logged.
        """
        text = self._parts.context.feature(PromptFiles).expand(message.text)
        message = self.checked(message.model_copy(update={"text": text}))
        return self._turns.send(message, self.connect if check_model else None)

    def steer(self, message: UserMessage) -> asyncio.Task[TurnEnded]:
        """Sends a message that a running turn passes on in its next request, without waiting for an answer."""
        return self.send(message.model_copy(update={"steering": True}))

    def checked(self, message: UserMessage) -> UserMessage:
        """Returns the message without known secrets. Raises UsageError if it is empty or too large."""
        return checked_message(message, self.redact)

    def enqueue(self, checked: UserMessage) -> None:
        """Queues a message without starting a turn."""
        self._turns.enqueue(checked)

    def withdraw(self, text: str) -> None:
        self.catch_up()
        self._turns.withdraw(text)

    def interrupt(self) -> None:
        """Makes the running turn or compaction end, without waiting for that."""
        self._turns.interrupt()
        if self._compaction:
            self._compaction.cancel()

    async def cancel(self) -> None:
        """Returns once the running turn or compaction has ended."""
        self.interrupt()
        if self._compaction:
            await asyncio.wait([self._compaction])
        await self._turns.wait()

    # Between turns

    async def compact(self) -> None:
        async with self._turns.paused():
            self._compaction = asyncio.create_task(self._compact())
            try:
                await self._compaction
            finally:
                self._compaction = None

    async def undo(
        self,
        turn: int | None = None,
        paths: Sequence[str] | None = None,
        *,
        force: bool = False,
        confirm: Confirm | None = None,
    ) -> Undone:
        """Restores files: by default, all that the last turn changed. `force` also restores those it would keep."""
        require_existing(self.id, self.root)
        async with self._turns.paused():
            if confirm:
                await confirm(await self._undo.checkpoints.to_undo(turn, paths, force=force))
            return await self._undo.checkpoints.undo(turn, paths, force=force)

    async def redo(self, *, force: bool = False, confirm: Confirm | None = None) -> Undone:
        require_existing(self.id, self.root)
        async with self._turns.paused():
            if confirm:
                await confirm(self._undo.checkpoints.to_redo(force=force))
            return await self._undo.checkpoints.redo(force=force)

    async def rewind(self, to: int, *, files: bool = False) -> None:
        """Takes the user's message with this `seq`, and all after it, out of the conversation."""
        require_existing(self.id, self.root)
        async with self._turns.paused():
            if not isinstance(next(iter(self._store.events(self.id, to - 1)), None), UserMessage):
                raise UsageError(f"Event {to} is not a message of yours. Choose one to go back to.")
            undone = await self._undo.checkpoints.undo_since(to) if files else []
            self._log.emit(Rewound(to=to))
            for event in undone:
                self._log.emit(event)

    async def close_crashed_turn(self) -> None:
        """Ends a turn that a killed process left open. One that still runs, here or elsewhere, is left alone."""
        if not isinstance(self._store, SessionStore) or self._store.has_open_turn(self.id):
            with suppress(UsageError, StoreError):
                async with self._turns.paused():
                    pass

    # Settings and grants

    @property
    def settings(self) -> Settings:
        """The settings in force, whatever their source."""
        return self._config.settings

    @property
    def own_settings(self) -> dict[str, Any]:
        """Those of the settings in force that are the session's own."""
        return self._own_settings.in_force()

    def configure(self, settings: Mapping[str, Any], *, replace: bool = False) -> None:
        """Changes the session's own settings, which last as long as it does. `replace` drops those not named."""
        self.catch_up()
        self._own_settings.change(settings, replace=replace)

    async def switch_model(self, name: str) -> None:
        """Makes this the session's model, unless it cannot be used."""
        with self._own_settings.trying({"model": name}):
            await self.connect()
        self.configure({"model": name})

    async def connect(self) -> None:
        """Raises UsageError if the settings name no usable model. Each turn does this too."""
        await self._parts.connect()

    async def test_model(self) -> Probe:
        from handrail.models.probe import probe

        return await probe(model_context(self._config), self._log.wording)

    def reload_settings(self) -> None:
        """Reads the settings files again, but not during a turn, which could otherwise loosen its own limits."""
        if not self.busy:
            self._config.reload()
        self.catch_up()

    def catch_up(self) -> None:
        """Takes in the settings, grants and waiting messages that were stored since, and the front end's settings."""
        with suppress(StoreError):  # the next turn reports it
            if isinstance(self._store, SessionStore):
                after = self._log.held_seq
                self._log.catch_up_held(self._store.events_of_type(self.id, *holdings.EVENT_TYPES, after=after))
            else:
                self._log.catch_up()
        self._own_settings.apply()

    def grants(self) -> list[Grant]:
        """Returns what is allowed for this session alone."""
        self.catch_up()
        return SessionGrants(self._log).load()

    def revoke(self, grants: Sequence[Grant]) -> None:
        SessionGrants(self._log).save(grant for grant in self.grants() if grant not in grants)

    # Looking

    def subscribe(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        """Shows each later event to the listener. Returns the function that unsubscribes."""
        return self._log.subscribe(listener)

    @property
    def busy(self) -> bool:
        return self._turns.busy

    @property
    def waiting(self) -> QueueChanged:
        return self._log.held.waiting()

    def show_waiting(self) -> None:
        """Tells the listeners of the messages that wait from before, if any do."""
        self.catch_up()
        if self._log.held.queue:
            self._log.show(self.waiting)

    @property
    def spent(self) -> Usage:
        """The total as of the latest turn or `usage`."""
        return self._log.state.usage

    @property
    def has_turns(self) -> bool:
        return self._log.state.turn > 0

    def usage(self) -> SessionUsage:
        self._log.catch_up()
        return self._parts.window.usage()

    def commands(self) -> list[SlashCommand]:
        return self._parts.context.feature(PromptFiles).commands()

    def file_versions(self, turn: int, path: str) -> tuple[bytes | None, bytes | None]:
        """Returns a file's bytes before and after a turn. None stands for no file."""
        return self._undo.checkpoints.versions(turn, path)

    async def aclose(self) -> None:
        """Ends the turn, background commands and servers. What the session holds stays stored."""
        async with AsyncExitStack() as closing:
            for part in (self._parts.pool, *reversed(self._parts.context.features)):
                closing.push_async_callback(part.aclose)
            await self.cancel()
            self._log.store_pending()

    async def _compact(self) -> None:
        await self.connect()
        await self._parts.compactor.compact_now(self._parts.models.current.info)
