"""A session's models, connected anew when their settings change."""

from collections.abc import Callable

from handrail.core.messages import Purpose, Usage
from handrail.core.ports import Model
from handrail.errors import UsageError
from handrail.models.providers.context import ModelContext
from handrail.settings.model import ModelSettings

# A profile sets these and each request reads them, so they are no reason to connect again.
_PER_REQUEST = {"profile", "repair_calls", "max_context_window"}


class ModelPool:
    """A session's models. `models` has the first one and its fallbacks, each wrapped by `metered`."""

    def __init__(self, context: ModelContext, metered: Callable[[Model], Model]) -> None:
        self._context = context
        self._metered = metered
        self.models: list[Model] = []
        self._for_memory: dict[Purpose, Model] = {}
        self._connected_with: object = None

    def for_memory(self, purpose: Purpose) -> Model | None:
        return self._for_memory.get(purpose)

    async def connect(self) -> None:
        """Checks every model's name and key, and starts the first. Nothing is spent."""
        if self._connected_with != self._connection_settings():
            await self.aclose()
            await self._open()
            self._connected_with = self._connection_settings()
        await self.models[0].start()

    def require_prices(self) -> None:
        for model in (*self.models, *self._for_memory.values()):
            if model.cost(Usage(input_tokens=1)) is None:
                name = model.info.name
                message = f"A budget in dollars needs a price, and none is known for {name}."
                raise UsageError(message, kind="no_price", model=name)

    async def aclose(self) -> None:
        models = [*self.models, *self._for_memory.values()]
        self.models, self._for_memory, self._connected_with = [], {}, None
        for model in models:
            await model.aclose()

    def _connection_settings(self) -> object:
        settings = self._context.settings()
        values = {name: getattr(settings, name) for name in ModelSettings.model_fields.keys() - _PER_REQUEST}
        return values, self._context.secrets.variables

    async def _open(self) -> None:
        from handrail.models.providers.connect import other_model, primary_model  # httpx is slow to load

        context, settings = self._context, self._context.settings()
        primary = await primary_model(context)
        self.models = [self._metered(primary)]
        for name in settings.fallback_model:
            self.models.append(self._metered(other_model(name, primary, context)))
        memory: dict[Purpose, str | None] = {
            "observation": settings.observation_model,
            "reflection": settings.reflection_model,
        }
        for purpose, cheaper in memory.items():
            if cheaper:
                self._for_memory[purpose] = self._metered(other_model(cheaper, primary, context))
