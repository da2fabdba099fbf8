"""What each method does. `handrail/turn/start` is `Methods.turn_start`, and so on."""

from contextlib import suppress

from handrail.app.diagnosis import providers
from handrail.app.session import Session
from handrail.app.sessions import Sessions
from handrail.core.reports import Probe
from handrail.errors import UsageError
from handrail.events import Budget, Undone, UserMessage
from handrail.frontends.lsp import protocol
from handrail.frontends.lsp.client import Client, folder_of
from handrail.frontends.lsp.protocol import SessionRef

_CHARTED = ("request_ended", "compacted", "guard_acted", "model_switched")


class Methods:
    def __init__(self, sessions: Sessions, client: Client) -> None:
        self._sessions = sessions
        self._client = client

    async def configure(self, params: protocol.ConfigureParams) -> None:
        self._sessions.configure(params.settings, params.keys)

    async def model_providers(self, params: protocol.Empty) -> protocol.Providers:
        return protocol.Providers(providers=providers())

    async def model_test(self, params: SessionRef) -> Probe:
        return await self._reloaded(params).test_model()

    async def session_new(self, params: protocol.NewParams) -> SessionRef:
        return SessionRef(session_id=self._client.new_session(params.folder).id)

    async def session_load(self, params: protocol.LoadParams) -> protocol.Events:
        if not params.before:
            with suppress(UsageError):  # a session that cannot go on here can still be read
                session = self._session(params)
                await session.close_crashed_turn()
                session.show_waiting()
        events = self._sessions.last_events(params.session_id, params.limit or 2**53, params.before)
        return protocol.Events(events=events)

    async def session_close(self, params: SessionRef) -> None:
        await self._sessions.close(params.session_id)

    async def session_list(self, params: protocol.ListParams) -> protocol.SessionList:
        return protocol.SessionList(sessions=self._sessions.summaries(search=params.search))

    async def session_rename(self, params: protocol.RenameParams) -> None:
        self._sessions.rename(params.session_id, params.title)

    async def session_move(self, params: protocol.MoveParams) -> None:
        await self._sessions.move(params.session_id, folder_of(params.folder))

    async def session_export(self, params: SessionRef) -> protocol.Exported:
        return protocol.Exported(markdown=self._sessions.export(params.session_id))

    async def session_delete(self, params: SessionRef) -> None:
        await self._sessions.delete(params.session_id)

    async def session_configure(self, params: protocol.SessionSettings) -> None:
        self._session(params).configure(params.settings, replace=not params.merge)

    async def session_trust(self, params: SessionRef) -> None:
        self._session(params).folder.trust()

    async def session_info(self, params: SessionRef) -> protocol.SessionInfo:
        session = self._reloaded(params)
        settings, waiting = session.settings, session.waiting
        return protocol.SessionInfo(
            workspace=str(session.root),
            busy=session.busy,
            model=settings.model,
            fallback_models=list(settings.fallback_model),
            profile=settings.profile,
            plan=settings.plan,
            approve=settings.approve,
            approve_reads=settings.approve_reads,
            approve_commands=settings.approve_commands,
            allow=list(settings.allow),
            deny=list(settings.deny),
            auto_approve_tools=list(settings.auto_approve_tools),
            budget=Budget(tokens=settings.budget_tokens, usd=settings.budget_usd),
            commands=session.commands(),
            steering=waiting.steering,
            follow_ups=waiting.follow_ups,
        )

    async def session_usage(self, params: SessionRef) -> protocol.UsageReport:
        context = self._session(params).usage().context
        return protocol.UsageReport(events=self._sessions.events_of_type(params.session_id, _CHARTED), context=context)

    async def session_compact(self, params: SessionRef) -> None:
        await self._session(params).compact()

    async def session_rewind(self, params: protocol.RewindParams) -> None:
        await self._session(params).rewind(params.to, files=params.files)

    async def files_undo(self, params: protocol.UndoParams) -> Undone:
        return await self._session(params).undo(params.turn, params.paths)

    async def files_redo(self, params: SessionRef) -> Undone:
        return await self._session(params).redo()

    async def files_versions(self, params: protocol.VersionsParams) -> protocol.Versions:
        versions = self._session(params).file_versions(params.turn, params.path)
        before, after = (None if data is None else data.decode("utf-8-sig", errors="replace") for data in versions)
        return protocol.Versions(before=before, after=after)

    async def grants_list(self, params: SessionRef) -> protocol.Grants:
        session = self._session(params)
        lasting, own = ([str(grant) for grant in owner.grants()] for owner in (session.folder, session))
        return protocol.Grants(rules=lasting, session_rules=own)

    async def grants_revoke(self, params: protocol.RevokeParams) -> None:
        session = self._session(params)
        for owner in (session, session.folder):
            owner.revoke([grant for grant in owner.grants() if str(grant) in params.rules])

    async def turn_start(self, params: protocol.MessageParams) -> None:
        self._reloaded(params).send(_message(params))

    async def turn_steer(self, params: protocol.MessageParams) -> None:
        self._reloaded(params).steer(_message(params))

    async def turn_withdraw(self, params: protocol.WithdrawParams) -> None:
        self._session(params).withdraw(params.text)

    async def turn_cancel(self, params: SessionRef) -> None:
        await self._session(params).cancel()

    def _session(self, params: SessionRef) -> Session:
        return self._client.session(params.session_id)

    def _reloaded(self, params: SessionRef) -> Session:
        session = self._session(params)
        session.reload_settings()
        return session


def _message(params: protocol.MessageParams) -> UserMessage:
    return UserMessage(text=params.text, attachments=params.attachments, images=params.images)
