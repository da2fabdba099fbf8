"""A session's running turn and its queues."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from handrail.core import limits
from handrail.core.log import Log
from handrail.core.loop import Parts, Turn, close_crashed_turn
from handrail.errors import UsageError
from handrail.events import QueueChanged, TurnEnded, UserMessage
from handrail.settings import Config


class Session:
    def __init__(self, log: Log, config: Config, parts: Parts) -> None:
        self._log = log
        self._config = config
        self._parts = parts
        self._steering: list[UserMessage] = []
        self._follow_ups: deque[UserMessage] = deque()
        self._drains = 0
        self._task: asyncio.Task[TurnEnded] | None = None
        self._cancelled = False
        self._held = False

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def send(self, message: UserMessage) -> asyncio.Task[TurnEnded]:
        """Starts a turn, or queues the message in the running one. The task ends with the turn's last event."""
        message = self.checked(message)
        if self._held:
            raise UsageError("The session is being compacted or undone. Send the message again in a moment.")
        if self._task and self.busy and not self._cancelled:
            self.enqueue(message)
        else:
            self._cancelled = False
            opening = message.model_copy(update={"steering": False})
            self._task = asyncio.create_task(self._run(opening, self._task if self.busy else None))
        return self._task

    def steer(self, message: UserMessage) -> asyncio.Task[TurnEnded]:
        """The model hears the message in its next request. With no turn running, it starts one."""
        return self.send(message.model_copy(update={"steering": True}))

    def enqueue(self, checked: UserMessage) -> None:
        """Waits for the running turn, or for the next."""
        (self._steering if checked.steering else self._follow_ups).append(checked)
        self._show_queue()

    def withdraw(self, text: str) -> None:
        """Takes waiting messages with this text out of the queues."""
        self._steering = [message for message in self._steering if message.text != text]
        self._follow_ups = deque(message for message in self._follow_ups if message.text != text)
        self._show_queue()

    def interrupt(self) -> None:
        """Makes the running turn end. Waiting messages stay queued."""
        if self._task and self.busy and not self._cancelled:
            self._cancelled = True
            # Not at once: a task that is cancelled before its first step would log nothing.
            self._task.get_loop().call_soon(self._task.cancel)

    async def cancel(self) -> None:
        """Returns once the turn has ended."""
        self.interrupt()
        if self._task:
            await asyncio.wait([self._task])

    @contextmanager
    def between_turns(self) -> Iterator[None]:
        """Holds the session for an undo, a rewind or a compaction."""
        if self.busy or self._held:
            raise UsageError("The session is busy. Stop the turn, or wait for it to end.")
        self._held = True
        try:
            with self._log.writing():
                close_crashed_turn(self._log)
                yield
        finally:
            self._held = False

    async def _run(self, message: UserMessage, ending: asyncio.Task[TurnEnded] | None) -> TurnEnded:
        if ending:
            try:
                await asyncio.wait([ending])
            except asyncio.CancelledError:
                self.enqueue(message)
                return await ending
        self._drains = 0
        return await Turn(self._log, self._parts, self._take_queued).run(message)

    def _take_queued(self, answered: bool) -> Sequence[UserMessage]:
        taken = self._steering
        if answered:
            if self._drains >= self._config.settings.max_queue_drains:
                return ()
            self._drains += 1
            if not taken and self._follow_ups:
                taken = [self._follow_ups.popleft()]
        self._steering = []
        if taken:
            self._show_queue()
        return taken

    def _show_queue(self) -> None:
        steering, follow_ups = ([m.text for m in queue] for queue in (self._steering, self._follow_ups))
        self._log.emit(QueueChanged(steering=steering, follow_ups=follow_ups))

    def checked(self, message: UserMessage) -> UserMessage:
        """Within the limits, and without keys."""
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
        redact = self._config.redact
        attachments = [item.model_copy(update={"text": redact(item.text)}) for item in message.attachments]
        return message.model_copy(update={"text": redact(message.text), "attachments": attachments})
