"""How much fits into a model's window, and how much the history takes."""

import heapq
from collections.abc import Callable, Sequence

from handrail import events
from handrail.context.cuts import Cutter
from handrail.core.log import Log
from handrail.core.messages import Message, ModelInfo, Request, Result
from handrail.core.reports import ContextBreakdown, LargeResult, SessionUsage
from handrail.core.tokens import count_tokens
from handrail.core.toolbox import Toolbox
from handrail.errors import HandrailError
from handrail.settings.fields import Live
from handrail.settings.model import ModelSettings

FULL = 0.95  # the rest is for the reply
_PINS = 0.75  # with more, earlier briefs and plans would leave no room to work
_UNKNOWN_WINDOW = 128_000
_LARGEST_RESULTS = 5


class Window:
    def __init__(self, settings: Live[ModelSettings], log: Log, toolbox: Toolbox, system: Callable[[], str]) -> None:
        self._settings = settings
        self._log = log
        self._toolbox = toolbox
        self._system = system

    def tokens(self, model: ModelInfo) -> int:
        assumed = self._assumed(model)
        return self._log.state.windows.get((model.name, assumed), assumed)

    def was_enforced(self, model: ModelInfo) -> bool:
        return (model.name, self._assumed(model)) in self._log.state.windows

    def draft(self, messages: Sequence[Message] | None = None) -> Request:
        """Returns a request with these messages, or with the current ones."""
        messages = self._log.state.transcript.messages if messages is None else messages
        return Request(self._system(), messages, 0, [tool.spec for tool in self._toolbox.current().values()])

    def used(self, model: ModelInfo, messages: Sequence[Message] | None = None) -> int:
        return self._log.state.estimate(model.name, self.draft(messages).tokens)[0]

    def usage(self) -> SessionUsage:
        request, state = self.draft(), self._log.state
        results = (message for message in request.messages if isinstance(message, Result))
        parts = ContextBreakdown(
            instructions=count_tokens(request.system),
            tools=sum(tool.tokens for tool in request.tools),
            history=sum(message.tokens for message in request.messages),
            largest_results=[
                LargeResult(call_id=result.call_id, tool=result.tool, tokens=result.tokens)
                for result in heapq.nlargest(_LARGEST_RESULTS, results, key=lambda result: result.tokens)
            ],
        )
        counted = parts.instructions + parts.tools + parts.history
        last = max(state.measured.values(), key=lambda measured: measured.seq, default=None)
        return SessionUsage(
            spent=state.usage,
            context=parts,
            context_tokens=state.estimate(last.model, counted)[0] if last else counted,
            window=last.context_window if last else None,
        )

    def cutter(self, model: ModelInfo) -> Cutter:
        return Cutter(
            self._log.state.transcript, lambda messages: self.used(model, messages), _PINS * self.tokens(model)
        )

    def learn(self, model: ModelInfo, refused: Request, stated: int | None) -> bool:
        """Lowers the window after an overflow error. False if no smaller request can be made."""
        size = self._log.state.estimate(model.name, refused.tokens)[0]
        least = int(self.cutter(model).least / FULL) + 1
        # A refusal of what should have fitted means that the server counts more than the estimate.
        tokens = stated if stated and stated < size else max(int(size * (0.8 if stated else 0.6)), least)
        if least <= tokens < size:
            self._set(model, tokens)
            return True
        if refused.purpose == "reply":
            self._set(model, stated)  # guesses that did not help are forgotten
            self._stop(f"{model.name} refuses even the task and the instructions alone as too long.")
        return False

    def require_room_for_task(self, model: ModelInfo) -> None:
        """Raises if the task alone passes the window. A learned window may be a guess, so it is dropped instead."""
        least, assumed = self.cutter(model).least, self._assumed(model)
        if least > assumed:
            message = (
                f"The task and the instructions alone take about {least:,} tokens, and the window of {model.name} "
                f"holds {assumed:,}."
            )
            self._stop(message)
            raise HandrailError(message, kind="window_too_small", tokens=least, window=assumed)
        if least > self.tokens(model):
            self._set(model, None)

    def _assumed(self, model: ModelInfo) -> int:
        settings = self._settings()
        discovered = model.window or _UNKNOWN_WINDOW
        return settings.context_window or min(discovered, settings.max_context_window or discovered)

    def _set(self, model: ModelInfo, tokens: int | None) -> None:
        assumed = self._assumed(model)
        self._log.emit(events.WindowLearned(model=model.name, tokens=min(tokens or assumed, assumed), assumed=assumed))

    def _stop(self, message: str) -> None:
        self._log.emit(events.GuardActed(guard="window", action="stop", message=message))
