"""One open session: its turns, its questions, and its updates in order."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from acp import Client, RequestError, schema

from handrail import events
from handrail.app.host import Host
from handrail.app.sessions import Sessions
from handrail.core.messages import Json
from handrail.core.ports import Handler, Invocation, Outcome
from handrail.errors import HandrailError, StopReason, UsageError
from handrail.frontends.acp.files import ClientFiles
from handrail.frontends.acp.updates import Update, Updates, past_message

_MODES = [
    schema.SessionMode(id="default", name="Work", description="Edits and runs commands, as far as you allow it."),
    schema.SessionMode(id="plan", name="Plan", description="Writes nothing, and runs only commands that read."),
]
_STOP_REASONS: dict[StopReason, Literal["cancelled", "max_turn_requests", "max_tokens"]] = {
    "cancelled": "cancelled",
    "iteration_limit": "max_turn_requests",
    "budget": "max_tokens",
}
# A client drops updates for a session until it has the answer that names it.
_ANNOUNCE_DELAY = 0.1


class AcpSession:
    def __init__(
        self,
        client: Client,
        can: schema.FileSystemCapabilities,
        sessions: Sessions,
        folder: Path,
        session_id: str | None,
        mcp_servers: Mapping[str, Json],
    ) -> None:
        self._client = client
        self._sessions = sessions
        files = ClientFiles(client, can, folder, lambda: self.id)
        host = Host(approver=self._approve, workspace=files, stages=[self._locate], mcp_servers=mcp_servers)
        self._session = sessions.resume(session_id, folder, host) if session_id else sessions.create(folder, host)
        self.id: str = self._session.id
        self._session.subscribe(self._on_event)
        self._updates = Updates(files.as_client_names, sessions.wording)
        self._queued: list[str] = []
        self._commands: list[schema.AvailableCommand] = []
        self._outbox: asyncio.Queue[Update] = asyncio.Queue()
        self._sending = asyncio.create_task(self._send_updates())
        asyncio.get_running_loop().call_later(_ANNOUNCE_DELAY, self._announce_commands)

    @property
    def modes(self) -> schema.SessionModeState:
        current = "plan" if self._session.settings.plan else "default"
        return schema.SessionModeState(current_mode_id=current, available_modes=_MODES)

    def set_mode(self, mode_id: str) -> None:
        if mode_id not in (known := [mode.id for mode in _MODES]):
            raise UsageError(f"There is no mode {mode_id!r}. Choose {' or '.join(known)}.")
        self._session.configure({"plan": mode_id == "plan"})

    async def replay(self) -> None:
        """Sends the stored conversation as updates."""
        kept: list[events.Event] = []
        for event in self._sessions.events(self.id):
            if isinstance(event, events.Rewound):
                kept = [earlier for earlier in kept if earlier.seq < event.to]
            kept.append(event)
        for event in kept:
            self._post(past_message(event) if isinstance(event, events.UserMessage) else self._updates.of(event))
        await self._outbox.join()

    async def prompt(self, message: events.UserMessage) -> schema.PromptResponse:
        """Runs a turn. During one it queues a follow-up, and both prompts are answered at the turn's end."""
        turn = self._session.send(message)
        try:
            ended = await asyncio.shield(turn)
        except asyncio.CancelledError:
            self.cancel()
            raise
        self._withdraw_queued()
        self._announce_commands()
        await self._outbox.join()
        if ended.reason == "error":
            cause = ended.cause or events.Cause(kind="other", text=ended.message)
            raise HandrailError(cause.text, kind=cause.kind, **cause.data)
        outcome = {
            "reason": ended.reason,
            "usage": ended.usage.model_dump(),
            "changed": ended.changed,
            "refused": ended.refused,
        }
        return schema.PromptResponse(
            stop_reason=_STOP_REASONS.get(ended.reason, "end_turn"), field_meta={"handrail": outcome}
        )

    def cancel(self) -> None:
        self._session.interrupt()

    async def aclose(self) -> None:
        await self._sessions.close(self.id)
        await self._outbox.join()
        self._sending.cancel()

    def _withdraw_queued(self) -> None:
        """Withdraws this client's messages that still wait, as their prompts are being answered now."""
        if not self._session.busy:
            while self._queued:
                self._session.withdraw(self._queued.pop())

    def _on_event(self, event: events.Event) -> None:
        if isinstance(event, events.MessageQueued):
            self._queued.append(event.queued.text)
        elif not (isinstance(event, events.TurnEnded) and event.reason == "error"):  # that one is the prompt's answer
            self._post(self._updates.of(event))

    async def _locate(self, invocation: Invocation, inner: Handler) -> Outcome:
        self._post(self._updates.of_plan(invocation.call.id, invocation.plan))
        return await inner(invocation)

    async def _approve(self, request: events.ApprovalRequest) -> events.Approval:
        offered: dict[events.Decision, tuple[str, Literal["allow_once", "allow_always", "reject_once"]]]
        offered = {"once": ("Allow once", "allow_once")}
        if rules := ", ".join(request.rules):
            offered["session"] = (f"Allow {rules} for this session", "allow_always")
            offered["always"] = (f"Always allow {rules}", "allow_always")
        offered["reject"] = ("Reject", "reject_once")
        options = [
            schema.PermissionOption(option_id=key, name=name, kind=kind) for key, (name, kind) in offered.items()
        ]
        await self._outbox.join()
        with suppress(RequestError, ConnectionError, ValueError):  # whatever is not a clear yes is a no
            answer = await self._client.request_permission(
                session_id=self.id, tool_call=self._updates.question(request), options=options
            )
            for decision in offered:
                if isinstance(answer.outcome, schema.AllowedOutcome) and answer.outcome.option_id == decision:
                    return events.Approval(decision=decision)
        return events.Approval(decision="reject")

    def _announce_commands(self) -> None:
        commands = [
            schema.AvailableCommand(name=command.name, description=command.description)
            for command in self._session.commands()
        ]
        if commands != self._commands and not self._sending.done():
            self._commands = commands
            self._post([schema.AvailableCommandsUpdate(available_commands=commands)])

    def _post(self, updates: Iterable[Update]) -> None:
        for update in updates:
            self._outbox.put_nowait(update)

    async def _send_updates(self) -> None:
        while True:
            update = await self._outbox.get()
            try:
                await self._client.session_update(session_id=self.id, update=update)
            except ConnectionError:
                pass  # the client has gone, and the session is about to close
            except ValueError:
                logging.getLogger("handrail").exception("An update could not be sent")
            finally:
                self._outbox.task_done()
