"""Builds each request, once the history fits."""

from dataclasses import replace

from handrail.context.breakdown import ContextBreakdown, break_down
from handrail.context.compaction import Compactor
from handrail.context.reminders import due_reminders
from handrail.context.window import Window
from handrail.core.log import Log
from handrail.core.messages import ModelInfo, Request, Sampling
from handrail.settings import Config

_WARMER_ROUNDS = 3


class RequestBuilder:
    def __init__(self, config: Config, log: Log, window: Window, compactor: Compactor) -> None:
        self._config = config
        self._log = log
        self._window = window
        self._compactor = compactor

    def breakdown(self) -> ContextBreakdown:
        return break_down(self._window.draft())

    async def request(self, model: ModelInfo) -> Request:
        window, settings = self._window, self._config.settings
        used = window.used(model)
        if await self._compactor.shrink_if_due(model, used):
            used = window.used(model)
        for reminder in list(due_reminders(self._log.state, settings, used / window.tokens(model))):
            self._log.emit(reminder)
            used = window.used(model)
        self._compactor.force_to_fit(model, used)
        sampling = self._sampling(model)
        return replace(window.draft(), window=window.tokens(model), sampling=sampling, strict=settings.strict_decoding)

    def learn_window(self, model: ModelInfo, refused: Request, stated: int | None) -> bool:
        return self._window.learn(model, refused, stated)

    def _sampling(self, model: ModelInfo) -> Sampling:
        settings, attempt = self._config.settings, self._log.state.attempt
        temperature = settings.temperature
        if model.temperature is not None and any(
            act.action == "raise_temperature" and attempt.rounds - act.round < _WARMER_ROUNDS
            for act in attempt.interventions
        ):
            base = model.temperature if temperature is None else temperature
            temperature = round(min(base + settings.loop_temperature_step, model.max_temperature), 3)
        return Sampling(temperature, settings.top_p, settings.max_tokens, settings.stop, settings.reasoning_effort)
