"""How much fits into a model's window, and how much the history takes."""

from collections.abc import Callable, Mapping, Sequence

from handrail import events
from handrail.context.cuts import Cutter
from handrail.core.log import Log
from handrail.core.messages import Message, ModelInfo, Request
from handrail.core.ports import Tool
from handrail.errors import HandrailError
from handrail.settings import Config

FULL = 0.95  # the rest is for the reply
_UNKNOWN_WINDOW = 128_000


class Window:
    def __init__(self, config: Config, log: Log, tools: Mapping[str, Tool], system: Callable[[], str]) -> None:
        self._config = config
        self._log = log
        self._tools = tools
        self._system = system

    def tokens(self, model: ModelInfo) -> int:
        assumed = self._assumed(model)
        return self._log.state.windows.get((model.name, assumed), assumed)

    def was_enforced(self, model: ModelInfo) -> bool:
        return (model.name, self._assumed(model)) in self._log.state.windows

    def draft(self, messages: Sequence[Message] | None = None) -> Request:
        """A request with these messages, or the current ones."""
        messages = self._log.state.transcript.messages if messages is None else messages
        return Request(self._system(), messages, 0, [tool.spec for tool in self._tools.values()])

    def used(self, model: ModelInfo, messages: Sequence[Message] | None = None) -> int:
        return self._log.state.estimate(model.name, self.draft(messages).tokens)[0]

    def cutter(self, model: ModelInfo) -> Cutter:
        return Cutter(self._log.state.transcript, lambda messages: self.used(model, messages))

    def learn(self, model: ModelInfo, refused: Request, stated: int | None) -> bool:
        """Lowers the window after an overflow error. False if no smaller request can be made."""
        size = self._log.state.estimate(model.name, refused.tokens)[0]
        least = int(self._least(model) / FULL) + 1
        # A refusal of what should have fitted means that the server counts more than the estimate.
        tokens = stated if stated and stated < size else max(int(size * (0.8 if stated else 0.6)), least)
        if least <= tokens < size:
            self._set(model, tokens)
            return True
        if refused.purpose == "reply":
            self._set(model, stated)  # guesses that did not help are forgotten
            self._give_way(f"{model.name} refuses even the task and the instructions alone as too long.")
        return False

    def require_room_for_task(self, model: ModelInfo) -> None:
        """A learned window may be a guess, so against that one the server gets the last word."""
        least, assumed = self._least(model), self._assumed(model)
        if least > assumed:
            message = (
                f"The task and the instructions alone take about {least:,} tokens, and the window of {model.name} "
                f"holds {assumed:,}. Send a shorter message, or choose a larger window (--context-window) or model."
            )
            self._give_way(message)
            raise HandrailError(message)
        if least > self.tokens(model):
            self._set(model, None)

    def _assumed(self, model: ModelInfo) -> int:
        settings = self._config.settings
        discovered = model.window or _UNKNOWN_WINDOW
        return settings.context_window or min(discovered, settings.max_context_window or discovered)

    def _least(self, model: ModelInfo) -> int:
        cutter = self.cutter(model)
        return cutter.size(cutter.everything)

    def _set(self, model: ModelInfo, tokens: int | None) -> None:
        assumed = self._assumed(model)
        self._log.emit(events.WindowLearned(model=model.name, tokens=min(tokens or assumed, assumed), assumed=assumed))

    def _give_way(self, message: str) -> None:
        self._log.emit(events.GuardActed(guard="window", action="stop", message=message))
