"""A request as one server will take it."""

import importlib
from dataclasses import dataclass, field, replace

from handrail.core.messages import Request, Sampling
from handrail.models.providers.capabilities import ServerCapabilities
from handrail.models.wires.common import WireFormat, json_object

# Anthropic demands a limit.
_ANTHROPIC_OUTPUT, _ANTHROPIC_OUTPUT_IF_UNKNOWN = 32_000, 16_384
_ESTIMATE_MARGIN = 1.3


@dataclass(frozen=True)
class Outgoing:
    """An encoded request. With `as_action`, the reply will be one JSON action."""

    request: Request
    wire: WireFormat
    as_action: bool
    body: bytes = field(repr=False)


def outgoing(request: Request, server: ServerCapabilities) -> Outgoing:
    wire: WireFormat = importlib.import_module(f"handrail.models.wires.{server.endpoint.api}").WIRE
    wants_schema = (request.strict and server.llamacpp and server.takes("schema")) or not server.takes("tools")
    as_action = bool(request.tools and wire.schema_fields and wants_schema)
    strict = request.strict and server.takes("strict") and not server.llamacpp
    request = replace(request, sampling=_sampling(request, server), strict=strict)
    if as_action and wire.schema_fields:
        from handrail.models.repair.actions import action_schema, asking_for_action

        body = wire.body(asking_for_action(request, template_has_tools=server.takes("tools")), server)
        body |= wire.schema_fields(action_schema(request.tools)) if server.takes("schema") else {}
    else:
        body = wire.body(request, server)
    return Outgoing(request, wire, as_action, json_object(body))


def _sampling(request: Request, server: ServerCapabilities) -> Sampling:
    wanted, info = request.sampling, server.info
    limit = wanted.max_tokens
    if limit is None and server.endpoint.api == "anthropic":
        limit = _ANTHROPIC_OUTPUT if info.max_output else _ANTHROPIC_OUTPUT_IF_UNKNOWN
    if limit and info.max_output:
        limit = min(limit, info.max_output)
    if limit and info.window and server.output_in_window:
        limit = min(limit, max(info.window - round(request.tokens * _ESTIMATE_MARGIN), info.window // 20))
    return Sampling(
        wanted.temperature if server.takes("temperature") else None,
        wanted.top_p if server.takes("top_p") else None,
        limit,
        wanted.stop if server.takes("stop") else (),
        wanted.reasoning_effort if server.takes("reasoning_effort") else None,
    )
