"""One turn: take messages, ask the guards, stream a reply, run its calls, and again."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, contextmanager
from dataclasses import dataclass

from handrail import events
from handrail.core.log import Log
from handrail.core.messages import Delta, Finish, Reply, ToolCall, Usage
from handrail.core.ports import ChangeTracker, KnownStop, Listener, Responder, Stop, Verdict
from handrail.errors import BudgetError, HandrailError, ModelError, StopReason

_COMPLETED = Stop("completed", "")
_CANCELLED = KnownStop("cancelled", "The turn was stopped.", kind="cancelled")
_CRASHED = KnownStop("error", "Handrail was ended in the middle of this turn.", kind="crashed")


@dataclass(frozen=True)
class Parts:
    """What a turn is made of."""

    responder: Responder
    guards: Sequence[Callable[[], Verdict]]
    # Asked about an answer that the guards let through. They may take long, as by running a command.
    reviews: Sequence[Callable[[], Awaitable[Verdict]]]
    # Makes a watcher that is fed a reply's pieces, and returns True once the reply should be cut.
    watch: Callable[[], Callable[[Delta], bool]]
    run_calls: Callable[[Sequence[ToolCall]], Awaitable[None]]
    # Entered before the first request, and left before the turn's last event.
    scopes: Sequence[Callable[[], AbstractAsyncContextManager[object]]]
    # Returns the turn's first event. It is called once the log has caught up.
    opening: Callable[[], events.TurnStarted]
    changes: ChangeTracker


class _CutError(Exception):
    """A watcher cut the stream."""


class Turn:
    def __init__(self, log: Log, parts: Parts, deliver_queued: Callable[[bool], bool]) -> None:
        """`deliver_queued` logs the waiting messages that are due, given whether the model has answered."""
        self._log = log
        self._parts = parts
        self._deliver_queued = deliver_queued
        self._text: list[str] = []
        self._reasoning: list[str] = []

    async def run(self, message: events.UserMessage, *, cancelled: bool = False) -> events.TurnEnded:
        """Runs the turn. Whatever happens, each call gets a result and the turn a last event.

        A turn that is `cancelled` already only logs its message.
        """
        log, started = self._log, False
        with ExitStack() as lock:
            try:
                lock.enter_context(log.writing())
                try:
                    await close_crashed_turn(log, self._parts.changes)
                except asyncio.CancelledError:
                    cancelled = True
                log.emit(self._parts.opening())
                started = True
                if not cancelled:
                    self._deliver_queued(False)  # they are older, so the new message has the last word
                log.emit(message)
                return _end(log, _CANCELLED if cancelled else await self._work(), self._parts.changes)
            except HandrailError as error:
                ended = _ended(log, _stop_for(error), started=started)
                log.show(ended)  # the store has failed, or belongs to another process
                return ended

    async def _work(self) -> Stop:
        try:
            self._log.show_postponed()
            async with AsyncExitStack() as scopes:
                for scope in self._parts.scopes:
                    await scopes.enter_async_context(scope())
                return await self._rounds()
        except asyncio.CancelledError:
            return _CANCELLED
        except BudgetError as error:
            return self._log_stop(_stop_for(error, "budget"))
        except HandrailError as error:
            return _stop_for(error)
        except Exception as error:
            logging.getLogger("handrail").exception("The turn failed")
            return KnownStop("error", f"Unexpected {type(error).__name__}: {error}.", kind="unexpected")

    async def _rounds(self) -> Stop:
        while True:
            if not self._log.state.answered:
                self._deliver_queued(False)
            if stop := self._ask_guards():
                return stop
            if self._log.state.answered:
                if stop := await self._review():
                    return stop
                if not self._log.state.answered or self._deliver_queued(True):
                    continue
                return _COMPLETED
            if calls := await self._reply():
                await self._parts.run_calls(calls)

    def _log_stop(self, stop: Stop) -> Stop:
        self._log.emit(events.GuardActed(guard=stop.guard, action="stop", message=self._log.wording(stop.cause)))
        return stop

    def _ask_guards(self) -> Stop | None:
        return next(filter(None, (self._follow(guard()) for guard in self._parts.guards)), None)

    async def _review(self) -> Stop | None:
        for review in self._parts.reviews:
            if self._log.state.answered and (stop := self._follow(await review())):
                return stop
        return None

    def _follow(self, verdict: Verdict) -> Stop | None:
        if isinstance(verdict, Stop):
            return self._log_stop(verdict)
        if verdict:
            self._log.emit(events.GuardActed(guard=verdict.guard, action=verdict.action, message=verdict.message))
            if verdict.action == "switch_model":
                self._parts.responder.switch("It kept repeating itself.")
        return None

    async def _reply(self) -> Sequence[ToolCall]:
        self._text, self._reasoning = [], []
        try:
            reply = await self._parts.responder.respond(self._attempt)
        except _CutError:
            reply = self._partial_reply("repetition")
        except (asyncio.CancelledError, BudgetError):
            if self._text:
                self._record(self._partial_reply("interrupted"))
            raise
        return self._record(reply)

    @contextmanager
    def _attempt(self) -> Iterator[Listener]:
        """Collects one request's reply as it streams, and forgets it if the request fails."""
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

        try:
            yield listen
        except ModelError:
            self._text, self._reasoning = [], []
            raise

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
    """Gives a new id to each call whose id is empty or was used before. Nine alphanumerics suit every provider."""
    unique: dict[str, ToolCall] = {}
    for call in calls:
        if not call.id or call.id in used or call.id in unique:
            call = call.model_copy(update={"id": os.urandom(5).hex()[:9]})
        unique[call.id] = call
    return list(unique.values())


async def close_crashed_turn(log: Log, changes: ChangeTracker) -> None:
    """Ends the turn that a killed process left open, if there is one."""
    if log.state.turn_open:
        try:
            await changes.recover()
        finally:
            _end(log, _CRASHED, changes)


def _stop_for(error: HandrailError, reason: StopReason = "error") -> Stop:
    return KnownStop(reason, str(error), reason, kind=error.kind, data=error.data)


def _end(log: Log, stop: Stop, changes: ChangeTracker) -> events.TurnEnded:
    """Lists the turn's changed files, gives each open call a result, and logs the last event."""
    if files := changes.changed_files():
        log.emit(events.FilesChanged(turn=log.state.turn, files=list(files)))
    for call in list(log.state.open_calls.values()):
        result = events.ToolResult(call_id=call.id, tool=call.name, status="cancelled", output="")
        if call.id in log.state.started_calls:
            result.output = "Interrupted while it ran. It may have had effects: check before you run it again."
            result.status = "cancelled" if stop.reason == "cancelled" else "interrupted"
        else:
            result.output = "Not run: the turn was interrupted first."
        log.emit(result)
    ended = _ended(log, stop, started=True)
    if files is not None:
        ended.changed = [file.path for file in files]
    log.emit(ended)
    return ended


def _ended(log: Log, stop: Stop, *, started: bool) -> events.TurnEnded:
    ended = events.TurnEnded(reason=stop.reason, message="", usage=log.state.usage)
    if stop.message:
        ended.cause, ended.message = stop.cause, log.wording(stop.cause, stop.reason)
    if started:
        summary = log.state.summary
        ended.answer, ended.changed, ended.refused = summary.answer, sorted(summary.written), summary.refused
        ended.check = summary.check
    return ended
