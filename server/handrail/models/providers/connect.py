"""From the settings to models."""

from handrail.errors import UsageError
from handrail.models.providers import local
from handrail.models.providers.catalogue import primary_price
from handrail.models.providers.context import ModelContext
from handrail.models.providers.endpoint import Endpoint, as_primary, at_base_url, at_provider, split_name
from handrail.models.providers.presets import PRESETS
from handrail.models.providers.served import ServedModel
from handrail.settings.model import Price


class NoModelError(UsageError):
    """No model is named, and none runs here. `offers` has one for each provider whose key is set."""

    def __init__(self, offers: list[str]) -> None:
        super().__init__("No model is set.", kind="no_model", providers=list(PRESETS), offers=offers)
        self.offers = offers


async def primary_model(context: ModelContext) -> ServedModel:
    settings = context.settings()
    name, price = (settings.model or "").strip(), primary_price(settings)
    if _is_file(name) and not settings.base_url:
        return _from_file(name, context, price)
    return ServedModel(await _primary_endpoint(name, context), context, price)


def other_model(name: str, primary: ServedModel, context: ModelContext) -> ServedModel:
    """Returns a fallback or memory model, without sending anything."""
    name, shared = name.strip(), primary.server.endpoint
    preset, model = split_name(name)
    if _is_file(name) and (not context.settings().base_url or (context.root / name).is_file()):
        return _from_file(name, context, None)
    shareable = type(primary) is ServedModel  # a file's server has only that file
    if preset and not (shareable and preset.name == shared.provider):
        return ServedModel(at_provider(preset, model, context.secrets.variables), context)
    if not shareable:
        raise UsageError(f"Cannot tell who serves {name!r}, as the first model is a file. Write it as provider/name.")
    if not preset:
        _refuse_mistyped_provider(name)
    return ServedModel(shared.serving(model), context)


async def _primary_endpoint(name: str, context: ModelContext) -> Endpoint:
    settings = context.settings()
    if settings.base_url:
        endpoint = as_primary(at_base_url(settings.base_url, name, context), context)
        if name:
            return endpoint
        names = await local.models_at(endpoint, context)
        if len(names) != 1:
            listed = f"It has: {', '.join(names[:20])}." if names else ""
            raise UsageError(f"No model is set for {endpoint.address}. {listed}".rstrip(), kind="model_not_named")
        context.notify(f"No model is set: using {names[0]}, the only one at {endpoint.address}.")
        return endpoint.serving(names[0])
    preset, model = split_name(name) if name else (None, "")
    if preset:
        return as_primary(at_provider(preset, model, context.secrets.variables), context)
    _refuse_mistyped_provider(name)
    if settings.detect_local and (found := await local.detect(context, name)):
        context.notify(f"Using {found.name}, found in {PRESETS[found.provider].label} at {found.address}.")
        return found
    if name:
        raise UsageError(f"Cannot tell who serves {name!r}.", kind="no_model", providers=list(PRESETS), offers=[])
    with_key = [
        preset for preset in PRESETS.values() if not preset.local and context.secrets.variables.get(preset.key_variable)
    ]
    raise NoModelError([f"{preset.name}/{preset.example}" for preset in with_key])


def _refuse_mistyped_provider(name: str) -> None:
    """Raises if the prefix is nearly a provider's name. `deepseek-ai/…` and the like are real names."""
    from difflib import get_close_matches

    prefix = name.partition("/")[0].lower() if "/" in name else ""
    for near in get_close_matches(prefix, PRESETS, 1, 0.8):
        if not prefix.startswith(near):
            raise UsageError(f"There is no provider {prefix!r}. Did you mean {near}/{name.partition('/')[2]}?")


def _is_file(name: str) -> bool:
    return name.lower().endswith(".gguf") and split_name(name)[0] is None


def _from_file(name: str, context: ModelContext, price: Price | None) -> ServedModel:
    from handrail.models.providers.gguf import GgufModel

    return GgufModel(name, context, price)
