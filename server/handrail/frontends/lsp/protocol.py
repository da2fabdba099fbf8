"""Handrail's own JSON-RPC methods. The extension's TypeScript types are generated from this file."""

from typing import Annotated, Literal

from pydantic import Field

from handrail.core.messages import Image, Json, Wire
from handrail.core.reports import ContextBreakdown, Probe, Provider, SessionSummary, SlashCommand
from handrail.events import Approval, ApprovalRequest, Attachment, Budget, Event, Undone

Seq = Annotated[int, Field(gt=0, lt=2**53)]


class Empty(Wire):
    pass


class SessionRef(Wire):
    session_id: str


class ConfigureParams(Wire):
    """Replaces what was given before. `settings` has the names of `config.toml`; `keys` those of variables."""

    settings: Json = Field(default_factory=dict)
    keys: dict[str, str] = Field(default_factory=dict)


class Providers(Wire):
    providers: list[Provider]


class Grants(Wire):
    """What was allowed with "always" in the session's folder, and with "session" in this session."""

    rules: list[str]
    session_rules: list[str]


class RevokeParams(SessionRef):
    rules: list[str]


class NewParams(Wire):
    """Starts a session in `folder`, a file URI; by default in the `rootUri`."""

    folder: str | None = None


class LoadParams(SessionRef):
    """Asks for a session's events: with `limit`, only the last ones, or the last whose `seq` is below `before`."""

    limit: Seq | None = None
    before: Seq | None = None


class Events(Wire):
    events: list[Event]


class ListParams(Wire):
    search: str = ""


class SessionList(Wire):
    sessions: list[SessionSummary]


class RenameParams(SessionRef):
    title: str


class MoveParams(SessionRef):
    """Names the file URI of a session's folder, after that was renamed or moved."""

    folder: str


class Exported(Wire):
    markdown: str


class SessionSettings(SessionRef):
    """Replaces this session's own settings, which beat all others. With `merge`, those not named stay."""

    settings: Json
    merge: bool = False


class SessionInfo(Wire):
    """The settings in force, whatever their source, and the messages that wait."""

    workspace: str
    busy: bool
    model: str | None
    fallback_models: list[str]
    profile: str
    plan: bool
    approve: Literal["none", "edits", "auto", "all"]
    approve_reads: bool
    approve_commands: bool
    allow: list[str]
    deny: list[str]
    auto_approve_tools: list[str]
    budget: Budget
    commands: list[SlashCommand]
    steering: list[str]
    follow_ups: list[str]


class UsageReport(Events):
    """Each request, compaction and guard action, and what fills the context now."""

    context: ContextBreakdown


class RewindParams(SessionRef):
    """Goes back. `to` is the `seq` of the first user message to leave the conversation."""

    to: Seq
    files: bool = False


class UndoParams(SessionRef):
    """Says what to undo: by default, all files of the last turn that changed any."""

    turn: Seq | None = None
    paths: list[str] | None = None


class VersionsParams(SessionRef):
    turn: Seq
    path: str


class Versions(Wire):
    """A file before and after a turn; null where it did not exist."""

    before: str | None
    after: str | None


class MessageParams(SessionRef):
    text: str
    attachments: list[Attachment] = Field(default_factory=list)
    images: list[Image] = Field(default_factory=list)


class WithdrawParams(SessionRef):
    text: str


class EventParams(SessionRef):
    event: Event


class DiagnosticsParams(Wire):
    """Asks for a file's problems. With `settle`, it has just been written: answer once they are fresh."""

    uri: str
    settle: bool


class Problem(Wire):
    """One of the editor's diagnostics. `line` counts from 1."""

    line: int
    severity: Literal["error", "warning"]
    message: str


class Problems(Wire):
    problems: list[Problem]


# Each method's params and result. A notification has no result.
Signature = tuple[type[Wire], type[Wire] | None]

TO_SERVER: dict[str, Signature] = {
    "handrail/configure": (ConfigureParams, Empty),
    "handrail/model/providers": (Empty, Providers),
    "handrail/model/test": (SessionRef, Probe),
    "handrail/session/new": (NewParams, SessionRef),
    "handrail/session/load": (LoadParams, Events),
    "handrail/session/close": (SessionRef, Empty),
    "handrail/session/list": (ListParams, SessionList),
    "handrail/session/rename": (RenameParams, Empty),
    "handrail/session/move": (MoveParams, Empty),
    "handrail/session/export": (SessionRef, Exported),
    "handrail/session/delete": (SessionRef, Empty),
    "handrail/session/configure": (SessionSettings, Empty),
    "handrail/session/trust": (SessionRef, Empty),
    "handrail/session/info": (SessionRef, SessionInfo),
    "handrail/session/usage": (SessionRef, UsageReport),
    "handrail/session/compact": (SessionRef, Empty),
    "handrail/session/rewind": (RewindParams, Empty),
    "handrail/files/undo": (UndoParams, Undone),
    "handrail/files/redo": (SessionRef, Undone),
    "handrail/files/versions": (VersionsParams, Versions),
    "handrail/grants/list": (SessionRef, Grants),
    "handrail/grants/revoke": (RevokeParams, Empty),
    "handrail/turn/start": (MessageParams, Empty),
    "handrail/turn/steer": (MessageParams, Empty),
    "handrail/turn/withdraw": (WithdrawParams, Empty),
    "handrail/turn/cancel": (SessionRef, Empty),
}
TO_CLIENT: dict[str, Signature] = {
    "handrail/event": (EventParams, None),
    "handrail/approve": (ApprovalRequest, Approval),
    "handrail/diagnostics": (DiagnosticsParams, Problems),
}
