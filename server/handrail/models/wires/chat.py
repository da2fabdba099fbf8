"""Chat Completions, as OpenAI defines it and as other servers really speak it."""

from itertools import zip_longest
from typing import Any

from handrail.core.messages import Finish, Json, Message, Prompt, Reply, Request, Result
from handrail.models.http.failures import ServerError
from handrail.models.providers.capabilities import ServerCapabilities
from handrail.models.wires import common
from handrail.models.wires.common import NOTHING, WireFormat, present
from handrail.models.wires.draft import Draft, OpenCall, grow
from handrail.models.wires.schemas import Dialect, tool_definition

_FINISHES: dict[str, Finish] = {"length": "length", "model_length": "length", "content_filter": "refusal"}
# Gemini refuses a call without a signature, and takes this one for calls that it did not make.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


def _body(request: Request, server: ServerCapabilities) -> Json:
    sampling, provider = request.sampling, server.endpoint.provider
    history = request.messages if server.takes("loose_roles") else common.alternating(request.messages)
    system = [{"role": "system", "content": request.system}] if request.system else []
    dialect: Dialect | None = "openai" if request.strict else None
    body = present(
        model=server.endpoint.model,
        messages=common.json_list([*system, *common.encoded(history, server, _message)]),
        tools=[{"type": "function", "function": tool_definition(tool, dialect)} for tool in request.tools],
        stream=True,
        stream_options={"include_usage": True} if server.takes("stream_options") else None,
        temperature=sampling.temperature,
        top_p=sampling.top_p,
        stop=list(sampling.stop),
        reasoning_effort=sampling.reasoning_effort,
        **{"max_tokens" if server.takes("max_tokens") else "max_completion_tokens": sampling.max_tokens},
    )
    if provider == "openrouter" and server.is_a("claude") and server.takes("cache") and request.tools:
        body["cache_control"] = {"type": "ephemeral"}
    if provider == "openrouter" and (effort := body.pop("reasoning_effort", None)):
        body["reasoning"] = {"effort": effort}
    return body


def _schema_fields(schema: Json) -> Json:
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "action", "schema": schema}}}


def _message(message: Message, server: ServerCapabilities) -> Json:
    match message:
        case Prompt(images=[]):
            return {"role": "user", "content": message.text}
        case Prompt():
            images = [{"type": "image_url", "image_url": {"url": common.data_url(image)}} for image in message.images]
            return {"role": "user", "content": [{"type": "text", "text": message.text or NOTHING}, *images]}
        case Result():
            return {"role": "tool", "tool_call_id": _id(message.call_id, server), "content": message.text}
        case Reply():
            return _reply(message, server)


def _id(call_id: str, server: ServerCapabilities) -> str:
    if not server.takes("loose_roles") or server.endpoint.provider == "mistral":
        return common.fitting_id(call_id, "[A-Za-z0-9]{9}")
    if server.is_a("claude"):
        return common.fitting_id(call_id, r"[\w-]{1,40}")
    return common.fitting_id(call_id, ".{1,40}" if server.is_a(r"gpt-\d|\bo\d") else ".+")


def _reply(reply: Reply, server: ServerCapabilities) -> Json:
    replay = server.replay(reply)
    extras = replay.get("calls") or ([] if server.takes("unsigned_calls") else [_UNSIGNED])
    calls = [
        {
            "id": _id(call.id, server),
            "type": "function",
            "function": {"name": common.fitting_name(call.name), "arguments": common.arguments_text(call)},
            **(extra or {}),
        }
        for call, extra in zip_longest(reply.calls, extras[: len(reply.calls)])
    ]
    message = {"role": "assistant", "content": reply.text or (None if calls else NOTHING), **present(tool_calls=calls)}
    if details := replay.get("reasoning_details"):
        message["reasoning_details"] = details
    elif field := replay.get("reasoning_field"):
        message[field] = reply.reasoning
    elif calls and not server.takes("bare_calls"):
        message["reasoning_content"] = reply.reasoning if reply.model == server.info.name else ""
    return message | present(extra_content=replay.get("extra_content"))


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._by_index: dict[int, OpenCall] = {}

    def __call__(self, chunk: Json) -> None:
        if usage := chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage"):
            self._usage(usage)
        if chunk.get("error") or chunk.get("object") == "error":
            raise ServerError(chunk)
        for choice in (chunk.get("choices") or [])[:1]:
            reason = choice.get("finish_reason")
            if choice.get("error") or reason in ("error", "insufficient_system_resource"):
                raise ServerError(choice.get("error") or "The server failed in the middle of its reply.")
            whole = not choice.get("delta") and bool(choice.get("message"))
            self._delta(choice["message"] if whole else choice.get("delta") or {}, whole)
            if (reason or whole) and self._draft.finish in (None, "complete"):
                self._draft.finish = _FINISHES.get(reason, "complete")

    def _delta(self, delta: Json, whole: bool) -> None:
        draft = self._draft
        if field := next((name for name in ("reasoning_content", "reasoning") if delta.get(name)), None):
            draft.add_text("reasoning", delta[field])
            draft.replay["reasoning_field"] = field
        elif delta.get("reasoning_content") == "":
            draft.replay.setdefault("reasoning_field", "reasoning_content")
        for detail in delta.get("reasoning_details") or ():
            self._detail(detail)
        if extra := delta.get("extra_content"):
            draft.replay["extra_content"] = draft.kept(extra)
        self._content(delta.get("content"))
        draft.add_text("text", delta.get("refusal"))
        for fragment in delta.get("tool_calls") or ():
            function = fragment.get("function") or {}
            call = draft.open_call() if whole else self._call_of(fragment, function)
            draft.extend(call, id=fragment.get("id"), name=function.get("name"), arguments=function.get("arguments"))
            if extra := fragment.get("extra_content"):
                call.extra["extra_content"] = draft.kept(extra)

    def _content(self, content: Any) -> None:
        for part in content if isinstance(content, list) else [{"text": content}]:
            self._draft.add_text("text", part.get("text"))
            for thought in part.get("thinking") or ():
                self._draft.add_text("reasoning", thought.get("text"))

    def _call_of(self, fragment: Json, function: Json) -> OpenCall:
        """Returns a fragment's call.

        Servers may give no index, one index for all, or the id and name in each fragment.
        """
        calls, index = self._draft.calls, fragment.get("index")
        call_id, name = fragment.get("id"), function.get("name")
        if index is not None:
            call = self._by_index.get(index)
            if call is None or (name and call_id and call.id not in ("", call_id) and call.is_whole()):
                call = self._by_index[index] = self._draft.open_call()
            return call
        if call_id:
            call = next((call for call in reversed(calls) if call.id == call_id), None)
        else:
            call = calls[-1] if calls else None
        if call and name and call.name:
            again = str(function.get("arguments")).lstrip().startswith("{") and call.pieces and call.is_whole()
            call = None if again or name != call.name else call
        return call or self._draft.open_call()

    def _detail(self, detail: Json) -> None:
        """Joins the fragments of OpenRouter's reasoning into the blocks that it wants back."""
        details = self._draft.replay.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        grows = next((name for name in ("text", "summary") if name in last), None)
        if grows and all(last.get(name) == detail.get(name) for name in ("type", "index")):
            grow(last, grows, self._draft.counted(detail.get(grows)))
            last |= {name: value for name, value in detail.items() if value and not last.get(name)}
        else:
            details.append(self._draft.kept(dict(detail)))

    def _usage(self, usage: Json) -> None:
        prompt, details = usage.get("prompt_tokens") or 0, usage.get("prompt_tokens_details") or {}
        # Gemini bills reasoning, but counts it only in the total.
        output = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)
        cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
        cost = usage.get("cost")
        if usage.get("is_byok") and cost is not None:  # then OpenRouter's cost is only its fee
            cost += (usage.get("cost_details") or {}).get("upstream_inference_cost") or 0
        self._draft.report(prompt, output, cached, details.get("cache_write_tokens"), cost)


WIRE = WireFormat("chat/completions", _body, _Reader, _schema_fields)
