"""From the settings to models."""

from collections.abc import Callable

from handrail.errors import UsageError
from handrail.models.providers import local
from handrail.models.providers.catalogue import primary_price
from handrail.models.providers.endpoint import Endpoint, as_primary, at_base_url, at_provider, split_name
from handrail.models.providers.presets import PRESETS
from handrail.models.providers.served import ServedModel
from handrail.settings import Config
from handrail.settings.model import Price

_HOW = (
    "Name one with --model, or with `model` in $HANDRAIL_HOME/config.toml:\n"
    f"  --model PROVIDER/NAME            {', '.join(PRESETS)}\n"
    "  --model NAME --base-url URL      any other server\n"
    "  --model path/to/file.gguf        starts llama-server"
)


class NoModelError(UsageError):
    """No model is named, and none runs here. `offers` has one for each provider whose key is set."""

    def __init__(self, offers: list[str]) -> None:
        ready = "".join(f"\nYour key allows, at the provider's prices: --model {offer}" for offer in offers)
        super().__init__(f"No model is set. {_HOW}{ready}")
        self.offers = offers


async def primary_model(config: Config, notify: Callable[[str], None]) -> ServedModel:
    settings = config.settings
    name, price = (settings.model or "").strip(), primary_price(settings)
    if _is_file(name) and not settings.base_url:
        return _from_file(name, config, notify, price)
    return ServedModel(await _primary_endpoint(name, config, notify), config, notify, price)


def other_model(name: str, primary: ServedModel, config: Config, notify: Callable[[str], None]) -> ServedModel:
    """A fallback or memory model. Nothing is sent."""
    name, shared = name.strip(), primary.target.endpoint
    preset, model = split_name(name)
    if _is_file(name) and (not config.settings.base_url or (config.root / name).is_file()):
        return _from_file(name, config, notify, None)
    shareable = type(primary) is ServedModel  # a file's server has only that file
    if preset and not (shareable and preset.name == shared.provider):
        return ServedModel(at_provider(preset, model, config.env), config, notify)
    if not shareable:
        raise UsageError(f"Cannot tell who serves {name!r}, as the first model is a file. Write it as provider/name.")
    if not preset:
        _refuse_mistyped_provider(name)
    return ServedModel(shared.serving(model), config, notify)


async def _primary_endpoint(name: str, config: Config, notify: Callable[[str], None]) -> Endpoint:
    settings = config.settings
    if settings.base_url:
        endpoint = as_primary(at_base_url(settings.base_url, name, config), config)
        if name:
            return endpoint
        names = await local.models_at(endpoint, config)
        if len(names) != 1:
            listed = f" It has: {', '.join(names[:20])}." if names else ""
            raise UsageError(f"No model is set for {endpoint.address}. Name one with --model NAME.{listed}")
        notify(f"No model is set: using {names[0]}, the only one at {endpoint.address}.")
        return endpoint.serving(names[0])
    preset, model = split_name(name) if name else (None, "")
    if preset:
        return as_primary(at_provider(preset, model, config.env), config)
    _refuse_mistyped_provider(name)
    if settings.detect_local and (found := await local.detect(config, name)):
        notify(f"Using {found.name}, found in {PRESETS[found.provider].label} at {found.address}.")
        return found
    if name:
        raise UsageError(f"Cannot tell who serves {name!r}. {_HOW}")
    with_key = [preset for preset in PRESETS.values() if not preset.local and config.env.get(preset.key_variable)]
    raise NoModelError([f"{preset.name}/{preset.example}" for preset in with_key])


def _refuse_mistyped_provider(name: str) -> None:
    """`deepseek-ai/…` and `mistralai/…` are no typos, but how many servers name a model."""
    from difflib import get_close_matches

    prefix = name.partition("/")[0].lower() if "/" in name else ""
    for near in get_close_matches(prefix, PRESETS, 1, 0.8):
        if not prefix.startswith(near):
            raise UsageError(f"There is no provider {prefix!r}. Did you mean {near}/{name.partition('/')[2]}?")


def _is_file(name: str) -> bool:
    return name.lower().endswith(".gguf") and split_name(name)[0] is None


def _from_file(name: str, config: Config, notify: Callable[[str], None], price: Price | None) -> ServedModel:
    from handrail.models.providers.gguf import GgufModel

    return GgufModel(name, config, notify, price)
