"""One open session with all its parts: what every front end drives."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from handrail.app.guards import guards_with
from handrail.assemble.ecosystem import Ecosystem
from handrail.assemble.tools import BuiltinTools
from handrail.assemble.writes import Writes
from handrail.context.builder import RequestBuilder
from handrail.context.compaction import Compactor
from handrail.context.prompt import system_prompt
from handrail.context.window import Window
from handrail.core.log import Log
from handrail.core.loop import Parts
from handrail.core.messages import Json, Purpose
from handrail.core.ports import Approver, Model, Stage, Store, Tool, Verdict, Workspace
from handrail.core.situation import Guard, Situation
from handrail.core.turns import Session
from handrail.errors import UsageError
from handrail.events import Rewound, TurnEnded, UserMessage
from handrail.guards.chant import ChantWatcher
from handrail.models.budget import MaySpend
from handrail.models.failover import ErrorPolicy, Failover
from handrail.models.pool import ModelPool
from handrail.pipeline.announce import Announce
from handrail.pipeline.failures import failures_become_results
from handrail.pipeline.planning import Planning
from handrail.pipeline.retry import Retry
from handrail.pipeline.runner import CallRunner
from handrail.pipeline.timeout import Timeout
from handrail.settings import Config
from handrail.system.files import Disk


@dataclass(frozen=True)
class Host:
    """What a front end brings. With no `approver`, a call that needs approval is refused.

    `stages` run after approval, outside verification and the cache. `verifier` takes a written file's path and
    contents, and replaces the built-in checks. `mcp_servers` has the shape of `mcpServers` in `mcp.json`.
    """

    approver: Approver | None = None
    workspace: Workspace | None = None
    guards: Sequence[Guard] = ()
    stages: Sequence[Stage] = ()
    verifier: Callable[[Path, bytes], Awaitable[Sequence[str]]] | None = None
    may_spend: MaySpend | None = None
    error_policy: ErrorPolicy | None = None
    mcp_servers: Mapping[str, Json] | None = None


class Runtime:
    """Cheap to make: the log is read, and models and servers are reached, only when they are needed."""

    def __init__(self, config: Config, store: Store, session_id: str | None, host: Host) -> None:
        self.config = config
        self.id = session_id or store.create(config.root)
        self.log = log = Log(store, self.id)
        self._store = store
        workspace = host.workspace or Disk()
        self.builtin = BuiltinTools(config, log, workspace, host.approver)
        self.tools: dict[str, Tool] = {tool.spec.name: tool for tool in self.builtin.tools}
        self.writes = Writes(config, log, workspace, host.verifier)
        self._window = Window(config, log, self.tools, self._system_prompt)
        self._compactor = Compactor(config, log, self._window, self._memory_model)
        self.ecosystem = Ecosystem(config, log, self.tools, host.mcp_servers or {}, self._window_tokens)
        self._lineup = ModelPool(config, log, host.may_spend)
        self.context = RequestBuilder(config, log, self._window, self._compactor)
        self.models = Failover(config, log, lambda: self._lineup.models, self.context, host.error_policy)
        stages: list[Stage] = [
            self.builtin.limit,
            self.builtin.redact,
            failures_become_results,
            Planning(self.tools),
            self.builtin.approve,
            Announce(config, log),
            *host.stages,
            self.ecosystem.stage,
            *self.writes.stages,
            Retry(config, log),
            Timeout(config),
        ]
        parts = Parts(
            responder=self.models,
            guards=[partial(self._ask, guard) for guard in guards_with(host.guards)],
            watch=lambda: ChantWatcher(config.settings),
            run_calls=CallRunner(config, log, self.tools, stages, self._window_tokens),
            scopes=[self.writes.turn, self._turn, self.ecosystem.turn],
        )
        self.session = Session(log, config, parts)

    async def connect(self) -> None:
        """Raises UsageError if the settings name no usable model. A turn calls it too."""
        for warning in self.config.warnings:
            self.log.warn_once(warning)
        await self._lineup.connect()

    def send(self, message: UserMessage) -> asyncio.Task[TurnEnded]:
        """As `Session.send`, with a slash command expanded."""
        return self.session.send(message.model_copy(update={"text": self.ecosystem.expand(message.text)}))

    async def compact(self) -> None:
        with self.session.between_turns():
            await self.connect()
            await self._compactor.compact_now(self.models.current.info)

    async def rewind(self, to: int, *, files: bool = False) -> None:
        """Takes the user's message with this `seq`, and all after it, out of the conversation."""
        with self.session.between_turns():
            if not isinstance(next(iter(self._store.events(self.id, to - 1)), None), UserMessage):
                raise UsageError(f"Event {to} is not a message of yours. Choose one to go back to.")
            undone = await self.writes.checkpoints.undo_since(to) if files else []
            self.log.emit(Rewound(to=to))
            for event in undone:
                self.log.emit(event)

    async def aclose(self) -> None:
        async with AsyncExitStack() as closing:
            for part in (self._lineup, self.writes, self.ecosystem, self.builtin):
                closing.push_async_callback(part.aclose)
            await self.session.cancel()

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        await self.connect()
        self.models.reset()
        yield

    def _system_prompt(self) -> str:
        return system_prompt(self.config.root, self.builtin.shell_name, self.ecosystem.instructions)

    def _memory_model(self, purpose: Purpose) -> Model:
        return self._lineup.for_memory(purpose) or self.models.current

    def _window_tokens(self) -> int:
        return self._window.tokens(self.models.current.info)

    def _ask(self, guard: Guard) -> Verdict:
        state, models = self.log.state, self.models
        return guard(
            Situation(
                state.attempt,
                state.answered,
                state.usage,
                self.config.settings,
                models.current.info,
                models.has_fallback,
            )
        )
