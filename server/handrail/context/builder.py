"""Builds each request, once the history fits."""

from dataclasses import replace

from handrail.context.compaction import Compactor
from handrail.context.reminders import Reminders
from handrail.context.window import Window
from handrail.core.log import Log
from handrail.core.messages import ModelInfo, Request, Sampling
from handrail.settings.fields import Live
from handrail.settings.guards import GuardSettings
from handrail.settings.model import SamplingSettings

_WARMER_ROUNDS = 3


class RequestBuilder:
    def __init__(
        self,
        sampling: Live[SamplingSettings],
        guards: Live[GuardSettings],
        log: Log,
        window: Window,
        compactor: Compactor,
        reminders: Reminders,
    ) -> None:
        self._settings = sampling
        self._guards = guards
        self._log = log
        self._window = window
        self._compactor = compactor
        self._reminders = reminders

    async def request(self, model: ModelInfo) -> Request:
        window = self._window
        used = window.used(model)
        if await self._compactor.shrink_if_due(model, used):
            used = window.used(model)
        for reminder in list(self._reminders.due(self._log.state, used / window.tokens(model))):
            self._log.emit(reminder)
            used = window.used(model)
        self._compactor.force_to_fit(model, used)
        strict = self._settings().strict_decoding
        return replace(window.draft(), window=window.tokens(model), sampling=self._sampling(model), strict=strict)

    def learn_window(self, model: ModelInfo, refused: Request, stated: int | None) -> bool:
        return self._window.learn(model, refused, stated)

    def _sampling(self, model: ModelInfo) -> Sampling:
        """Returns the user's sampling, at a higher temperature for a few rounds after a guard asked for that."""
        settings, progress = self._settings(), self._log.state.progress
        temperature = settings.temperature
        if model.temperature is not None and any(
            act.action == "raise_temperature" and progress.rounds - act.round < _WARMER_ROUNDS
            for act in progress.interventions
        ):
            base = model.temperature if temperature is None else temperature
            temperature = round(min(base + self._guards().loop_temperature_step, model.max_temperature), 3)
        return Sampling(temperature, settings.top_p, settings.max_tokens, settings.stop, settings.reasoning_effort)
