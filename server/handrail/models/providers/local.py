"""Finds a model at a server that already runs."""

import asyncio
from contextlib import aclosing

from handrail.models.http.transport import Transport
from handrail.models.providers.context import ModelContext
from handrail.models.providers.discovery import dig, records
from handrail.models.providers.endpoint import Endpoint, at_provider
from handrail.models.providers.presets import PRESETS

_DETECTED = ("ollama", "lmstudio", "llamacpp")
_MOST_INSPECTED = 8


async def detect(context: ModelContext, wanted: str) -> Endpoint | None:
    """Returns the first server on loopback that has the wanted model, or with none wanted, any model."""
    servers = [
        server
        for name in _DETECTED
        if (server := at_provider(PRESETS[name], "", context.secrets.variables)).on_loopback
    ]
    listings = await asyncio.gather(*(models_at(server, context) for server in servers))
    for server, names in zip(servers, listings, strict=True):
        for name in names:
            if not wanted or name in (wanted, f"{wanted}:latest"):
                return server.serving(name)
    return None


async def models_at(server: Endpoint, context: ModelContext) -> list[str]:
    """Returns a server's chat models, the likeliest choice first."""
    async with aclosing(Transport(server, context)) as transport:
        if server.api == "ollama":
            return await _at_ollama(transport)
        models = records(await transport.ask("models"), "data")
        if models and server.provider == "lmstudio":
            models = records(await transport.ask("/api/v0/models"), "data") or models
        # Anything may listen on llama.cpp's port, a gateway to a paid service too.
        foreign = models and server.provider == "llamacpp" and models[0].get("owned_by") != "llamacpp"
        if foreign and not dig(await transport.ask("/props"), "default_generation_settings"):
            return []
    models.sort(key=lambda model: model.get("state") != "loaded")
    return [m["id"] for m in models if isinstance(m.get("id"), str) and "embed" not in f"{m['id']}{m.get('type')}"]


async def _at_ollama(transport: Transport) -> list[str]:
    """Returns Ollama's local models: those with tools first, and of them the loaded ones."""
    listed = records(await transport.ask("/api/tags"), "models")
    names = [m["name"] for m in listed if isinstance(m.get("name"), str) and not m.get("remote_host")]
    names = [name for name in names if "embed" not in name and not name.endswith("cloud")]
    if len(names) < 2:
        return names
    loaded = [model.get("name") for model in records(await transport.ask("/api/ps"), "models")]
    names.sort(key=lambda name: name not in loaded)
    shown = await asyncio.gather(*(transport.ask("/api/show", {"model": name}) for name in names[:_MOST_INSPECTED]))
    with_tools = [name for name, facts in zip(names, shown, strict=False) if "tools" in str(dig(facts, "capabilities"))]
    return sorted(names, key=lambda name: name not in with_tools)
