"""Runs a session's turns one at a time, and queues the messages that arrive during one."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from handrail.core import limits
from handrail.core.log import Log
from handrail.core.loop import Parts, Turn, close_crashed_turn
from handrail.errors import UsageError
from handrail.events import MessageQueued, MessagesWithdrawn, TurnEnded, UserMessage
from handrail.settings.fields import Live
from handrail.settings.guards import GuardSettings

Check = Callable[[], Awaitable[None]]


class Turns:
    def __init__(self, log: Log, parts: Parts, settings: Live[GuardSettings]) -> None:
        self._log = log
        self._parts = parts
        self._settings = settings
        self._drains = 0
        self._task: asyncio.Task[TurnEnded] | None = None
        self._cancelled = False
        self._paused = False

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def send(self, message: UserMessage, check: Check | None = None) -> asyncio.Task[TurnEnded]:
        """Starts a turn, or queues the message in the running one. The task ends with the turn's last event.

        `check` runs before a new turn logs anything, and the task raises what it raises.
        """
        if self._paused:
            raise UsageError(
                "The session is being compacted or undone. Send the message again in a moment.", kind="busy"
            )
        if self._task and self.busy and not self._cancelled:
            self.enqueue(message)
        else:
            self._cancelled = False
            self._task = asyncio.create_task(self._run(message, self._task if self.busy else None, check))
        return self._task

    def enqueue(self, message: UserMessage) -> None:
        """Makes the message wait for the running turn, or for the next."""
        self._log.hold(MessageQueued(queued=message.model_copy(update={"queue_id": os.urandom(6).hex()})))
        self._show_queue()

    def withdraw(self, text: str) -> None:
        """Takes the waiting messages with this text out of the queue."""
        if queue_ids := [key for key, message in self._log.held.queue.items() if message.text == text]:
            self._log.hold(MessagesWithdrawn(queue_ids=queue_ids))
        self._show_queue()

    def interrupt(self) -> None:
        """Makes the running turn end. Waiting messages stay queued."""
        if self._task and self.busy and not self._cancelled:
            self._cancelled = True
            # Not at once: a task that is cancelled before its first step would log nothing.
            self._task.get_loop().call_soon(self._task.cancel)

    async def wait(self) -> None:
        """Returns once no turn runs."""
        if self._task:
            await asyncio.wait([self._task])

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """Holds the session between two turns, for an undo, a rewind or a compaction."""
        if self.busy or self._paused:
            raise UsageError("The session is busy. Stop the turn, or wait for it to end.", kind="busy")
        self._paused = True
        try:
            with self._log.writing():
                await close_crashed_turn(self._log, self._parts.changes)
                yield
        finally:
            self._paused = False

    async def _run(
        self, message: UserMessage, ending: asyncio.Task[TurnEnded] | None, check: Check | None
    ) -> TurnEnded:
        """Runs a turn, after the cancelled one that is still `ending`."""
        if ending:
            try:
                await asyncio.wait([ending])
            except asyncio.CancelledError:
                self.enqueue(message)
                return await ending
        self._drains, cancelled = 0, False
        try:
            if check:
                await check()
        except asyncio.CancelledError:
            cancelled = True
        turn = Turn(self._log, self._parts, self._deliver_queued)
        return await turn.run(message.model_copy(update={"steering": False}), cancelled=cancelled)

    def _deliver_queued(self, answered: bool) -> bool:
        """Logs all steering messages, or after an answer the next follow-up. Returns whether there was any."""
        waiting = list(self._log.held.queue.values())
        due = [message for message in waiting if message.steering]
        if answered:
            if self._drains >= self._settings().max_queue_drains:
                return False
            self._drains += 1
            due = due or waiting[:1]
        for message in due:
            self._log.emit(message.model_copy())
        if due:
            self._show_queue()
        return bool(due)

    def _show_queue(self) -> None:
        self._log.emit(self._log.held.waiting())


def checked_message(message: UserMessage, redact: Callable[[str], str]) -> UserMessage:
    """Returns the message without known secrets. Raises UsageError if it is empty or too large."""
    size = len(message.text) + sum(len(item.text) for item in message.attachments)
    if size > limits.PROMPT_CHARS:
        raise UsageError(
            f"The message has more than {limits.PROMPT_CHARS:,} characters. "
            "Save the text in a file and name that file instead."
        )
    if any(len(image.data) * 3 // 4 > limits.IMAGE_BYTES for image in message.images):
        raise UsageError(f"An image is larger than {limits.IMAGE_BYTES:,} bytes. Scale it down first.")
    if not (message.text.strip() or message.attachments or message.images):
        raise UsageError("The message is empty. Say what you want done.")
    attachments = [item.model_copy(update={"text": redact(item.text)}) for item in message.attachments]
    return message.model_copy(update={"text": redact(message.text), "attachments": attachments})
