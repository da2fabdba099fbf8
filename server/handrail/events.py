"""The one schema of `--json`, the JSON-RPC bridge, the store and the Python API."""

from functools import cache
from typing import Annotated, ClassVar, Literal

from pydantic import Field, TypeAdapter

from handrail.core.messages import Finish, Image, Json, Purpose, ToolCall, Usage, Wire
from handrail.errors import StopReason

ToolStatus = Literal["ok", "error", "rejected", "cancelled", "interrupted"]
CompactionStep = Literal["mask", "summarise", "drop"]
Redirect = Literal["nudge", "switch_model", "raise_temperature"]
Decision = Literal["once", "session", "always", "reject"]


class Attachment(Wire):
    """Material that goes with a message: a file, a selection, problems, a terminal's output."""

    label: str
    text: str


class FileEdit(Wire):
    """A proposed change. `before` is None for a new file."""

    path: str
    before: str | None
    after: str


class ApprovalRequest(Wire):
    """`reason` says why it asks. `rules` are what "session" or "always" would add; if empty, offer neither."""

    session_id: str
    call_id: str
    tool: str
    arguments: Json
    summary: str
    reason: str
    rules: list[str] = Field(default_factory=list)
    command: str | None = None
    diff: str | None = None
    edit: FileEdit | None = None


class Approval(Wire):
    """`command` replaces the proposed command."""

    decision: Decision
    feedback: str | None = None
    command: str | None = None


class FileChange(Wire):
    path: str
    kind: Literal["added", "modified", "deleted"]


class Budget(Wire):
    tokens: int | None = None
    usd: float | None = None


class _Event(Wire):
    """`seq` counts a session's stored events from 1, and is 0 in those that are only shown."""

    _stored: ClassVar[bool] = True
    type: str
    session_id: str = ""
    seq: int = 0


class _LiveEvent(_Event):
    _stored: ClassVar[bool] = False


class TurnStarted(_Event):
    """A turn began."""

    type: Literal["turn_started"] = "turn_started"


class UserMessage(_Event):
    """A message reached the conversation. A `steering` one joined work that was under way."""

    type: Literal["user_message"] = "user_message"
    text: str
    attachments: list[Attachment] = Field(default_factory=list)
    images: list[Image] = Field(default_factory=list)
    steering: bool = False


class QueueChanged(_LiveEvent):
    """The messages that still wait."""

    type: Literal["queue_changed"] = "queue_changed"
    steering: list[str]
    follow_ups: list[str]


class RequestStarted(_LiveEvent):
    """A request is on its way. Deltas that no `assistant_message` followed are void."""

    type: Literal["request_started"] = "request_started"
    model: str
    purpose: Purpose
    round: int
    max_rounds: int
    context_tokens: int
    context_window: int
    budget: Budget


class TextDelta(_LiveEvent):
    """A piece of the answer."""

    type: Literal["text_delta"] = "text_delta"
    text: str


class ReasoningDelta(_LiveEvent):
    """A piece of the model's reasoning."""

    type: Literal["reasoning_delta"] = "reasoning_delta"
    text: str


class UsageEstimated(_LiveEvent):
    """The session's total while a reply streams."""

    type: Literal["usage_estimated"] = "usage_estimated"
    total: Usage


class RequestEnded(_Event):
    """What one request cost, and the session so far. `counted_tokens` is Handrail's own count of its input."""

    type: Literal["request_ended"] = "request_ended"
    model: str
    purpose: Purpose
    usage: Usage
    total: Usage
    counted_tokens: int
    context_window: int


class AssistantMessage(_Event):
    """A whole reply. `replay` is opaque data that its provider wants back."""

    type: Literal["assistant_message"] = "assistant_message"
    text: str
    reasoning: str = ""
    calls: list[ToolCall] = Field(default_factory=list)
    finish: Finish = "complete"
    model: str = ""
    replay: Json | None = None


class ApprovalRequested(_LiveEvent):
    """A call waits for the user."""

    type: Literal["approval_requested"] = "approval_requested"
    call_id: str
    tool: str
    summary: str


class ApprovalResolved(_LiveEvent):
    """The prompt is over. `decision` is null if it was cancelled."""

    type: Literal["approval_resolved"] = "approval_resolved"
    call_id: str
    decision: Decision | None


class ToolStarted(_Event):
    """A call was allowed and runs."""

    type: Literal["tool_started"] = "tool_started"
    call_id: str
    tool: str
    summary: str


class ToolOutput(_LiveEvent):
    """A piece of a running command's output."""

    type: Literal["tool_output"] = "tool_output"
    call_id: str
    text: str


class ToolResult(_Event):
    """The one result of a call. The model reads `output`; `changed` maps each changed path to a content hash."""

    type: Literal["tool_result"] = "tool_result"
    call_id: str
    tool: str
    status: ToolStatus
    output: str
    summary: str = ""
    exit_code: int | None = None
    timed_out: bool = False
    diff: str | None = None
    changed: dict[str, str] = Field(default_factory=dict)


class GuardActed(_Event):
    """A guard rail stepped in. `message` says what it saw; the model reads it too, unless it is a stop."""

    type: Literal["guard_acted"] = "guard_acted"
    guard: str
    action: Literal[Redirect, "stop"]
    message: str


class ModelSwitched(_Event):
    """A fallback model answers for the rest of the turn."""

    type: Literal["model_switched"] = "model_switched"
    previous: str
    model: str
    message: str


class WindowLearned(_Event):
    """An overflow error showed that a model's window is smaller than `assumed`."""

    type: Literal["window_learned"] = "window_learned"
    model: str
    tokens: int
    assumed: int


class Notice(_LiveEvent):
    """Information for the user alone."""

    type: Literal["notice"] = "notice"
    level: Literal["info", "warning"] = "info"
    message: str


class Note(_Event):
    """Something that Handrail told the model, such as that plan mode is on."""

    type: Literal["note"] = "note"
    topic: Literal["plan_on", "plan_off", "goal"]
    text: str


class InstructionsLoaded(_Event):
    """A subfolder's instructions. They survive compaction."""

    type: Literal["instructions_loaded"] = "instructions_loaded"
    path: str
    text: str


class MemoryWritten(_Event):
    """An observation adds to the memory; a reflection replaces all of it."""

    type: Literal["memory_written"] = "memory_written"
    kind: Literal["observation", "reflection"]
    text: str


class Compacted(_Event):
    """Messages before `drop_before` left the context, and results before `mask_before` lost their text."""

    type: Literal["compacted"] = "compacted"
    step: CompactionStep
    drop_before: int
    mask_before: int
    memory_tokens: int
    tokens_before: int
    tokens_after: int


class FilesChanged(_Event):
    """What the turn's calls changed. `turn` is the `seq` of its `turn_started`."""

    type: Literal["files_changed"] = "files_changed"
    turn: int
    files: list[FileChange]


class Undone(_Event):
    """A turn's changes were taken back, or with `redo` put back. `kept` maps untouched paths to the reason."""

    type: Literal["undone"] = "undone"
    turn: int
    restored: list[str]
    kept: dict[str, str] = Field(default_factory=dict)
    redo: bool = False


class Rewound(_Event):
    """Events from `to` up to this one left the conversation. What they cost still counts."""

    type: Literal["rewound"] = "rewound"
    to: int


class TurnEnded(_Event):
    """A turn's last event. `usage` totals the session."""

    type: Literal["turn_ended"] = "turn_ended"
    reason: StopReason
    message: str
    usage: Usage


Event = (
    TurnStarted
    | UserMessage
    | QueueChanged
    | RequestStarted
    | TextDelta
    | ReasoningDelta
    | UsageEstimated
    | RequestEnded
    | AssistantMessage
    | ApprovalRequested
    | ApprovalResolved
    | ToolStarted
    | ToolOutput
    | ToolResult
    | GuardActed
    | ModelSwitched
    | WindowLearned
    | Notice
    | Note
    | InstructionsLoaded
    | MemoryWritten
    | Compacted
    | FilesChanged
    | Undone
    | Rewound
    | TurnEnded
)


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Annotated[Event, Field(discriminator="type")])


def parse_event(data: Json) -> Event:
    """The typed event for one decoded JSON object."""
    return _adapter().validate_python(data)
