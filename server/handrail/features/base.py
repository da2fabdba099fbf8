"""`Feature`, the base class of every capability, and what one may use of its session."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from handrail.core.log import Log
from handrail.core.messages import Json
from handrail.core.ports import Slot, Stage, Tool, Verdict, Verifier, Workspace
from handrail.core.toolbox import Toolbox
from handrail.events import Cause
from handrail.features.tools import declared_tools
from handrail.features.workspace import WorkspaceFiles
from handrail.settings.fields import G, Group, Live
from handrail.system.home import Home
from handrail.system.scratch import Scratch
from handrail.system.secrets import Secrets

if TYPE_CHECKING:
    from handrail.approval.paths import PathPolicy
    from handrail.approval.ports import Approvals

F = TypeVar("F", bound="Feature[Any]")


@dataclass(frozen=True)
class SessionContext:
    """What a feature may use of its session."""

    # The workspace's folder, with links resolved.
    root: Path
    # Names the files in `$HANDRAIL_HOME`.
    home: Home
    # The session's events: `emit` adds one, and `state` is what they say so far.
    log: Log
    # Reads and writes files as the user sees them, an editor's unsaved text included.
    workspace: Workspace
    # The same for tools: `resolve` a path that the model wrote, then `load` or `save` it. Errors are worded for it.
    files: WorkspaceFiles
    # The session's own folder, for long output and for what the model has read.
    scratch: Scratch
    # The keys, and `redact` to hide them in a text.
    secrets: Secrets
    # Tells which paths hold secrets or are protected.
    paths: "PathPolicy"
    # What the user has allowed, and a way to ask while a call runs.
    approvals: "Approvals"
    # The tools on offer, with those that a host added or removed.
    toolbox: Toolbox
    # Returns the current model's window, in tokens.
    window: Callable[[], int]
    # Returns whether the user wants commands to run in the sandbox.
    wants_sandbox: Callable[[], bool]
    # What the front end brought: its own check of written files, and its MCP servers.
    verifier: Verifier | None
    mcp_servers: Mapping[str, Json]
    features: list["Feature[Any]"]

    def feature(self, kind: type[F]) -> F:
        """Returns another feature of this session."""
        return next(each for each in self.features if isinstance(each, kind))

    def warn(self, kind: str, text: str, **data: object) -> None:
        """Warns the user, once a session. A warning between turns is shown when the next one starts."""
        self.log.warn_once(Cause(kind=kind, text=self.secrets.redact(text), data=data), in_turn=True)


class Feature(Generic[G]):
    """A capability. Override any of its methods; by default each adds nothing.

    Each session makes one of each feature before its first request. So keep state in a `cached_property`, and import
    anything slow where it is used. `Feature[SomeSettings]` names the group that `settings` returns.
    """

    def __init__(self, session: SessionContext, settings: Live[Group]) -> None:
        self.session = session
        self.settings = cast(Live[G], settings)

    def tools(self) -> Iterable[Tool]:
        """Returns the tools for the next request: by default, the methods that are marked with `@tool`."""
        return self._declared_tools

    def instructions(self) -> str:
        """Returns text for the system prompt. Change it only at the start of a turn, or prompt caches miss."""
        return ""

    def stages(self) -> Mapping[Slot, Stage]:
        """Returns stages that wrap every approved call, by their place in the pipeline."""
        return {}

    def turn(self) -> AbstractAsyncContextManager[object]:
        """Returns a scope that is entered before a turn's first request, and left before its last event."""
        return nullcontext()

    async def review(self) -> Verdict:
        """Judges the model's answer before it ends the turn. A `Nudge` sends it back, and a `Stop` ends the turn."""
        return None

    async def aclose(self) -> None:
        """Releases what the feature holds, when the session closes."""

    @cached_property
    def _declared_tools(self) -> list[Tool]:
        return declared_tools(self)
