"""One turn: take messages, ask the guards, stream a reply, run its calls, and again."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack
from dataclasses import dataclass

from handrail import events
from handrail.core.log import Log
from handrail.core.messages import Delta, Finish, Reply, ToolCall, Usage
from handrail.core.ports import Listener, Responder, Stop, Verdict
from handrail.errors import BudgetError, HandrailError, StoreError

_CANCELLED = Stop("cancelled", "The turn was stopped. Nothing is lost: send a message to go on.")
_HELP = "docs/troubleshooting.md"


@dataclass(frozen=True)
class Parts:
    """What a turn is made of."""

    responder: Responder
    guards: Sequence[Callable[[], Verdict]]
    # Makes a watcher that is fed a reply's pieces, and returns True once the reply should be cut.
    watch: Callable[[], Callable[[Delta], bool]]
    run_calls: Callable[[Sequence[ToolCall]], Awaitable[None]]
    # Entered before the first request, and left before the turn's last event.
    scopes: Sequence[Callable[[], AbstractAsyncContextManager[object]]]


class _CutError(Exception):
    """A watcher cut the stream."""


class Turn:
    def __init__(self, log: Log, parts: Parts, take_queued: Callable[[bool], Sequence[events.UserMessage]]) -> None:
        """`take_queued` is told whether the model has answered, which is when a follow-up is due."""
        self._log = log
        self._parts = parts
        self._take_queued = take_queued
        self._text: list[str] = []
        self._reasoning: list[str] = []

    async def run(self, message: events.UserMessage) -> events.TurnEnded:
        """The one exit path: whatever happens, each call gets a result and the turn a last event."""
        with ExitStack() as lock:
            try:
                lock.enter_context(self._log.writing())
                close_crashed_turn(self._log)
                self._log.emit(events.TurnStarted())
                self._log.emit(message)
                stop = await self._work()
            except HandrailError as error:
                return self._end_unstored(error)
            try:
                return _end(self._log, stop)
            except StoreError as error:
                return self._end_unstored(error)

    def _end_unstored(self, error: HandrailError) -> events.TurnEnded:
        ended = events.TurnEnded(reason="error", message=f"{error} See {_HELP}#error", usage=self._log.state.usage)
        self._log.show(ended)
        return ended

    async def _work(self) -> Stop:
        try:
            async with AsyncExitStack() as scopes:
                for scope in self._parts.scopes:
                    await scopes.enter_async_context(scope())
                return await self._rounds()
        except asyncio.CancelledError:
            return _CANCELLED
        except BudgetError as error:
            self._log.emit(events.GuardActed(guard="budget", action="stop", message=str(error)))
            return Stop("budget", str(error))
        except HandrailError as error:
            return Stop("error", str(error))
        except Exception as error:
            logging.getLogger("handrail").exception("The turn failed")
            return Stop("error", f"Unexpected {type(error).__name__}: {error}. Send a message to go on.")

    async def _rounds(self) -> Stop:
        while True:
            self._hear(answered=False)
            if stop := self._ask_guards():
                return stop
            if self._log.state.answered:
                if self._hear(answered=True):
                    continue
                return Stop("completed", "")
            if calls := await self._reply():
                await self._parts.run_calls(calls)

    def _hear(self, *, answered: bool) -> bool:
        messages = self._take_queued(answered) if answered == self._log.state.answered else ()
        for message in messages:
            self._log.emit(message)
        return bool(messages)

    def _ask_guards(self) -> Stop | None:
        for guard in self._parts.guards:
            if (verdict := guard()) is None:
                continue
            if isinstance(verdict, Stop):
                self._log.emit(events.GuardActed(guard=verdict.guard, action="stop", message=verdict.message))
                return verdict
            self._log.emit(events.GuardActed(guard=verdict.guard, action=verdict.action, message=verdict.message))
            if verdict.action == "switch_model":
                self._parts.responder.switch("It kept repeating itself.")
        return None

    async def _reply(self) -> Sequence[ToolCall]:
        self._text, self._reasoning = [], []
        try:
            reply = await self._parts.responder.respond(self._listener)
        except _CutError:
            reply = self._partial_reply("repetition")
        except (asyncio.CancelledError, BudgetError):
            if self._text:
                self._record(self._partial_reply("interrupted"))
            raise
        return self._record(reply)

    def _listener(self) -> Listener:
        self._text, self._reasoning = [], []
        should_cut = self._parts.watch()

        def listen(piece: Delta | Usage) -> None:
            if isinstance(piece, Usage):
                return
            if piece.kind == "text":
                self._text.append(piece.text)
                self._log.emit(events.TextDelta(text=piece.text))
            elif piece.kind == "reasoning":
                self._reasoning.append(piece.text)
                self._log.emit(events.ReasoningDelta(text=piece.text))
            if should_cut(piece):
                raise _CutError

        return listen

    def _partial_reply(self, finish: Finish) -> Reply:
        return Reply("".join(self._text), "".join(self._reasoning), finish=finish)

    def _record(self, reply: Reply) -> Sequence[ToolCall]:
        message = events.AssistantMessage(
            text=reply.text,
            reasoning=reply.reasoning,
            calls=_with_unique_ids(reply.calls, self._log.state.call_ids),
            finish=reply.finish,
            model=reply.model,
            replay=reply.replay,
        )
        self._log.emit(message)
        return message.calls


def _with_unique_ids(calls: Sequence[ToolCall], used: set[str]) -> list[ToolCall]:
    """Servers send empty ids, and the same id in every reply. Nine alphanumerics suit every provider."""
    unique: dict[str, ToolCall] = {}
    for call in calls:
        if not call.id or call.id in used or call.id in unique:
            call = call.model_copy(update={"id": os.urandom(5).hex()[:9]})
        unique[call.id] = call
    return list(unique.values())


def close_crashed_turn(log: Log) -> None:
    if log.state.turn_open:
        _end(log, Stop("error", "Handrail was ended in the middle of this turn. Send a message to go on."))


def _end(log: Log, stop: Stop) -> events.TurnEnded:
    for call in list(log.state.open_calls.values()):
        result = events.ToolResult(call_id=call.id, tool=call.name, status="cancelled", output="")
        if call.id in log.state.started_calls:
            result.output = "Interrupted while it ran. It may have had effects: check before you run it again."
            result.status = "cancelled" if stop.reason == "cancelled" else "interrupted"
        else:
            result.output = "Not run: the turn was interrupted first."
        log.emit(result)
    message = stop.message and f"{stop.message} See {_HELP}#{stop.reason}"
    ended = events.TurnEnded(reason=stop.reason, message=message, usage=log.state.usage)
    log.emit(ended)
    return ended
