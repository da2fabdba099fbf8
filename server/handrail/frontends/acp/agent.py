"""The protocol's methods. The SDK finds each by its name, and answers "method not found" for the rest."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, Client, RequestError, schema

from handrail import __version__
from handrail.app.sessions import Sessions
from handrail.errors import HandrailError, UsageError
from handrail.events import Cause
from handrail.frontends.acp.incoming import mcp_entries, user_message
from handrail.frontends.acp.session import AcpSession

_INVALID_PARAMS = -32602
_INTERNAL_ERROR = -32603
_CAPABILITIES = schema.AgentCapabilities(
    load_session=True,
    prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
    mcp_capabilities=schema.McpCapabilities(http=True),
    session_capabilities=schema.SessionCapabilities(
        list=schema.SessionListCapabilities(), close=schema.SessionCloseCapabilities()
    ),
)


class AcpAgent:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._files = schema.FileSystemCapabilities()
        self._open: dict[str, AcpSession] = {}

    def on_connect(self, client: Client) -> None:
        self._client = client

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        if client_capabilities and client_capabilities.fs:
            self._files = client_capabilities.fs
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=_CAPABILITIES,
            agent_info=schema.Implementation(name="handrail", title="Handrail", version=__version__),
            auth_methods=[],
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[object] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with self._explained():
            session = self._start(cwd, None, mcp_servers)
        return schema.NewSessionResponse(session_id=session.id, modes=session.modes)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[object] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with self._explained():
            session_id = self._sessions.require_folder(session_id, Path(cwd))
            await self.close_session(session_id)
            session = self._start(cwd, session_id, mcp_servers)
            await session.replay()
        return schema.LoadSessionResponse(modes=session.modes)

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        with self._explained():
            summaries = self._sessions.summaries(Path(cwd) if cwd else None)
        return schema.ListSessionsResponse(
            sessions=[
                schema.SessionInfo(
                    session_id=item.session_id,
                    cwd=item.workspace,
                    title=item.title,
                    updated_at=datetime.fromtimestamp(item.updated, UTC).isoformat(),
                )
                for item in summaries
            ]
        )

    async def close_session(self, session_id: str, **_: Any) -> None:
        if session := self._open.pop(session_id, None):
            await session.aclose()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        with self._explained():
            self._session(session_id).set_mode(mode_id)

    async def prompt(self, session_id: str, prompt: Sequence[object], **_: Any) -> schema.PromptResponse:
        with self._explained():
            return await self._session(session_id).prompt(user_message(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._open.get(session_id):
            session.cancel()

    async def aclose(self) -> None:
        async with self._sessions:
            await asyncio.gather(*map(self.close_session, list(self._open)))

    def _start(self, cwd: str, session_id: str | None, mcp_servers: Sequence[object] | None) -> AcpSession:
        if not (folder := Path(cwd)).is_absolute():
            raise UsageError(f"cwd must be an absolute path, not {cwd!r}.")
        servers = mcp_entries(mcp_servers or ())
        session = AcpSession(self._client, self._files, self._sessions, folder, session_id, servers)
        self._open[session.id] = session
        return session

    def _session(self, session_id: str) -> AcpSession:
        if session_id not in self._open:
            raise UsageError(f"Session {session_id!r} is not open. Call session/new or session/load first.")
        return self._open[session_id]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turns an error of Handrail's into one of the protocol's."""
        try:
            yield
        except HandrailError as error:
            code, cause = _INVALID_PARAMS if isinstance(error, UsageError) else _INTERNAL_ERROR, Cause.of(error)
            raise RequestError(code, self._sessions.wording(cause), cause.model_dump()) from None
