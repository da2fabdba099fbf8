"""One conversation, driven from Python."""

import asyncio
import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from handrail.assemble.runtime import Host, Runtime
from handrail.core.messages import Usage
from handrail.core.ports import Stage, Store
from handrail.core.situation import Guard
from handrail.errors import StopReason, UsageError
from handrail.events import Approval, ApprovalRequest, AssistantMessage, Event, TurnEnded, UserMessage
from handrail.frontends.library.functions import FunctionTool, build_tool
from handrail.frontends.library.hosting import as_async
from handrail.models.failover import ErrorPolicy
from handrail.settings import Config
from handrail.settings.sources import checked
from handrail.storage.sessions import SessionStore

_CANCEL_SECONDS = 2
_SOURCE = "the arguments of Agent"


@dataclass(frozen=True)
class TurnResult:
    """`text` is the last reply's. `reason`, `message` and `usage` are those of `turn_ended`."""

    text: str
    reason: StopReason
    message: str
    usage: Usage
    events: list[Event]


class Agent:
    """Further keyword arguments are settings, which beat the environment and the settings files.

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
        self._settings = settings | ({"model": model} if model else {})
        config = Config(Path(workspace), self._settings, _SOURCE)
        checked(_SOURCE, {"error_policy": error_policy or {}})
        self._own_store: SessionStore | None = None
        if store is None:
            store = self._own_store = SessionStore(config.home)
            session = session and self._own_store.resolve(session)
        host = Host(
            approver=as_async(approver) if approver else None,
            may_spend=as_async(may_spend) if may_spend else None,
            verifier=as_async(verifier) if verifier else None,
            error_policy=error_policy,
            guards=guards,
            stages=stages,
        )
        self._runtime = Runtime(config, store, session, host)
        self._runner = asyncio.Runner()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turn: asyncio.Task[TurnEnded] | None = None
        self._closed = False
        for tool in tools:
            self.add_tool(tool)

    @property
    def session_id(self) -> str:
        return self._runtime.id

    def run(self, prompt: str) -> TurnResult:
        """Runs one turn to its end. Raises UsageError for wrong settings; all else ends the turn with a reason."""

        async def collect() -> list[Event]:
            return [event async for event in self.stream(prompt)]

        _refuse_inside_event_loop("run", "`async for event in agent.stream(prompt)`")
        events = self._runner.run(collect())
        ended = events[-1]
        assert isinstance(ended, TurnEnded)
        text = next((event.text for event in reversed(events) if isinstance(event, AssistantMessage)), "")
        return TurnResult(text, ended.reason, ended.message, ended.usage, events)

    async def stream(self, prompt: str) -> AsyncGenerator[Event, None]:
        """Yields one turn's events, `turn_ended` last. Closing the stream early cancels the turn."""
        if self._closed:
            raise UsageError("This agent is closed. Go on with Agent(session=agent.session_id).")
        if self._turn:  # after a `break`, Python closes the last stream only a moment later
            await asyncio.wait([self._turn], timeout=_CANCEL_SECONDS)
        if self._runtime.session.busy:
            raise UsageError("A turn is running. Use `steer` or `follow_up`, or wait for its end.")
        self._loop = asyncio.get_running_loop()
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        unsubscribe = self._runtime.log.subscribe(queue.put_nowait)
        turn = None
        try:
            await self._runtime.connect()
            turn = self._turn = self._runtime.send(UserMessage(text=prompt))
            turn.add_done_callback(lambda _: queue.put_nowait(None))
            while event := await queue.get():
                yield event
            turn.result()
        finally:
            unsubscribe()
            if turn and not turn.done():
                await self._runtime.session.cancel()

    def steer(self, text: str) -> None:
        """The model hears this in its next request. Like `follow_up` and `cancel`, it works from any thread."""
        message = self._runtime.session.checked(UserMessage(text=text, steering=True))
        self._in_loop(lambda: self._runtime.session.enqueue(message))

    def follow_up(self, text: str) -> None:
        """The model gets this once it has answered."""
        message = self._runtime.session.checked(UserMessage(text=text))
        self._in_loop(lambda: self._runtime.session.enqueue(message))

    def cancel(self) -> None:
        self._in_loop(self._runtime.session.interrupt)

    def configure(self, **settings: Any) -> None:
        """Changes settings: a budget or a rule at once, the model from the next turn."""
        self._runtime.config.override(self._settings | settings, _SOURCE)
        self._settings |= settings

    def add_tool(self, tool: FunctionTool | Callable[..., Any]) -> None:
        """The next request offers it, in place of any tool of the same name."""
        built = build_tool(tool if isinstance(tool, FunctionTool) else FunctionTool(tool), self._runtime.config.root)
        self._runtime.tools[built.spec.name] = built

    def remove_tool(self, name: str) -> None:
        if self._runtime.tools.pop(name, None) is None:
            raise UsageError(f"There is no tool {name!r}. The tools are: {', '.join(self._runtime.tools)}.")

    def close(self) -> None:
        """Ends background commands and servers, and closes connections."""
        if not self._closed:
            _refuse_inside_event_loop("close", "`await agent.aclose()`")
            with self._runner:
                self._runner.run(self.aclose())

    async def aclose(self) -> None:
        if not self._closed:
            self._closed = True
            await self._runtime.aclose()
            if self._own_store:
                self._own_store.close()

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
