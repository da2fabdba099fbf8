"""Anthropic's Messages."""

from itertools import groupby, takewhile

from handrail.core.messages import Finish, Json, Message, Prompt, Reply, Request, Result, ToolCall, ToolSpec
from handrail.models.http.failures import ServerError
from handrail.models.providers.capabilities import ServerCapabilities
from handrail.models.wires import common
from handrail.models.wires.common import NOTHING, WireFormat, present
from handrail.models.wires.draft import Draft, OpenCall, grow
from handrail.models.wires.schemas import tool_definition

_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_ID = r"[\w-]+"
_CACHED = {"type": "ephemeral"}
_LEAST_THINKING = 1_024
_THINKING_BUDGETS = {"minimal": _LEAST_THINKING, "low": 2_048, "medium": 8_192}


def _body(request: Request, server: ServerCapabilities) -> Json:
    sampling = request.sampling
    cache = _CACHED if request.purpose == "reply" and server.takes("cache") else None  # a write costs extra
    turns = groupby(request.messages, lambda message: b"assistant" if isinstance(message, Reply) else b"user")
    messages = common.json_list(
        b'{"role": "%b", "content": [%b]}' % (role, b", ".join(common.encoded(group, server, _blocks)))
        for role, group in turns
    )
    return present(
        model=server.endpoint.model,
        max_tokens=sampling.max_tokens,
        system=[present(type="text", text=request.system, cache_control=cache)] if request.system else None,
        messages=messages,
        tools=[_tool(tool, request.strict) for tool in request.tools],
        stream=True,
        cache_control=cache,
        temperature=sampling.temperature,
        top_p=sampling.top_p,
        stop_sequences=list(sampling.stop),
        **_thinking(request, server),
    )


def _tool(tool: ToolSpec, strict: bool) -> Json:
    definition = tool_definition(tool, "anthropic" if strict else None)
    definition["input_schema"] = definition.pop("parameters")
    return definition


def _thinking(request: Request, server: ServerCapabilities) -> Json:
    effort = request.sampling.reasoning_effort
    if effort in (None, "none"):
        return {}
    if server.takes("adaptive_thinking"):
        return {
            "thinking": {"type": "adaptive", "display": "summarized"},
            "output_config": {"effort": "low" if effort == "minimal" else effort},
        }
    # Older models take a budget. They think only before a chain of calls, and refuse one whose thinking is gone.
    replies = (message for message in reversed(request.messages) if isinstance(message, Reply))
    chain = list(takewhile(lambda reply: reply.calls, replies))
    budget = min(_THINKING_BUDGETS.get(effort, 16_384), (request.sampling.max_tokens or 0) // 2)
    if budget < _LEAST_THINKING or (chain and not server.replay(chain[-1])):
        return {}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def _blocks(message: Message, server: ServerCapabilities) -> list[Json]:
    match message:
        case Prompt():
            images = [
                {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.data}}
                for image in message.images
            ]
            return [*images, {"type": "text", "text": message.text if message.text.strip() else NOTHING}]
        case Result():
            result = {"tool_use_id": common.fitting_id(message.call_id, _ID), "content": message.text or NOTHING}
            return [{"type": "tool_result", **result, **present(is_error=message.failed or None)}]
        case Reply():
            parts = list(common.in_order(message, server.replay(message).get("layout", ())))
            if not any(part for _, part in parts):
                parts = [({}, NOTHING)]
            return [_block(part) if part else entry["reasoning"] for entry, part in parts]


def _block(part: str | ToolCall) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {
        "type": "tool_use",
        "id": common.fitting_id(part.id, _ID),
        "name": common.fitting_name(part.name),
        "input": common.arguments_object(part) or {},
    }


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._layout: dict[int, Json] = {}
        self._calls: dict[int, OpenCall] = {}
        self._usage: Json = {}

    def __call__(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._open(event["index"], event["content_block"])
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
            case "message_delta":
                self._count(event.get("usage"))
                self._finish(event["delta"].get("stop_reason"))
            case "message_stop":
                self._draft.closed = True
            case "message":  # a gateway that does not stream
                self._count(event.get("usage"))
                for index, block in enumerate(event["content"]):
                    self._open(index, block)
                self._finish(event["stop_reason"])
            case _ if event.get("error"):
                raise ServerError(event)

    def _open(self, index: int, block: Json) -> None:
        draft = self._draft
        self._layout[index] = {"length": 0}
        if draft.kept(block)["type"] == "tool_use":
            self._layout[index], self._calls[index] = {}, draft.open_call()
            draft.extend(self._calls[index], id=block["id"], name=block["name"], arguments=block.get("input") or None)
        elif block["type"] in ("thinking", "redacted_thinking"):
            self._layout[index] = {"reasoning": block}
            draft.add_text("reasoning", block.get("thinking"))
        elif block["type"] == "text":
            self._extend(index, {"type": "text_delta", "text": block.get("text", "")})

    def _extend(self, index: int, delta: Json) -> None:
        entry = self._layout[index]
        match delta["type"]:
            case "text_delta":
                self._draft.add_text("text", delta["text"])
                entry["length"] += len(delta["text"])
            case "thinking_delta":
                self._draft.add_text("reasoning", delta["thinking"])
                grow(entry["reasoning"], "thinking", delta["thinking"])
            case "signature_delta":
                grow(entry["reasoning"], "signature", self._draft.counted(delta["signature"]))
            case "input_json_delta" if index in self._calls:
                self._draft.extend(self._calls[index], arguments=delta["partial_json"])

    def _finish(self, reason: str | None) -> None:
        if reason is None:
            return
        if reason == "schema_enforcement_failed":
            raise ServerError({"type": reason, "message": "The server could not hold a call to its schema."})
        self._draft.finish = _FINISHES.get(reason, "complete")
        # Thinking that was cut has no signature, and would be refused.
        layout = [entry for entry in self._layout.values() if "reasoning" not in entry or _signed(entry["reasoning"])]
        if any("reasoning" in entry for entry in layout):
            self._draft.replay["layout"] = layout

    def _count(self, usage: Json | None) -> None:
        """Reports usage. The counts are cumulative, and the cached ones lie outside `input_tokens`."""
        self._usage |= {name: count for name, count in (usage or {}).items() if count}
        fresh, output, cached, written = (
            self._usage.get(f"{name}_tokens", 0)
            for name in ("input", "output", "cache_read_input", "cache_creation_input")
        )
        self._draft.report(fresh + cached + written, output, cached, written)


def _signed(block: Json) -> bool:
    return bool(block.get("signature") or block.get("data"))


WIRE = WireFormat("messages", _body, _Reader)
