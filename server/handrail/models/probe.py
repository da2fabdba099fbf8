"""Tests the configured model with one small request, which holds nothing from the workspace."""

import asyncio
import time
from contextlib import AsyncExitStack

from pydantic import Field

from handrail.core.messages import Delta, Prompt, Request, Sampling, ToolSpec, Usage, Wire
from handrail.errors import HandrailError, UsageError
from handrail.models.providers.connect import NoModelError, other_model, primary_model
from handrail.models.providers.served import ServedModel
from handrail.settings import Config

_TINY_WINDOW = 8_192
_SECONDS = 90
# Some servers answer plain chat, and refuse only a request with tools.
_TOOL = ToolSpec("ping", "Does nothing.", {"type": "object", "properties": {}})


class Probe(Wire):
    """`message` says what happened, and if the model did not answer, what to do."""

    ok: bool = False
    message: str = ""
    model: str | None = None
    address: str | None = None
    api: str | None = None
    context_window: int | None = None
    small: bool = False
    warnings: list[str] = Field(default_factory=list)
    offers: list[str] = Field(default_factory=list)


async def probe(config: Config) -> Probe:
    result = Probe()
    async with AsyncExitStack() as closing:
        try:
            model = await primary_model(config, lambda _: None)
            closing.push_async_callback(model.aclose)
            result.model = model.info.name
            result.warnings += _offline_warnings(model, config)
            await model.start()
            result.address, result.api = model.target.endpoint.address, model.target.endpoint.api
            result.context_window = config.settings.context_window or model.info.window
            result.small = model.info.small
            await _ask(model, result)
            result.warnings += _model_warnings(model, result.context_window)
        except TimeoutError:
            result.message = f"{result.model} did not answer within {_SECONDS} s. Check the server's log."
        except HandrailError as error:
            result.message = str(error)
            result.offers = error.offers if isinstance(error, NoModelError) else []
    return result


async def _ask(model: ServedModel, result: Probe) -> None:
    heard: list[Delta | Usage] = []
    request = Request("", [Prompt("Say OK.")], result.context_window or _TINY_WINDOW, [_TOOL], Sampling(max_tokens=16))
    began = time.monotonic()
    async with asyncio.timeout(_SECONDS):
        await model.complete(request, heard.append)
    result.ok, result.message = True, f"{result.model} is reachable, and answered in {time.monotonic() - began:.1f} s."
    if not any(isinstance(piece, Usage) for piece in heard):
        result.warnings.append("The server reports no usage, so token counts are estimates.")


def _offline_warnings(model: ServedModel, config: Config) -> list[str]:
    settings, warnings, models = config.settings, [], [model]
    for name in filter(None, (*settings.fallback_model, settings.observation_model, settings.reflection_model)):
        try:
            models.append(other_model(name, model, config, lambda _: None))
        except UsageError as error:
            warnings.append(f"No turn will start: {error}")
    for unpriced in (model for model in models if model.cost(Usage(input_tokens=1)) is None):
        warnings.append(
            f"No price is known for {unpriced.info.name}, so no cost is shown and --budget-usd is refused. "
            "docs/models.md says how to give one."
        )
    return warnings


def _model_warnings(model: ServedModel, window: int | None) -> list[str]:
    warnings = []
    if not model.target.takes("tools"):
        warnings.append(
            "The model's chat template has no tools. Handrail describes them in the prompt instead, "
            "but a model that was trained to call tools will do far better."
        )
    if window is None:
        warnings.append("The context window is unknown until a request overflows it. Set --context-window.")
    elif window < _TINY_WINDOW:
        warnings.append(
            f"The context window is tiny: {window:,} tokens. Serve the model with at least {2 * _TINY_WINDOW:,} "
            "(llama-server -c, or --context-window for Ollama and .gguf files)."
        )
    return warnings
