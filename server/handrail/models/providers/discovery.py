"""Asks a server what it knows of a model. A server need not answer any of it."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from handrail.core.messages import Json
from handrail.models.http.transport import Transport
from handrail.models.providers.capabilities import Capability, ServerCapabilities
from handrail.models.providers.catalogue import assumed_info, is_small
from handrail.models.providers.endpoint import Endpoint

# Ollama holds memory for the whole window, so a model's maximum is often more than the machine has.
_OLLAMA_WINDOW = 32_768
_SECONDS = 3
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")


def first_guess(endpoint: Endpoint, window: int | None) -> ServerCapabilities:
    refused: set[Capability] = set()
    if endpoint.api == "responses":
        refused.add("stop")
    if endpoint.provider == "openai":
        refused.add("max_tokens")
    if endpoint.provider == "mistral":
        refused |= {"loose_roles", "stream_options"}
    if endpoint.provider == "deepseek":
        refused.add("bare_calls")
    if endpoint.provider == "gemini":
        refused.add("unsigned_calls")
    window = _OLLAMA_WINDOW if endpoint.api == "ollama" else window
    return ServerCapabilities(endpoint, assumed_info(endpoint, window), refused=frozenset(refused))


async def discovered(server: ServerCapabilities, transport: Transport) -> ServerCapabilities:
    """Returns the capabilities with what the server reveals, or the same ones if it reveals nothing."""
    endpoint = server.endpoint
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS):
            if endpoint.api == "ollama":
                server = await _from_ollama(server, transport)
            elif endpoint.api == "anthropic":
                record = await transport.ask(f"models/{quote(endpoint.model, safe='')}")
                server = _with(
                    server, window=_count(record, "max_input_tokens"), max_output=_count(record, "max_tokens")
                )
            elif not (endpoint.hosted and server.info.window):
                models = records(await transport.ask("models"), "data")
                server = _from_listing(server, models)
                if endpoint.provider == "lmstudio" or any(m.get("owned_by") == "organization_owner" for m in models):
                    record = _named(records(await transport.ask("/api/v0/models"), "data"), endpoint.model)
                    server = _with(server, window=_count(record, "loaded_context_length"))
                elif endpoint.api == "chat" and not endpoint.hosted:
                    server = _from_llamacpp(server, await transport.ask("/props"))
    return server


def dig(data: Any, *path: str) -> Any:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def records(data: Any, key: str) -> list[Json]:
    found = dig(data, key)
    return [record for record in found if isinstance(record, dict)] if isinstance(found, list) else []


def _count(data: Any, *path: str) -> int | None:
    value = dig(data, *path)
    return value if type(value) is int and 0 < value < 2**53 else None


def _named(models: list[Json], *names: str) -> Json:
    return next((model for model in models if model.get("id") in names), {})


def _with(server: ServerCapabilities, **facts: Any) -> ServerCapabilities:
    facts = {name: value for name, value in facts.items() if value is not None}
    return replace(server, info=replace(server.info, **facts)) if facts else server


def _from_listing(server: ServerCapabilities, models: list[Json]) -> ServerCapabilities:
    record = _named(models, server.endpoint.model)
    if not record and len(models) == 1 and models[0].get("owned_by") == "llamacpp":  # it answers to any name
        record = models[0]
    if record.get("owned_by") == "llamacpp":
        server = replace(server, llamacpp=True)
    if _named(models, server.endpoint.model, f"{server.endpoint.model}:latest").get("owned_by") == "library":
        server = replace(server, drops_messages=True)  # Ollama's compatible endpoint
    if "max_model_len" in record:
        server = replace(server, output_in_window=True)
    windows = [_count(record, "meta", "n_ctx"), *(_count(record, name) for name in _WINDOW_FIELDS)]
    parameters = _count(record, "meta", "n_params")
    return _with(
        server,
        window=next(filter(None, windows), None),
        max_output=_count(record, "top_provider", "max_completion_tokens") or _count(record, "max_completion_tokens"),
        small=is_small("", parameters) if parameters else None,
    )


def _from_llamacpp(server: ServerCapabilities, props: Any) -> ServerCapabilities:
    if not (settings := dig(props, "default_generation_settings")):
        return server
    if dig(props, "chat_template_caps", "supports_tools") is False:  # it would drop them in silence
        server = replace(server, refused=server.refused | {"tools"})
    temperature = dig(settings, "params", "temperature")
    return _with(
        replace(server, llamacpp=True),
        window=_count(settings, "n_ctx"),
        temperature=round(temperature, 3) if isinstance(temperature, float) else None,
    )


async def _from_ollama(server: ServerCapabilities, transport: Transport) -> ServerCapabilities:
    model = server.endpoint.model
    if not (shown := await transport.ask("/api/show", {"model": model})):
        return server
    if isinstance(capabilities := dig(shown, "capabilities"), list) and "tools" not in capabilities:
        server = replace(server, refused=server.refused | {"tools"})
    facts = dig(shown, "model_info")
    most = _count(facts, f"{dig(facts, 'general.architecture')}.context_length")
    running = records(await transport.ask("/api/ps"), "models")
    loaded = next((_count(m, "context_length") for m in running if m.get("name") in (model, f"{model}:latest")), None)
    chosen = re.search(r"^num_ctx +([1-9]\d{0,8})", str(dig(shown, "parameters")), re.MULTILINE)
    window = int(chosen[1]) if chosen else max(loaded or 0, _OLLAMA_WINDOW)
    parameters = _count(facts, "general.parameter_count")
    return _with(
        server,
        window=most if dig(shown, "remote_host") else min(window, most or window),
        small=is_small("", parameters) if parameters else None,
    )
