"""The interfaces between the loop and its models, tools, files and store."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal, Protocol

from handrail.core.messages import Delta, Json, ModelInfo, Reply, Request, ToolCall, ToolSpec, Usage
from handrail.errors import StopReason
from handrail.events import Approval, ApprovalRequest, Cause, Event, FileChange, FileEdit, Redirect, ToolStatus

# Receives a reply as it streams, and each usage report, of which the last counts. It may raise to cut the stream.
Listener = Callable[[Delta | Usage], None]
# Wraps one request for a reply, and yields its listener.
Attempt = Callable[[], AbstractContextManager[Listener]]
# Gets what the session has spent, and the next request's estimated input. False ends the turn.
MaySpend = Callable[[Usage, Usage], Awaitable[bool]]
# Gets a written file's path and contents, and returns its problems.
Verifier = Callable[[Path, bytes], Awaitable[Sequence[str]]]


class Wording(Protocol):
    """A front end's way to word a cause for its users: what happened, and how to go on."""

    def __call__(self, cause: Cause, reason: StopReason | None = None) -> str:
        """Returns the message to show. `reason` is given if the cause ended a turn."""


class ChangeTracker(Protocol):
    """Knows which files the current turn has changed, by whatever call."""

    def changed_files(self) -> Sequence[FileChange] | None:
        """Returns None if changes are not being recorded."""

    async def recover(self) -> None:
        """Finishes the record of a turn whose process was killed."""


class Model(Protocol):
    """One model at one endpoint."""

    @property
    def info(self) -> ModelInfo: ...

    async def start(self) -> None:
        """Launches a server or asks one about the model, which may complete `info`. Repeating it is free."""

    async def complete(self, request: Request, listen: Listener) -> Reply:
        """Makes one attempt, and raises ModelError if it fails. Call ids may be empty or repeated."""

    def cost(self, usage: Usage, *, at_most: bool = False) -> float | None:
        """Returns dollars, or None if no price is known. `at_most` prices all input as a write to the cache."""

    async def aclose(self) -> None: ...


class Responder(Protocol):
    """The loop's view of its models: context, budget, retries and fallbacks lie behind it."""

    async def respond(self, attempt: Attempt) -> Reply:
        """Gets the next reply, entering `attempt` for each request that it sends."""

    def switch(self, why: str) -> None:
        """Moves to the next fallback model, if there is one."""


@dataclass(frozen=True)
class Nudge:
    """Tells the model something in its next request. `action` may also hand over to a fallback, or add randomness."""

    message: str
    guard: str = "custom"
    action: Redirect = "nudge"


@dataclass(frozen=True)
class Stop:
    """Ends the turn. The message says what happened and how to go on."""

    reason: StopReason
    message: str
    guard: str = "custom"

    @property
    def cause(self) -> Cause:
        return Cause(kind="guard", text=self.message, data={"guard": self.guard})


@dataclass(frozen=True, kw_only=True)
class KnownStop(Stop):
    """A stop of Handrail's own. The message only says what happened, and the front end adds the way on."""

    kind: str
    data: Json = field(default_factory=dict)

    @property
    def cause(self) -> Cause:
        return Cause(kind=self.kind, text=self.message, data=self.data)


Verdict = Nudge | Stop | None


class Workspace(Protocol):
    """The files as the user sees them. Paths are absolute, with links resolved. Failures are OSError."""

    async def open(self, path: Path) -> BinaryIO:
        """Opens the editor's buffer if it holds the file, else the file."""

    async def write(self, path: Path, data: bytes) -> None:
        """Writes atomically, keeping the mode and making missing folders. The data is on disk when it returns."""


@dataclass(frozen=True)
class Outcome:
    """What a call brought back.

    `changed` maps the name of each file that it wrote to a digest of the new bytes. `cause` says why it did not run.
    """

    text: str
    status: ToolStatus = "ok"
    exit_code: int | None = None
    timed_out: bool = False
    diff: str | None = None
    changed: Mapping[str, str] = field(default_factory=dict)
    cause: Cause | None = None


@dataclass(frozen=True)
class PreparedCall:
    """What a call would do, worked out before anyone is asked. Paths are absolute, with links resolved.

    One that is not `read_only` and names no `writes` may change anything. With `keeps_own_time`, `tool_timeout` does
    not apply. The user is shown `diff` when asked, and an editor can open `edit` in its diff view.
    """

    run: Callable[[], Awaitable[Outcome]]
    summary: str
    read_only: bool = False
    reads: Sequence[Path] = ()
    writes: Sequence[Path] = ()
    command: str | None = None
    edit: FileEdit | None = None
    diff: str | None = None
    keeps_own_time: bool = False
    # Where a session has a sandbox: whether the command runs inside it, or asks to leave it.
    sandbox: Literal["inside", "leave"] | None = None


@dataclass(frozen=True)
class Tool:
    """A tool as the pipeline runs it.

    `prepare` validates the arguments and changes nothing. Calls to the tools named in `after` run first.
    """

    spec: ToolSpec
    prepare: Callable[["Invocation"], Awaitable[PreparedCall]]
    read_only: bool = False
    after: Sequence[str] = ()
    retries: int | None = None
    output_limit: int | None = None


@dataclass
class Invocation:
    """One call on its way through the pipeline. The prepare stage fills in `arguments` and `plan`."""

    call: ToolCall
    tool: Tool | None
    output_limit: int
    show_output: Callable[[str], None]
    arguments: Json = field(default_factory=dict)
    plan: PreparedCall = field(init=False)

    @property
    def name(self) -> str:
        return self.call.name


Handler = Callable[[Invocation], Awaitable[Outcome]]
Stage = Callable[[Invocation, Handler], Awaitable[Outcome]]
# The places for a feature's stage, outermost first. All lie inside approval, and outside retries and the timeout.
Slot = Literal["approved", "verify", "cache", "record"]
Approver = Callable[[ApprovalRequest], Awaitable[Approval]]


class Store(Protocol):
    """Append-only logs of events, one a session."""

    def create(self, workspace: Path) -> str:
        """Starts a session, and returns its id."""

    def append(self, event: Event) -> None: ...

    def events(self, session_id: str, after: int = 0) -> Iterable[Event]:
        """Returns the events whose `seq` is above `after`, in order."""

    def lock(self, session_id: str) -> AbstractContextManager[object]:
        """Makes the caller the session's one writer, or raises at once."""
