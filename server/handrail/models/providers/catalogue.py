"""What is known of a model without asking anyone: its price, its window, its size."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from handrail.core.messages import ModelInfo, Usage
from handrail.errors import UsageError
from handrail.models.providers.endpoint import Endpoint, split_name
from handrail.settings.model import ModelSettings, Price

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Loading genai-prices takes longer than all the rest of start-up, so it is asked only about names that it may know.
_FAMILIES = r"gpt-|^o\d|claude|gemini|deepseek|grok|tral|command-|kimi|moonshot|glm-|minimax|muse-|composer-|fireworks"
OPENAI_REASONS = r"(^|/)(o\d|gpt-[5-9])"
_FIXED_TEMPERATURE = OPENAI_REASONS + r"|claude-[a-z]+-([5-9]|4[-.][7-9])"
_SMALL_BILLIONS = 32


def primary_price(settings: ModelSettings) -> Price | None:
    given, cached, output = settings.price_input, settings.price_cached, settings.price_output
    if given is None and cached is None and output is None:
        return None
    if given is None or output is None:
        raise UsageError("A price needs both price_input and price_output, in dollars for a million tokens.")
    return Price(input=given, cached=cached, output=output)


def is_small(name: str, parameters: float | None = None) -> bool:
    """Whether a model is small, by the server's count of parameters or by a size in its name, as in `qwen3:8b`."""
    if not parameters and (
        size := re.search(r"(?<![a-z\d.])(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z\d])", name.lower())
    ):
        parameters = int(size[1] or 1) * float(size[2]) * (1e9 if size[3] == "b" else 1e6)
    return parameters is not None and 1e7 < parameters < (_SMALL_BILLIONS + 1) * 1e9


def assumed_info(endpoint: Endpoint, window: int | None) -> ModelInfo:
    """Returns what is assumed of a model until its server says otherwise."""
    fixed = re.search(_FIXED_TEMPERATURE, endpoint.model, re.IGNORECASE)
    return ModelInfo(
        endpoint.name,
        window,
        temperature=None if fixed else 0.8 if endpoint.api == "ollama" else 1.0,
        max_temperature=1.0 if endpoint.api == "anthropic" else 2.0,
        small=is_small(endpoint.model),
    )


class Pricing:
    """One model's price and window. The user's price wins, and a model that runs on this machine is free."""

    def __init__(self, endpoint: Endpoint, price: Price | None) -> None:
        self._endpoint = endpoint
        self._self_served = bool(endpoint.provider) and not endpoint.hosted
        free = self._self_served and endpoint.on_loopback and not endpoint.model.endswith("cloud")
        self._price = price or (Price(input=0, output=0) if free else None)

    @property
    def window(self) -> int | None:
        return self._entry.model.context_window if self._entry else None

    def cost(self, usage: Usage, written: int = 0) -> float | None:
        """Returns dollars, or None if no price is known. `written` is the input that went into the cache."""
        if price := self._price:
            fresh = usage.input_tokens - usage.cached_tokens
            cached = usage.cached_tokens * (price.input if price.cached is None else price.cached)
            dollars = fresh * price.input + cached + usage.output_tokens * price.output
            return round(dollars / 1e6, 10)
        if self._entry is None:
            return None
        import genai_prices

        counts = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=written,
            output_tokens=usage.output_tokens,
        )
        return float(self._entry.model.calc_price(counts, self._entry.provider).total_price)

    @cached_property
    def _entry(self) -> "PriceCalculation | None":
        endpoint = self._endpoint
        bare = split_name(endpoint.model)[1]
        ways = [(endpoint.model, endpoint.provider, "")] if endpoint.hosted else []
        if not endpoint.provider and endpoint.url.startswith("https") and not endpoint.on_loopback:
            ways.append((endpoint.model, "", endpoint.address))
        if not self._self_served and re.search(_FAMILIES, bare, re.IGNORECASE):
            ways.append((bare, "", ""))
        for model, provider, url in ways:
            from genai_prices import Usage, calc_price

            try:
                if provider:
                    return calc_price(Usage(), model, provider_id=provider)
                return calc_price(Usage(), model, provider_api_url=url or None)
            except LookupError:
                continue
        return None
