"""The sessions that one client has open, and the settings that it gave them."""

import asyncio
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from handrail.assemble.runtime import Host, Runtime
from handrail.core.messages import Json
from handrail.errors import UsageError
from handrail.events import Approval, ApprovalRequest, Event
from handrail.frontends.lsp.buffers import Buffers, path_of
from handrail.frontends.lsp.connection import Connection
from handrail.frontends.lsp.diagnostics import NewDiagnostics
from handrail.frontends.lsp.protocol import ConfigureParams, EventParams
from handrail.settings import Config
from handrail.settings.config import home_folder
from handrail.settings.sources import checked
from handrail.storage.sessions import SessionStore

_EDITOR = "the editor's settings"
_SESSION = "this chat's settings"


class Sessions:
    def __init__(self, connection: Connection, flags: Json) -> None:
        self._connection = connection
        self._flags = flags
        self._editor = ConfigureParams()
        self._own_settings: dict[str, Json] = {}
        self._runtimes: dict[str, Runtime] = {}
        self._compactions: dict[asyncio.Task[None], Runtime] = {}
        buffers = Buffers(connection)
        self._host = Host(approver=self._approve, workspace=buffers, stages=[NewDiagnostics(connection, buffers)])

    @cached_property
    def store(self) -> SessionStore:
        return SessionStore(home_folder())

    def new(self, folder: str | None) -> Runtime:
        return self._open(self._root(folder), None)

    def get(self, session_id: str) -> Runtime:
        """Opens a stored session on first use, in its own folder if that still exists."""
        if session_id not in self._runtimes:
            session_id = self.store.resolve(session_id)
        if session_id in self._runtimes:
            return self._runtimes[session_id]
        folder = self.store.workspace(session_id)
        return self._open(folder if folder.is_dir() else self._root(None), session_id)

    def configure(self, editor: ConfigureParams) -> None:
        checked(_EDITOR, editor.settings)
        self._editor = editor
        for runtime in self._runtimes.values():
            self._apply_settings(runtime.config, runtime.id)

    def configure_one(self, session_id: str, settings: Json) -> None:
        runtime = self.get(session_id)
        runtime.config.override(settings, _SESSION)
        self._own_settings[runtime.id] = settings

    async def compact(self, runtime: Runtime) -> None:
        task = asyncio.create_task(runtime.compact())
        self._compactions[task] = runtime
        task.add_done_callback(self._compactions.pop)
        await task

    async def stop(self, runtime: Runtime) -> None:
        """Ends a turn or a compaction, and waits for that."""
        for task in [task for task, owner in self._compactions.items() if owner is runtime]:
            task.cancel()
            await asyncio.wait([task])
        await runtime.session.cancel()

    async def close(self, session_id: str) -> None:
        self._own_settings.pop(session_id, None)
        if runtime := self._runtimes.pop(session_id, None):
            await self.stop(runtime)
            await runtime.aclose()

    async def close_all(self) -> None:
        await asyncio.gather(*map(self.close, list(self._runtimes)))

    def _root(self, folder: str | None) -> Path:
        try:
            workspace = self._connection.workspace
        except RuntimeError:
            raise UsageError("Send `initialize` first.") from None
        uri = folder or workspace.root_uri or next(iter(workspace.folders), None)
        root = path_of(uri) if uri else Path.cwd()
        if root is None:
            raise UsageError(f"{uri} is not a file URI. Handrail works in folders on disk.")
        return root

    def _open(self, root: Path, session_id: str | None) -> Runtime:
        config = Config(root, self._flags)
        self._apply_settings(config, session_id)
        runtime = Runtime(config, self.store, session_id, self._host)
        runtime.log.subscribe(self._forward)
        self._runtimes[runtime.id] = runtime
        return runtime

    def _apply_settings(self, config: Config, session_id: str | None) -> None:
        config.set_keys(self._editor.keys)
        config.override(self._editor.settings, _EDITOR)
        config.override(self._own_settings.get(session_id or "", {}), _SESSION)

    def _forward(self, event: Event) -> None:
        self._connection.tell("handrail/event", EventParams(session_id=event.session_id, event=event))

    async def _approve(self, request: ApprovalRequest) -> Approval:
        try:
            return Approval.model_validate(await self._connection.ask("handrail/approve", request))
        except ValidationError:
            return Approval(decision="reject", feedback="The editor gave no valid answer to the approval request.")
