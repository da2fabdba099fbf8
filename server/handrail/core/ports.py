"""The seams between the loop and everything concrete."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol

from handrail.core.messages import Delta, Json, ModelInfo, Reply, Request, ToolCall, ToolSpec, Usage
from handrail.errors import StopReason
from handrail.events import Approval, ApprovalRequest, Event, FileEdit, Redirect, ToolStatus

# Hears a reply as it streams, and each usage report, of which the last counts. It may raise to cut the stream.
Listener = Callable[[Delta | Usage], None]


class Model(Protocol):
    """One model at one endpoint."""

    @property
    def info(self) -> ModelInfo: ...

    async def start(self) -> None:
        """Launches a server or asks one about the model, which may complete `info`. Repeating it is free."""

    async def complete(self, request: Request, listen: Listener) -> Reply:
        """Makes one attempt, and raises ModelError if it fails. Call ids may be empty or repeated."""

    def cost(self, usage: Usage, *, at_most: bool = False) -> float | None:
        """Dollars, or None with no known price. `at_most` prices input at its dearest, a cache write."""

    async def aclose(self) -> None: ...


class Responder(Protocol):
    """The loop's view of its models: context, budget, retries and fallbacks lie behind it."""

    async def respond(self, listener: Callable[[], Listener]) -> Reply:
        """Takes a new listener for each attempt."""

    def switch(self, why: str) -> None: ...


@dataclass(frozen=True)
class Nudge:
    """Tells the model something in its next request. `action` may also hand over to a fallback, or heat sampling."""

    message: str
    guard: str = "custom"
    action: Redirect = "nudge"


@dataclass(frozen=True)
class Stop:
    """Ends the turn. The message says what happened and how to go on."""

    reason: StopReason
    message: str
    guard: str = "custom"


Verdict = Nudge | Stop | None


class Workspace(Protocol):
    """The files as the user sees them. Paths are absolute, with links resolved. Failures are OSError."""

    async def open(self, path: Path) -> BinaryIO:
        """The editor's buffer if it holds the file, else the file."""

    async def write(self, path: Path, data: bytes) -> None:
        """Atomic, keeps the mode, and makes missing folders. The data is on disk when it returns."""


@dataclass(frozen=True)
class Outcome:
    """What a call brought back."""

    text: str
    status: ToolStatus = "ok"
    exit_code: int | None = None
    timed_out: bool = False
    diff: str | None = None
    changed: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PreparedCall:
    """What a call would do, worked out before anyone is asked. Paths are absolute, with links resolved.

    A plan that is not `read_only` and names no `writes` may change anything.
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


@dataclass(frozen=True)
class Tool:
    """`plan` validates the arguments and changes nothing. Calls to the tools named in `after` run first."""

    spec: ToolSpec
    plan: Callable[["Invocation"], Awaitable[PreparedCall]]
    read_only: bool = False
    after: Sequence[str] = ()
    retries: int | None = None
    output_limit: int | None = None


@dataclass
class Invocation:
    """One call on its way through the pipeline. The planning stage fills in `arguments` and `plan`."""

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
Approver = Callable[[ApprovalRequest], Awaitable[Approval]]


class Store(Protocol):
    """Append-only logs of events, one a session."""

    def create(self, workspace: Path) -> str:
        """Starts a session, and returns its id."""

    def append(self, event: Event) -> None: ...

    def events(self, session_id: str, after: int = 0) -> Iterable[Event]:
        """In order, those whose `seq` is above `after`."""

    def lock(self, session_id: str) -> AbstractContextManager[object]:
        """Makes the caller the session's one writer, or raises at once."""
