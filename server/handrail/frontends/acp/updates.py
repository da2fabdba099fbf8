"""Events as session updates. A live turn and a loaded one take the same way."""

import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from acp import schema

from handrail import events
from handrail.core.messages import ToolCall
from handrail.core.ports import PreparedCall, Wording
from handrail.frontends.text.progress import describe_end, progress_line

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.UsageUpdate
    | schema.AvailableCommandsUpdate
)
_KINDS: dict[str, Literal["read", "search", "edit", "execute", "other"]] = {
    "read_file": "read",
    "load_skill": "read",
    "list_files": "search",
    "search": "search",
    "edit_file": "edit",
    "write_file": "edit",
    "shell": "execute",
}
_TITLE_CHARS = 200
_LIVE_OUTPUT_CHARS = 4_000


class Updates:
    def __init__(self, name_path: Callable[[Path | str], str], wording: Wording) -> None:
        self._wording = wording
        self._name_path = name_path
        self._streamed: set[str] = set()
        self._edits: dict[str, events.FileEdit] = {}
        self._outputs: dict[str, str] = {}
        self._needs_break = False

    def of(self, event: events.Event) -> Iterator[Update]:
        match event:
            case events.TurnStarted():
                self._needs_break = False
            case events.TextDelta():
                yield self._message(event.text, continues=event.type in self._streamed)
                self._streamed.add(event.type)
            case events.ReasoningDelta():
                self._streamed.add(event.type)
                yield schema.AgentThoughtChunk(content=_text(event.text))
            case events.RequestStarted():
                self._streamed.clear()
            case events.AssistantMessage():
                yield from self._reply(event)
            case events.RequestEnded(purpose="reply"):
                dollars = event.total.cost_usd
                cost = None if dollars is None else schema.Cost(amount=dollars, currency="USD")
                yield schema.UsageUpdate(used=event.usage.tokens, size=event.context_window, cost=cost)
            case events.ToolStarted():
                title = _title(event.tool, event.summary)
                yield schema.ToolCallProgress(tool_call_id=event.call_id, status="in_progress", title=title)
            case events.ToolOutput():
                tail = (self._outputs.get(event.call_id, "") + event.text)[-_LIVE_OUTPUT_CHARS:]
                self._outputs[event.call_id] = tail
                yield schema.ToolCallProgress(tool_call_id=event.call_id, content=[_code(tail)])
            case events.ToolResult():
                yield self._result(event)
            case (
                events.Notice(level="warning")
                | events.Notice(cause=events.Cause(kind="server"))
                | events.ModelSwitched()
            ):
                yield self._message(f"**Handrail:** {_literal(event.message)}")
            case events.FilesChanged() | events.TurnEnded(reason="completed" | "cancelled"):
                pass  # each call has shown its changes, and the prompt's answer says how it ended
            case events.TurnEnded():
                yield self._message(f"**Handrail:** {_literal(describe_end(event, self._wording))}")
            case _ if line := progress_line(event, self._wording):
                yield schema.AgentThoughtChunk(content=_text(f"\n\n{_literal(line)}\n\n"))

    def of_plan(self, call_id: str, plan: PreparedCall) -> Iterator[Update]:
        """Yields an allowed call's locations, which events do not carry."""
        if plan.edit:
            self._edits[call_id] = plan.edit
        if paths := [path for path in dict.fromkeys((*plan.writes, *plan.reads)) if not os.path.isdir(path)]:
            locations = [schema.ToolCallLocation(path=self._name_path(path)) for path in paths]
            yield schema.ToolCallProgress(tool_call_id=call_id, locations=locations)

    def question(self, request: events.ApprovalRequest) -> schema.ToolCallUpdate:
        """Returns the call for a permission request. Its title may be cut, so its content holds all that would run."""
        why = schema.ContentToolCallContent(content=_text(_literal(request.reason)))
        if request.tool == "network" and not request.arguments:  # about a command that runs, whose card must stay
            return schema.ToolCallUpdate(tool_call_id=request.call_id, content=[why])
        what = self._diff(request.edit) if request.edit else _code(request.diff or request.command or request.summary)
        return schema.ToolCallUpdate(
            tool_call_id=request.call_id,
            title=_title(request.tool, request.command or request.summary),
            kind=_KINDS.get(request.tool, "other"),
            status="pending",
            raw_input=request.arguments,
            content=[what, why],
        )

    def _message(self, text: str, *, continues: bool = False) -> Update:
        """Returns a chunk of the answer. Clients join chunks, so an empty line sets separate messages apart."""
        gap = "\n\n" if self._needs_break and not continues else ""
        self._needs_break = True
        return schema.AgentMessageChunk(content=_text(gap + text))

    def _reply(self, reply: events.AssistantMessage) -> Iterator[Update]:
        if reply.reasoning and "reasoning_delta" not in self._streamed:
            yield schema.AgentThoughtChunk(content=_text(reply.reasoning))
        if reply.text and "text_delta" not in self._streamed:
            yield self._message(reply.text)
        self._streamed.clear()
        for call in reply.calls:
            self._needs_break = False
            kind = _KINDS.get(call.name, "other")
            yield schema.ToolCallStart(
                tool_call_id=call.id, title=call.name, kind=kind, status="pending", raw_input=_arguments(call)
            )

    def _result(self, result: events.ToolResult) -> Update:
        self._outputs.pop(result.call_id, None)
        edit = self._edits.pop(result.call_id, None)
        content: list[Any] = [_code(result.output)]
        if result.diff:
            content.insert(0, self._diff(edit) if edit else _code(result.diff, "diff"))
        return schema.ToolCallProgress(
            tool_call_id=result.call_id,
            title=_title(result.tool, result.summary),
            status="completed" if result.status == "ok" else "failed",
            content=content,
        )

    def _diff(self, edit: events.FileEdit) -> schema.FileEditToolCallContent:
        return schema.FileEditToolCallContent(
            path=_encodable(self._name_path(edit.path)),
            old_text=edit.before and _encodable(edit.before),
            new_text=_encodable(edit.after),
        )


def past_message(message: events.UserMessage) -> Iterator[Update]:
    """Yields a stored message of the user's. A client shows a live one itself."""
    yield schema.UserMessageChunk(content=_text(message.text))
    for image in message.images:
        yield schema.UserMessageChunk(content=schema.ImageContentBlock(data=image.data, mime_type=image.media_type))


def _arguments(call: ToolCall) -> object:
    try:
        arguments = json.loads(call.arguments, parse_constant=str)
        schema.ToolCallUpdate(tool_call_id="", raw_input=arguments).model_dump_json()
    except (ValueError, RecursionError):  # not JSON, or nothing that the SDK can send
        return _encodable(call.arguments)
    return arguments


def _title(tool: str, summary: str) -> str:
    title = " ".join((f"{tool}: {summary}" if summary else tool)[: 2 * _TITLE_CHARS].split())
    return _encodable(title if len(title) <= _TITLE_CHARS else f"{title[:_TITLE_CHARS]}…")


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=_encodable(text))


def _code(text: str, language: str = "") -> schema.ContentToolCallContent:
    """Wraps output in a Markdown fence that it cannot close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return schema.ContentToolCallContent(content=_text(f"{fence}{language}\n{text.rstrip()}\n{fence}"))


def _literal(text: str) -> str:
    """Escapes Markdown, so that a tool's or a server's words form no link, image or tag."""
    return re.sub(r"([\\\[<])", r"\\\1", text)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
