"""One client's sessions: the folders in which they open, and where their events and questions go."""

from pathlib import Path

from pydantic import ValidationError

from handrail.app.host import Host
from handrail.app.session import Session
from handrail.app.sessions import Sessions
from handrail.errors import UsageError
from handrail.events import Approval, ApprovalRequest, Event
from handrail.frontends.lsp.buffers import Buffers, path_of
from handrail.frontends.lsp.connection import Connection
from handrail.frontends.lsp.diagnostics import NewDiagnostics
from handrail.frontends.lsp.protocol import EventParams


class Client:
    def __init__(self, connection: Connection, sessions: Sessions) -> None:
        self._connection = connection
        self._sessions = sessions
        self._named_folders: set[Path] = set()
        buffers = Buffers(connection)
        self._host = Host(approver=self._approve, workspace=buffers, stages=[NewDiagnostics(connection, buffers)])

    def new_session(self, uri: str | None) -> Session:
        uris = self._workspace_uris()
        uri = uri or next(iter(uris), None)
        folder = folder_of(uri) if uri else Path.cwd()
        self._named_folders.add(folder)
        return self._forwarding(self._sessions.create(folder, self._host))

    def session(self, session_id: str) -> Session:
        """Returns a session, opening a stored one on first use. Its folder must lie in one that the client has open."""
        sessions = self._sessions
        if session := sessions.opened(session_id) or sessions.opened(sessions.resolve(session_id)):
            return session
        own = sessions.folder_of(session_id).resolve()
        folders = [folder for uri in self._workspace_uris() if (folder := path_of(uri))]
        is_open = not folders or own in self._named_folders or any(map(own.is_relative_to, folders))
        return self._forwarding(sessions.resume(session_id, own if is_open else folders[0], self._host))

    def _send_event(self, event: Event) -> None:
        self._connection.tell("handrail/event", EventParams(session_id=event.session_id, event=event))

    def _forwarding(self, session: Session) -> Session:
        session.subscribe(self._send_event)
        return session

    def _workspace_uris(self) -> list[str]:
        try:
            workspace = self._connection.workspace
        except RuntimeError:
            raise UsageError("Send `initialize` first.") from None
        return [uri for uri in (workspace.root_uri, *workspace.folders) if uri]

    async def _approve(self, request: ApprovalRequest) -> Approval:
        try:
            return Approval.model_validate(await self._connection.ask("handrail/approve", request))
        except ValidationError:
            return Approval(decision="reject", feedback="The editor gave no valid answer to the approval request.")


def folder_of(uri: str) -> Path:
    if (folder := path_of(uri)) is None:
        raise UsageError(f"{uri} is not a file URI. Handrail works in folders on disk.")
    return folder
