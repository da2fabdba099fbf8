"""Tests the configured model with one small request, which holds nothing from the workspace."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack

from handrail.core.messages import Delta, Prompt, Request, Sampling, ToolSpec, Usage
from handrail.core.ports import Wording
from handrail.core.reports import Probe
from handrail.errors import HandrailError, UsageError
from handrail.events import Cause
from handrail.models.providers.connect import NoModelError, other_model, primary_model
from handrail.models.providers.context import ModelContext
from handrail.models.providers.served import ServedModel

_TINY_WINDOW = 8_192
_SECONDS = 90
# Some servers answer plain chat, and refuse only a request with tools.
_TOOL = ToolSpec("ping", "Does nothing.", {"type": "object", "properties": {}})


async def probe(context: ModelContext, wording: Wording) -> Probe:
    result, warnings = Probe(), list[Cause]()
    async with AsyncExitStack() as closing:
        try:
            model = await primary_model(context)
            closing.push_async_callback(model.aclose)
            result.model = model.info.name
            warnings += _offline_warnings(model, context)
            await model.start()
            result.address, result.api = model.server.endpoint.address, model.server.endpoint.api
            result.context_window = context.settings().context_window or model.info.window
            result.small = model.info.small
            warnings += await _ask(model, result)
            warnings += _model_warnings(model, result.context_window)
        except TimeoutError:
            text = f"{result.model} did not answer within {_SECONDS} s. Check the server's log."
            result.cause = Cause(kind="timeout", text=text)
        except HandrailError as error:
            result.cause = Cause.of(error)
            result.offers = error.offers if isinstance(error, NoModelError) else []
    if result.cause:
        result.message = wording(result.cause)
    result.warnings, result.warning_causes = [wording(warning) for warning in warnings], warnings
    return result


async def _ask(model: ServedModel, result: Probe) -> list[Cause]:
    """Sends the request, and returns warnings about the answer."""
    received: list[Delta | Usage] = []
    request = Request("", [Prompt("Say OK.")], result.context_window or _TINY_WINDOW, [_TOOL], Sampling(max_tokens=16))
    began = time.monotonic()
    async with asyncio.timeout(_SECONDS):
        await model.complete(request, received.append)
    result.ok, result.message = True, f"{result.model} is reachable, and answered in {time.monotonic() - began:.1f} s."
    if any(isinstance(piece, Usage) for piece in received):
        return []
    return [Cause(kind="model", text="The server reports no usage, so token counts are estimates.")]


def _offline_warnings(model: ServedModel, context: ModelContext) -> Iterator[Cause]:
    settings, models = context.settings(), [model]
    for name in filter(None, (*settings.fallback_model, settings.observation_model, settings.reflection_model)):
        try:
            models.append(other_model(name, model, context))
        except UsageError as error:
            yield Cause(kind=error.kind, text=f"No turn will start: {error}", data=error.data)
    for name in (model.info.name for model in models if model.cost(Usage(input_tokens=1)) is None):
        text = f"No price is known for {name}, so no cost is shown and a budget in dollars is refused."
        yield Cause(kind="no_price", text=text, data={"model": name})


def _model_warnings(model: ServedModel, window: int | None) -> Iterator[Cause]:
    if not model.server.takes("tools"):
        text = (
            "The model's chat template has no tools. Handrail describes them in the prompt instead, "
            "but a model that was trained to call tools will do far better."
        )
        yield Cause(kind="model", text=text)
    if window is None:
        yield Cause(kind="unknown_window", text="The context window is unknown until a request overflows it.")
    elif window < _TINY_WINDOW:
        text = f"The context window is tiny: {window:,} tokens. Serve the model with at least {2 * _TINY_WINDOW:,}."
        yield Cause(kind="tiny_window", text=text)
