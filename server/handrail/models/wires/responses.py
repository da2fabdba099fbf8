"""OpenAI's Responses, with nothing stored at the provider."""

import hashlib

from handrail.core.messages import Json, Message, Prompt, Reply, Request, Result
from handrail.models.http.failures import ServerError
from handrail.models.providers.capabilities import ServerCapabilities
from handrail.models.providers.catalogue import OPENAI_REASONS
from handrail.models.wires import common
from handrail.models.wires.common import NOTHING, WireFormat, present
from handrail.models.wires.draft import Draft, OpenCall
from handrail.models.wires.schemas import Dialect, tool_definition

_ID = ".{1,64}"
_LEAST_OUTPUT = 16


def _body(request: Request, server: ServerCapabilities) -> Json:
    sampling, effort = request.sampling, request.sampling.reasoning_effort
    dialect: Dialect | None = "openai" if request.strict else None
    encrypted = server.takes("encrypted_reasoning") and (effort or server.is_a(OPENAI_REASONS))
    cache_key = hashlib.sha256(request.system.encode(errors="replace")).hexdigest()[:32]
    return present(
        model=server.endpoint.model,
        instructions=request.system or None,
        input=common.json_list(common.encoded(request.messages, server, _items)),
        # Left out, `strict` is on, and optional arguments arrive filled with "" and 0.
        tools=[{"type": "function", "strict": False, **tool_definition(tool, dialect)} for tool in request.tools],
        stream=True,
        store=False,
        include=["reasoning.encrypted_content"] if encrypted else None,
        prompt_cache_key=cache_key if server.takes("cache") else None,
        temperature=sampling.temperature,
        top_p=sampling.top_p,
        max_output_tokens=sampling.max_tokens and max(sampling.max_tokens, _LEAST_OUTPUT),
        reasoning=effort and present(effort=effort, summary="auto" if server.takes("reasoning_summary") else None),
    )


def _items(message: Message, server: ServerCapabilities) -> list[Json]:
    match message:
        case Prompt():
            images = [
                {"type": "input_image", "image_url": common.data_url(image), "detail": "auto"}
                for image in message.images
            ]
            content = [{"type": "input_text", "text": message.text}, *images] if images else message.text
            return [{"role": "user", "content": content}]
        case Result():
            call_id = common.fitting_id(message.call_id, _ID)
            return [{"type": "function_call_output", "call_id": call_id, "output": message.text}]
        case Reply():
            return _reply(message, server) or [{"role": "assistant", "content": NOTHING}]


def _reply(reply: Reply, server: ServerCapabilities) -> list[Json]:
    items = []
    for entry, part in common.in_order(reply, server.replay(reply).get("layout", ())):
        if part is None:
            items.append(entry["reasoning"])
        elif not isinstance(part, str):
            call = {"call_id": common.fitting_id(part.id, _ID), "name": common.fitting_name(part.name)}
            items.append(
                present(type="function_call", id=entry.get("id"), arguments=common.arguments_text(part), **call)
            )
        elif entry.get("id"):
            content = [{"type": "output_text", "text": part, "annotations": []}]
            own = present(id=entry["id"], phase=entry.get("phase"))
            items.append({"type": "message", "role": "assistant", "status": "completed", "content": content, **own})
        else:
            items.append(present(role="assistant", content=part, phase=entry.get("phase")))
    while items and items[-1].get("type") == "reasoning":  # refused without the item that followed it
        items.pop()
    return items


class _Reader:
    """Reads a response's events. Deltas are only shown and the finished item counts, as a server may send none."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._layout: dict[int, Json] = {}
        self._calls: dict[int, OpenCall] = {}
        self._streamed: set[int] = set()

    def __call__(self, event: Json) -> None:
        draft, index = self._draft, event.get("output_index", 0)
        match event.get("type"):
            case "response.output_item.added" if event["item"]["type"] == "function_call":
                draft.extend(self._call(index), id=event["item"].get("call_id"), name=event["item"].get("name"))
            case "response.function_call_arguments.delta":
                draft.extend(self._call(index), arguments=event["delta"])
            case "response.output_text.delta" | "response.refusal.delta":
                self._streamed.add(index)
                draft.add_text("text", event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._streamed.add(index)
                draft.add_text("reasoning", event["delta"])
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                draft.add_text("reasoning", "\n\n")
            case "response.output_item.done":
                self._item(index, event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self._end(event["response"], event["type"].removeprefix("response."))
            case None if "output" in event:  # a gateway that does not stream
                self._end(event, event["status"])
            case kind if kind == "error" or event.get("error"):
                raise ServerError(event)

    def _call(self, index: int) -> OpenCall:
        if index not in self._calls:
            self._calls[index] = self._draft.open_call()
        return self._calls[index]

    def _item(self, index: int, item: Json) -> None:
        draft, own = self._draft, self._draft.kept(present(id=item.get("id"), phase=item.get("phase")))
        parts = [*(item.get("summary") or ()), *(item.get("content") or ())]
        text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
        if item["type"] == "function_call":
            call = self._call(index)
            arguments = None if call.pieces else item.get("arguments")
            draft.extend(call, id=item.get("call_id"), name=item.get("name"), arguments=arguments)
            call.pieces = [item["arguments"]] if isinstance(item.get("arguments"), str) else call.pieces
            call.cut = item.get("status") == "incomplete"
            self._layout[index] = own
        elif item["type"] == "message":
            draft.add_text("text", None if index in self._streamed else text)
            self._layout[index] = own | {"length": len(text)}
        elif item["type"] == "reasoning":
            draft.add_text("reasoning", None if index in self._streamed else text)
            kept = present(**{name: item.get(name) for name in ("type", "id", "content", "encrypted_content")})
            self._layout[index] = {"reasoning": draft.kept(kept | {"summary": item.get("summary") or []})}

    def _end(self, response: Json, status: str) -> None:
        draft = self._draft
        usage = response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        cache = details.get("cached_tokens"), details.get("cache_write_tokens")
        draft.report(usage.get("input_tokens"), usage.get("output_tokens"), *cache, cost=usage.get("cost"))
        if status == "failed":
            raise ServerError(response.get("error") or "The server failed in the middle of its reply.")
        for index, item in enumerate(response.get("output") or ()):
            if index not in self._layout:
                self._item(index, item)
        filtered = (response.get("incomplete_details") or {}).get("reason") == "content_filter"
        draft.finish = "complete" if status == "completed" else "refusal" if filtered else "length"
        draft.closed = True
        layout = [self._layout[index] for index in sorted(self._layout)]
        if not all(
            entry["reasoning"].keys() & {"encrypted_content", "content"} for entry in layout if "reasoning" in entry
        ):
            # Ids would point at reasoning that the server has not kept.
            layout = [entry | {"id": None} for entry in layout if "reasoning" not in entry]
        draft.replay["layout"] = layout


WIRE = WireFormat("responses", _body, _Reader)
