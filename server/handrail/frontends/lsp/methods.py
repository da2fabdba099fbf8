"""What each method does. `handrail/turn/start` is `Methods.turn_start`, and so on."""

from contextlib import suppress

from handrail.approval.grants import GrantFile
from handrail.assemble.runtime import Runtime
from handrail.assemble.writes import delete_session
from handrail.errors import StoreError, UsageError
from handrail.events import Budget, Rewound, TurnEnded, Undone, UserMessage
from handrail.frontends.lsp import protocol
from handrail.frontends.lsp.protocol import SessionRef
from handrail.frontends.lsp.sessions import Sessions
from handrail.models.probe import Probe, probe
from handrail.models.providers.presets import PRESETS
from handrail.settings.config import home_folder
from handrail.settings.sources import read_settings_file
from handrail.settings.trust import grant_trust, workspace_file
from handrail.storage.database import explained
from handrail.storage.export import to_markdown

_CHARTED = ("request_ended", "compacted", "guard_acted", "model_switched")


class Methods:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    async def configure(self, params: protocol.ConfigureParams) -> None:
        self._sessions.configure(params)

    async def model_providers(self, params: protocol.Empty) -> protocol.Providers:
        providers = [
            protocol.Provider(name=each.name, label=each.label, key_variable=each.key_variable, example=each.example)
            for each in PRESETS.values()
        ]
        return protocol.Providers(providers=providers)

    async def model_test(self, params: SessionRef) -> Probe:
        return await probe(self._reloaded(params).config)

    async def session_new(self, params: protocol.NewParams) -> SessionRef:
        return SessionRef(session_id=self._sessions.new(params.folder).id)

    async def session_load(self, params: protocol.LoadParams) -> protocol.Events:
        store, runtime = self._sessions.store, self._sessions.get(params.session_id)
        at_rest = all(isinstance(last, TurnEnded | Undone | Rewound) for last in store.last_events(runtime.id, 1))
        if not (params.before or at_rest):
            # Holding the session ends a turn that a crash left open. It fails if a turn still runs, here or elsewhere.
            with suppress(UsageError, StoreError), runtime.session.between_turns():
                pass
        return protocol.Events(events=store.last_events(runtime.id, params.limit or 2**53, params.before))

    async def session_close(self, params: SessionRef) -> None:
        await self._sessions.close(params.session_id)

    async def session_list(self, params: protocol.ListParams) -> protocol.SessionList:
        return protocol.SessionList(sessions=self._sessions.store.summaries(search=params.search))

    async def session_rename(self, params: protocol.RenameParams) -> None:
        self._sessions.store.rename(params.session_id, params.title)

    async def session_export(self, params: SessionRef) -> protocol.Exported:
        store = self._sessions.store
        return protocol.Exported(markdown=to_markdown(store.events(store.resolve(params.session_id))))

    async def session_delete(self, params: SessionRef) -> None:
        session_id = self._sessions.store.resolve(params.session_id)
        await self._sessions.close(session_id)
        delete_session(home_folder(), self._sessions.store, session_id)

    async def session_configure(self, params: protocol.SessionSettings) -> None:
        self._sessions.configure_one(params.session_id, params.settings)

    async def session_trust(self, params: SessionRef) -> None:
        config = self._sessions.get(params.session_id).config
        with explained(config.home):
            grant_trust(config.home, config.root, read_settings_file(workspace_file(config.root)))

    async def session_info(self, params: SessionRef) -> protocol.SessionInfo:
        runtime = self._reloaded(params)
        settings = runtime.config.settings
        return protocol.SessionInfo(
            workspace=str(runtime.config.root),
            busy=runtime.session.busy,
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
            commands=[
                protocol.SlashCommand(name=command.name, description=command.description)
                for command in runtime.ecosystem.commands()
            ],
        )

    async def session_usage(self, params: SessionRef) -> protocol.UsageReport:
        runtime = self._sessions.get(params.session_id)
        runtime.log.catch_up()
        events = self._sessions.store.events_of_type(runtime.id, *_CHARTED)
        return protocol.UsageReport(events=events, context=runtime.context.breakdown())

    async def session_compact(self, params: SessionRef) -> None:
        await self._sessions.compact(self._sessions.get(params.session_id))

    async def session_rewind(self, params: protocol.RewindParams) -> None:
        await self._sessions.get(params.session_id).rewind(params.to, files=params.files)

    async def files_undo(self, params: protocol.UndoParams) -> Undone:
        runtime = self._sessions.get(params.session_id)
        with runtime.session.between_turns():
            return await runtime.writes.checkpoints.undo(params.turn, params.paths)

    async def files_redo(self, params: SessionRef) -> Undone:
        runtime = self._sessions.get(params.session_id)
        with runtime.session.between_turns():
            return await runtime.writes.checkpoints.redo()

    async def files_versions(self, params: protocol.VersionsParams) -> protocol.Versions:
        versions = await self._sessions.get(params.session_id).writes.checkpoints.versions(params.turn, params.path)
        before, after = (None if data is None else data.decode("utf-8-sig", errors="replace") for data in versions)
        return protocol.Versions(before=before, after=after)

    async def grants_list(self, params: SessionRef) -> protocol.Grants:
        return protocol.Grants(rules=[str(grant) for grant in self._grants(params).load()])

    async def grants_revoke(self, params: protocol.RevokeParams) -> None:
        file = self._grants(params)
        file.save(grant for grant in file.load() if str(grant) not in params.rules)

    async def turn_start(self, params: protocol.MessageParams) -> None:
        self._reloaded(params).send(_message(params))

    async def turn_steer(self, params: protocol.MessageParams) -> None:
        runtime = self._reloaded(params)
        runtime.session.steer(_message(params).model_copy(update={"text": runtime.ecosystem.expand(params.text)}))

    async def turn_withdraw(self, params: protocol.WithdrawParams) -> None:
        self._sessions.get(params.session_id).session.withdraw(params.text)

    async def turn_cancel(self, params: SessionRef) -> None:
        await self._sessions.stop(self._sessions.get(params.session_id))

    def _grants(self, params: SessionRef) -> GrantFile:
        config = self._sessions.get(params.session_id).config
        return GrantFile(config.home, config.root)

    def _reloaded(self, params: SessionRef) -> Runtime:
        """Settings files are read again between turns only, so that a turn cannot loosen its own limits."""
        runtime = self._sessions.get(params.session_id)
        if not runtime.session.busy:
            runtime.config.reload()
        return runtime


def _message(params: protocol.MessageParams) -> UserMessage:
    return UserMessage(text=params.text, attachments=params.attachments, images=params.images)
