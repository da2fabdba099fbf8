"""The events of a session. `--json`, JSON-RPC, the store and the Python API all use these types."""

from functools import cache
from typing import Annotated, ClassVar, Literal

from pydantic import Field, TypeAdapter

from handrail.core.messages import Finish, Image, Json, Purpose, ToolCall, Usage, Wire
from handrail.errors import HandrailError, StopReason

ToolStatus = Literal["ok", "error", "rejected", "cancelled", "interrupted"]
CompactionStep = Literal["mask", "summarise", "drop"]
Redirect = Literal["nudge", "switch_model", "raise_temperature"]
Decision = Literal["once", "session", "always", "reject"]


class Cause(Wire):
    """Why something failed, stopped, was refused or is reported.

    `text` says what happened and names no flag or button. A front end adds the way on from `kind` and `data`.
    """

    kind: str
    text: str
    data: Json = Field(default_factory=dict)

    @classmethod
    def of(cls, error: HandrailError) -> "Cause":
        return cls(kind=error.kind, text=str(error), data=error.data)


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
    """Asks the user whether a call may run.

    `reason` says why it asks. `rules` are what "session" or "always" would add; if empty, offer neither.
    """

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
    """The user's answer to an `ApprovalRequest`. `command` replaces the proposed command."""

    decision: Decision
    feedback: str | None = None
    command: str | None = None


class FileChange(Wire):
    path: str
    kind: Literal["added", "modified", "deleted"]


class Budget(Wire):
    tokens: int | None = None
    usd: float | None = None


class Check(Wire):
    """One run of the `until` command."""

    command: str
    passed: bool


class _Event(Wire):
    """The base of all events. `seq` counts a session's stored events from 1, and is 0 in those only shown."""

    _stored: ClassVar[bool] = True
    type: str
    session_id: str = ""
    seq: int = 0


class _LiveEvent(_Event):
    _stored: ClassVar[bool] = False


class TurnStarted(_Event):
    """A turn began, under this budget."""

    type: Literal["turn_started"] = "turn_started"
    budget: Budget | None = None


class UserMessage(_Event):
    """A message reached the conversation. A `steering` one joined work that was under way.

    `queue_id` is set if it waited in the queue first.
    """

    type: Literal["user_message"] = "user_message"
    text: str
    attachments: list[Attachment] = Field(default_factory=list)
    images: list[Image] = Field(default_factory=list)
    steering: bool = False
    queue_id: str | None = None


class MessageQueued(_Event):
    """A message began to wait. It leaves the queue with the `user_message` that has its `queue_id`."""

    type: Literal["message_queued"] = "message_queued"
    queued: UserMessage


class MessagesWithdrawn(_Event):
    """The user took waiting messages back."""

    type: Literal["messages_withdrawn"] = "messages_withdrawn"
    queue_ids: list[str]


class SettingsChanged(_Event):
    """The session's own settings changed. These are all of them now."""

    type: Literal["settings_changed"] = "settings_changed"
    settings: Json


class GrantsChanged(_Event):
    """What is allowed for this session changed. These are all of its grants now, each a `kind` and a `value`."""

    type: Literal["grants_changed"] = "grants_changed"
    grants: list[dict[str, str]]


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
    """The one result of a call. The model reads `output`.

    `changed` maps each changed path to a content hash. `cause` says why the call was not allowed to run.
    """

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
    cause: Cause | None = None


class GuardActed(_Event):
    """A guard rail stepped in. `message` says what it saw; the model reads it too, unless it is a stop."""

    type: Literal["guard_acted"] = "guard_acted"
    guard: str
    action: Literal[Redirect, "stop"]
    message: str


class CheckRan(_Event):
    """The `until` command ran after an answer. If it failed, a `guard_acted` with its output follows."""

    type: Literal["check_ran"] = "check_ran"
    check: Check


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
    cause: Cause | None = None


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
    """Messages before `drop_before` left the context, and results before `mask_before` lost their text.

    Earlier briefs and plans stay in spite of `drop_before`, unless they lie before `unpin_before`.
    """

    type: Literal["compacted"] = "compacted"
    step: CompactionStep
    drop_before: int
    mask_before: int
    unpin_before: int = 0
    memory_tokens: int
    tokens_before: int
    tokens_after: int


class FilesChanged(_Event):
    """What the turn's calls changed. `turn` is the `seq` of its `turn_started`."""

    type: Literal["files_changed"] = "files_changed"
    turn: int
    files: list[FileChange]


class Undone(_Event):
    """A turn's changes were taken back, or with `redo` put back.

    `kept` maps each path that was left alone to the reason, and `kept_kinds` to that reason's kind.
    """

    type: Literal["undone"] = "undone"
    turn: int
    restored: list[str]
    kept: dict[str, str] = Field(default_factory=dict)
    kept_kinds: dict[str, str] = Field(default_factory=dict)
    redo: bool = False


class Rewound(_Event):
    """Events from `to` up to this one left the conversation. What they cost still counts."""

    type: Literal["rewound"] = "rewound"
    to: int


class TurnEnded(_Event):
    """A turn's last event. `usage` totals the session.

    `answer` is the text of the turn's last reply, `changed` the paths that it changed, and `refused` the number of
    its calls that were not approved. `cause` is null if it completed, and `check` if the `until` command never ran.
    """

    type: Literal["turn_ended"] = "turn_ended"
    reason: StopReason
    message: str
    usage: Usage
    answer: str = ""
    changed: list[str] = Field(default_factory=list)
    refused: int = 0
    cause: Cause | None = None
    check: Check | None = None


Event = (
    TurnStarted
    | UserMessage
    | MessageQueued
    | MessagesWithdrawn
    | SettingsChanged
    | GrantsChanged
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
    | CheckRan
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
    """Returns the typed event for one decoded JSON object."""
    return _adapter().validate_python(data)
