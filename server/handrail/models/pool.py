"""A session's models, connected anew when their settings change."""

from handrail.core.log import Log
from handrail.core.messages import Purpose, Usage
from handrail.core.ports import Model
from handrail.errors import UsageError
from handrail.events import Notice
from handrail.models.budget import MaySpend
from handrail.models.meter import Metered
from handrail.settings import Config
from handrail.settings.model import ModelSettings
from handrail.settings.profiles import pick_profile

# Read at each request, and set by a profile, so they are no reason to connect again.
_PER_REQUEST = {"strict_decoding", "repair_calls", "temperature", "top_p", "max_tokens", "stop", "reasoning_effort"}


class ModelPool:
    def __init__(self, config: Config, log: Log, may_spend: MaySpend | None) -> None:
        self._config = config
        self._log = log
        self._may_spend = may_spend
        self.models: list[Model] = []
        self._for_memory: dict[Purpose, Model] = {}
        self._connected_with: object = None
        self._announced_profile = ""

    def for_memory(self, purpose: Purpose) -> Model | None:
        return self._for_memory.get(purpose)

    async def connect(self) -> None:
        """Every model's name and key is checked here, before anything is spent."""
        if self._connected_with != self._connection_settings():
            await self.aclose()
            await self._open()
            self._connected_with = self._connection_settings()
        await self.models[0].start()
        self._check_prices()
        self._pick_profile()

    async def aclose(self) -> None:
        models = [*self.models, *self._for_memory.values()]
        self.models, self._for_memory, self._connected_with = [], {}, None
        for model in models:
            await model.aclose()

    def _connection_settings(self) -> object:
        names = {*ModelSettings.model_fields, "observation_model", "reflection_model", "context_window"} - _PER_REQUEST
        return {name: getattr(self._config.settings, name) for name in names}, self._config.env

    async def _open(self) -> None:
        from handrail.models.providers.connect import (  # httpx loads rich, where that is installed
            other_model,
            primary_model,
        )

        config = self._config
        primary = await primary_model(config, self._notify)
        self.models = [self._metered(primary)]
        for name in config.settings.fallback_model:
            self.models.append(self._metered(other_model(name, primary, config, self._notify)))
        memory: dict[Purpose, str | None] = {
            "observation": config.settings.observation_model,
            "reflection": config.settings.reflection_model,
        }
        for purpose, cheaper in memory.items():
            if cheaper:
                self._for_memory[purpose] = self._metered(other_model(cheaper, primary, config, self._notify))

    def _metered(self, model: Model) -> Model:
        return Metered(model, self._config, self._log, self._may_spend)

    def _check_prices(self) -> None:
        if self._config.settings.budget_usd is None:
            return
        for model in (*self.models, *self._for_memory.values()):
            if model.cost(Usage(input_tokens=1)) is None:
                raise UsageError(
                    f"--budget-usd needs a price, and none is known for {model.info.name}. "
                    "Give its price in the settings (docs/models.md), or use --budget-tokens."
                )

    def _pick_profile(self) -> None:
        info, config = self.models[0].info, self._config
        config.pick_profile(pick_profile(info, config.settings.context_window))
        message = (
            f"Model {info.name}, profile {config.profile}{' (auto)' if config.settings.profile == 'auto' else ''}."
        )
        if message != self._announced_profile:
            self._announced_profile = message
            self._notify(message)

    def _notify(self, message: str) -> None:
        self._log.emit(Notice(message=message))
