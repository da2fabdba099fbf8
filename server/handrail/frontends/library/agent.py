"""One conversation, driven from Python."""

import asyncio
import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from handrail.app.host import Host
from handrail.app.sessions import Sessions
from handrail.core.messages import Usage
from handrail.core.ports import Stage, Store
from handrail.core.situation import Guard
from handrail.errors import StopReason, UsageError
from handrail.events import Approval, ApprovalRequest, Cause, Check, Event, TurnEnded, UserMessage
from handrail.frontends.library.functions import FunctionTool, build_tool
from handrail.frontends.library.hosting import HostsStore, as_async
from handrail.frontends.text.wording import LibraryWording
from handrail.settings.retries import ErrorPolicy
from handrail.settings.sources import checked

_CANCEL_SECONDS = 2
_SOURCE = "the arguments of Agent"


@dataclass(frozen=True)
class TurnResult:
    """One turn's `events`, and the fields of its `turn_ended`. `text` is that event's `answer`."""

    text: str
    reason: StopReason
    message: str
    usage: Usage
    events: list[Event]
    changed: list[str] = field(default_factory=list)
    refused: int = 0
    cause: Cause | None = None
    check: Check | None = None


class Agent:
    """One session. Further keyword arguments are settings, which hold for this agent and beat all other sources.

    Use one agent either synchronously (`run`, `close`) or in one event loop (`stream`, `aclose`).
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        workspace: str | os.PathLike[str] = ".",
        session: str | None = None,
        tools: Iterable[FunctionTool | Callable[..., Any]] = (),
        approver: Callable[[ApprovalRequest], Approval | Awaitable[Approval]] | None = None,
        may_spend: Callable[[Usage, Usage], bool | Awaitable[bool]] | None = None,
        verifier: Callable[[Path, bytes], Sequence[str] | Awaitable[Sequence[str]]] | None = None,
        error_policy: ErrorPolicy | None = None,
        store: Store | None = None,
        guards: Sequence[Guard] = (),
        stages: Sequence[Stage] = (),
        **settings: Any,
    ) -> None:
        checked(_SOURCE, {"error_policy": error_policy or {}})
        self._wording = LibraryWording()
        flags = settings | ({"model": model} if model else {})
        self._sessions = Sessions(self._wording, flags, _SOURCE, store=None if store is None else HostsStore(store))
        host = Host(
            approver=as_async(approver) if approver else None,
            may_spend=as_async(may_spend) if may_spend else None,
            verifier=as_async(verifier) if verifier else None,
            error_policy=error_policy,
            guards=guards,
            stages=stages,
        )
        with self._wording.rewording():
            folder, sessions = Path(workspace), self._sessions
            self._session = sessions.resume(session, folder, host) if session else sessions.create(folder, host)
        self._runner = asyncio.Runner()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turn: asyncio.Task[TurnEnded] | None = None
        self._closed = False
        for tool in tools:
            self.add_tool(tool)

    @property
    def session_id(self) -> str:
        return self._session.id

    def run(self, prompt: str) -> TurnResult:
        """Runs one turn to its end. Raises UsageError for wrong settings; all else ends the turn with a reason."""

        async def collect() -> list[Event]:
            return [event async for event in self.stream(prompt)]

        _refuse_inside_event_loop("run", "`async for event in agent.stream(prompt)`")
        events = self._runner.run(collect())
        ended = events[-1]
        assert isinstance(ended, TurnEnded)
        return TurnResult(
            ended.answer,
            ended.reason,
            ended.message,
            ended.usage,
            events,
            ended.changed,
            ended.refused,
            ended.cause,
            ended.check,
        )

    async def stream(self, prompt: str) -> AsyncGenerator[Event, None]:
        """Yields one turn's events, `turn_ended` last. Closing the stream early cancels the turn."""
        if self._closed:
            raise UsageError("This agent is closed. Go on with Agent(session=agent.session_id).")
        if self._turn:  # after a `break`, Python closes the last stream only a moment later
            await asyncio.wait([self._turn], timeout=_CANCEL_SECONDS)
        if self._session.busy:
            raise UsageError("A turn is running. Use `steer` or `follow_up`, or wait for its end.", kind="busy")
        self._loop = asyncio.get_running_loop()
        self._session.catch_up()
        turn = self._turn = self._session.send(UserMessage(text=prompt), check_model=True)
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        unsubscribe = self._session.subscribe(queue.put_nowait)
        turn.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while event := await queue.get():
                yield event
            with self._wording.rewording():
                turn.result()
        finally:
            unsubscribe()
            if not turn.done():
                await self._session.cancel()

    def steer(self, text: str) -> None:
        """Gives the model this text in its next request. Like `follow_up` and `cancel`, it works from any thread."""
        message = self._session.checked(UserMessage(text=text, steering=True))
        self._in_loop(lambda: self._session.enqueue(message))

    def follow_up(self, text: str) -> None:
        """Gives the model this text once it has answered."""
        message = self._session.checked(UserMessage(text=text))
        self._in_loop(lambda: self._session.enqueue(message))

    def cancel(self) -> None:
        self._in_loop(self._session.interrupt)

    def configure(self, **settings: Any) -> None:
        """Changes the session's settings for good: a budget or a rule at once, the model from the next turn."""
        checked(_SOURCE, settings)
        self._in_loop(lambda: self._session.configure(settings))

    def add_tool(self, tool: FunctionTool | Callable[..., Any]) -> None:
        """Offers the tool from the next request on, in place of any tool of the same name."""
        declared = tool if isinstance(tool, FunctionTool) else FunctionTool(tool)
        self._session.toolbox.add(build_tool(declared, self._session.root))

    def remove_tool(self, name: str) -> None:
        """Takes a tool away until `add_tool` gives it back."""
        toolbox = self._session.toolbox
        # An MCP server's tools, named SERVER__TOOL, are not known before it has started.
        if name not in toolbox.current() and ("__" not in name or name in toolbox.removed):
            raise UsageError(f"There is no tool {name!r}. The tools are: {', '.join(toolbox.current())}.")
        toolbox.remove(name)

    def close(self) -> None:
        """Ends background commands and servers, and closes connections."""
        if not self._closed:
            _refuse_inside_event_loop("close", "`await agent.aclose()`")
            with self._runner:
                self._runner.run(self.aclose())

    async def aclose(self) -> None:
        if not self._closed:
            self._closed = True
            await self._sessions.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _in_loop(self, action: Callable[[], None]) -> None:
        if self._loop and self._loop.is_running() and _running_loop() is not self._loop:
            self._loop.call_soon_threadsafe(action)
        else:
            action()


def _running_loop() -> asyncio.AbstractEventLoop | None:
    with suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None


def _refuse_inside_event_loop(method: str, instead: str) -> None:
    if _running_loop():
        raise UsageError(f"`{method}` cannot be used inside an event loop. Use {instead}.")
