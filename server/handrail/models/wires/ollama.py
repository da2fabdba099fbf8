"""Ollama's own chat. Unlike its compatible one, it takes a window, and can refuse to drop old messages."""

from functools import partial

from handrail.core.messages import Json, Message, Prompt, Reply, Request, Result
from handrail.models.http.failures import ServerError
from handrail.models.providers.capabilities import ServerCapabilities
from handrail.models.wires import common
from handrail.models.wires.common import WireFormat, present
from handrail.models.wires.draft import Draft
from handrail.models.wires.schemas import tool_definition


def _body(request: Request, server: ServerCapabilities) -> Json:
    sampling = request.sampling
    system = [{"role": "system", "content": request.system}] if request.system else []
    return present(
        model=server.endpoint.model,
        messages=common.json_list([*system, *common.encoded(request.messages, server, _message)]),
        tools=[{"type": "function", "function": tool_definition(tool, None)} for tool in request.tools],
        stream=True,
        truncate=False,
        shift=False,
        think=False if sampling.reasoning_effort == "none" else sampling.reasoning_effort,
        options=present(
            num_ctx=request.window,
            num_predict=sampling.max_tokens,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            stop=list(sampling.stop),
        ),
    )


def _message(message: Message, server: ServerCapabilities) -> Json:
    match message:
        case Prompt():
            return present(role="user", content=message.text, images=[image.data for image in message.images])
        case Result():
            return {"role": "tool", "content": message.text, "tool_name": message.tool, "tool_call_id": message.call_id}
        case Reply():
            calls = [
                {"id": call.id, "function": {"name": call.name, "arguments": common.arguments_object(call) or {}}}
                for call in message.calls
            ]
            thinking = message.reasoning if server.replay(message) else None
            return present(role="assistant", content=message.text, thinking=thinking, tool_calls=calls)


def _read(draft: Draft, line: Json) -> None:
    if line.get("error"):
        raise ServerError(line)
    message = line.get("message") or {}
    if thinking := message.get("thinking"):
        draft.add_text("reasoning", thinking)
        draft.replay["reasoning_field"] = "thinking"
    draft.add_text("text", message.get("content"))
    for call in message.get("tool_calls") or ():
        function = call["function"]
        draft.extend(draft.open_call(), id=call.get("id"), name=function["name"], arguments=function.get("arguments"))
    if line.get("done"):
        draft.report(line.get("prompt_eval_count"), line.get("eval_count"))
        draft.finish = "length" if line.get("done_reason") == "length" else "complete"
        draft.closed = True


WIRE = WireFormat(
    "/api/chat", _body, lambda draft: partial(_read, draft), lambda schema: {"format": schema}, json_lines=True
)
