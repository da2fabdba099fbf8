"""Scripted replies on each wire format, and a way to ask a model for one reply."""

import asyncio
import json
from contextlib import aclosing
from dataclasses import dataclass, field

from handrail.app.sessions import Sessions
from handrail.app.wiring import model_context
from handrail.core.messages import Delta, Prompt, Request, ToolSpec, Usage
from handrail.errors import ModelError
from handrail.frontends.text.wording import CommandLineWording
from handrail.models.providers.connect import primary_model
from tests.support.model import Raw, Say, sse

WORDING = CommandLineWording()
APIS = ("chat", "responses", "anthropic", "ollama")
PATHS = {"/v1/chat/completions", "/v1/responses", "/v1/messages", "/api/chat"}
READ = ToolSpec(
    "read_file",
    "Reads a file.",
    {
        "type": "object",
        "properties": {"path": {"type": "string"}, "limit": {"type": "integer", "minimum": 1}},
        "required": ["path"],
    },
)


def delta(finish=None, **fields):
    """One Chat Completions chunk."""
    return sse({"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})


def reply_on(api, text="", calls=(), thinking="", usage=(100, 10)):
    """`calls` are (id, name, arguments)."""
    if api == "chat":
        return Say(text, [call[1:] for call in calls], usage, reasoning=thinking)
    events = {"responses": _responses, "anthropic": _anthropic, "ollama": _ollama}[api](text, calls, thinking, usage)
    return Raw([f"{json.dumps(event)}\n".encode() if api == "ollama" else sse(event) for event in events])


def _responses(text, calls, thinking, usage):
    summary = [{"type": "summary_text", "text": thinking}]
    items = [{"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "SEALED"}] if thinking else []
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary", "content": content})
    for call_id, name, arguments in calls:
        call = {"call_id": call_id, "name": name, "arguments": json.dumps(arguments)}
        items.append({"type": "function_call", "id": "fc_1", **call})
    for index, item in enumerate(items):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    counts = {"input_tokens": usage[0], "output_tokens": usage[1]}
    yield {"type": "response.completed", "response": {"output": items, "usage": counts}}


def _anthropic(text, calls, thinking, usage):
    blocks = []
    if thinking:
        pieces = [{"type": "thinking_delta", "thinking": thinking}, {"type": "signature_delta", "signature": "SEALED"}]
        blocks.append(({"type": "thinking", "thinking": ""}, pieces))
    if text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": text}]))
    for call_id, name, arguments in calls:
        piece = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        blocks.append(({"type": "tool_use", "id": call_id, "name": name, "input": {}}, [piece]))
    yield {"type": "message_start", "message": {"usage": {"input_tokens": usage[0], "output_tokens": 1}}}
    for index, (block, pieces) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": piece} for piece in pieces)
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": usage[1]}}
    yield {"type": "message_stop"}


def _ollama(text, calls, thinking, usage):
    tool_calls = [{"function": {"name": name, "arguments": arguments}} for _, name, arguments in calls]
    yield {"message": {"role": "assistant", "content": text, "thinking": thinking, "tool_calls": tool_calls}}
    yield {"done": True, "done_reason": "stop", "prompt_eval_count": usage[0], "eval_count": usage[1]}


@dataclass
class Heard:
    """What came of one request."""

    reply: object = None
    error: ModelError | None = None
    info: object = None
    pieces: list = field(default_factory=list)
    notices: list = field(default_factory=list)

    @property
    def usage(self):
        return next((piece for piece in reversed(self.pieces) if isinstance(piece, Usage)), None)

    @property
    def calls(self):
        return [(call.name, json.loads(call.arguments)) for call in self.reply.calls]

    def streamed(self, kind="text"):
        return "".join(piece.text for piece in self.pieces if isinstance(piece, Delta) and piece.kind == kind)


def request_of(*messages, **fields):
    return Request(
        **{"system": "Be brief.", "window": 8192, "tools": [READ], **fields}, messages=messages or [Prompt("Hi.")]
    )


def context_of(project, settings, notices=None):
    """What a model needs to connect under these settings. `notices` gets what the command line would print."""
    notices = [] if notices is None else notices
    return model_context(Sessions(WORDING, settings).config(project.root), lambda cause: notices.append(WORDING(cause)))


def ask(project, *replies, request=None, times=1, **settings):
    """Plays the replies to the model that the settings name, by default `m` at the scripted server."""

    async def go():
        values = {"model": "m", "base_url": project.model.url, **settings}
        async with aclosing(await primary_model(context_of(project, values, heard.notices))) as model:
            await model.start()
            try:
                with WORDING.rewording():
                    for _ in range(times):
                        heard.reply = await model.complete(request or request_of(), heard.pieces.append)
            except ModelError as error:
                heard.error = error
            heard.info = model.info

    heard = Heard()
    project.model.play(*replies)
    asyncio.run(go())
    return heard
