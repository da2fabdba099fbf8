"""What a typed line does: a slash command, or a message."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from handrail import events
from handrail.app.host import Host
from handrail.app.session import Session
from handrail.app.sessions import Sessions
from handrail.core.ports import Approver
from handrail.errors import HandrailError, StopReason, UsageError
from handrail.frontends.text.progress import describe_usage
from handrail.frontends.text.undo import force_advice

# Opens the session with which the chat begins.
Opener = Callable[[Host], Session]

_SLASH = re.compile(r"/([\w.:-]+)(?:\s+(.*))?", re.DOTALL)
_CARRY_OUT = "Carry out the plan."
_KEYS = """\
Enter      Send; during a turn, steer it
Alt-Enter  New line; so is Ctrl-J, or a backslash before Enter
Up, Down   Recall a message; Ctrl-R searches them
Shift-Tab  Toggle plan mode
Ctrl-C     Stop the turn, and keep the session
Ctrl-D     Leave"""


class _Command(NamedTuple):
    run: Callable[[str], Awaitable[None]]
    description: str
    takes_words: bool = False


class Chat:
    """Carries out typed lines. `on_event` gets the open session's events, and `show` the answers of commands."""

    def __init__(
        self,
        sessions: Sessions,
        open_first: Opener,
        approver: Approver | None,
        on_event: Callable[[events.Event], None],
        show: Callable[[str], None],
    ) -> None:
        self._sessions = sessions
        self._host = Host(approver=approver)
        self._on_event = on_event
        self._show = show
        self._work: asyncio.Task[None] | None = None
        self._in_order = asyncio.Lock()  # what is typed ahead waits for a running command
        self._chosen: dict[str, object] = {}  # the settings that commands have set, which /new takes along
        self.finished = False
        self.last_reason: StopReason = "completed"
        self.session = open_first(self._host)
        self.session.subscribe(on_event)
        self._commands = {
            "model": _Command(self._model, "Show the model, or change it: /model NAME", takes_words=True),
            "plan": _Command(self._plan, "Toggle plan mode, or plan a task: /plan TASK", takes_words=True),
            "go": _Command(self._go, "Leave plan mode and carry the plan out", takes_words=True),
            "until": _Command(
                self._until, "Work until a check passes: /until COMMAND; alone, stop that", takes_words=True
            ),
            "compact": _Command(self._compact, "Summarise the conversation, to free context"),
            "undo": _Command(self._undo, "Restore the files that the last turn changed"),
            "redo": _Command(self._redo, "Take the last undo back"),
            "usage": _Command(self._usage, "Tokens, cost, budget and context"),
            "new": _Command(self._new, "Start a new session"),
            "help": _Command(self._help, "Commands and keys"),
            "exit": _Command(self._exit, "Leave; `handrail --continue` comes back"),
        }

    @property
    def busy(self) -> bool:
        return self.session.busy or self._work is not None

    def commands(self) -> dict[str, str]:
        """Returns each command's description by its name, prompt files included."""
        built_in = {name: command.description for name, command in self._commands.items()}
        of_files = ((command.name, command.description) for command in self.session.commands())
        return built_in | {name: text for name, text in of_files if name not in built_in}

    async def submit(self, line: str) -> None:
        """Carries out a typed line, and returns when the command or the turn is over."""
        try:
            await self._dispatch(line)
        except (HandrailError, OSError) as error:
            self.last_reason = "error"
            message = self._sessions.wording(events.Cause.of(error)) if isinstance(error, HandrailError) else str(error)
            self._on_event(events.Notice(level="warning", message=message))

    def interrupt(self) -> None:
        self.session.interrupt()
        if self._work:
            self._work.cancel()

    def toggle_plan(self) -> None:
        self._set_plan(not self.session.settings.plan)

    async def aclose(self) -> None:
        self.finished = True
        self.interrupt()
        async with self._in_order:
            await self._sessions.aclose()

    async def _dispatch(self, line: str) -> None:
        if not (slash := _SLASH.fullmatch(line.rstrip())):
            return await self._send(line)
        name, words = slash[1].lower(), slash[2] or ""
        if command := self._commands.get("exit" if name == "quit" else name):
            if words and not command.takes_words:
                raise UsageError(f"/{name} takes no arguments, so nothing was done.")
            return await command.run(words)
        if name not in self.commands():
            raise UsageError(f"There is no command /{name}. /help lists them; a space in front sends it as text.")
        return await self._send(line)

    async def _send(self, text: str) -> None:
        async with self._in_order:
            if self.finished:
                return
            turn = self.session.steer(events.UserMessage(text=text))
        self.last_reason = (await turn).reason

    async def _alone(self, work: Callable[[], Awaitable[object]]) -> None:
        """Runs what must not overlap a turn, in such a way that `interrupt` stops it."""

        async def run() -> None:
            try:
                await work()
            except asyncio.CancelledError:
                self._show("Stopped.")

        async with self._in_order:
            if self.busy:
                raise UsageError("A turn is running. Wait for its end, or stop it with Ctrl-C.")
            self._work = asyncio.create_task(run())
            try:
                await self._work
            finally:
                self._work = None

    async def _model(self, name: str) -> None:
        async def change() -> None:
            await self.session.switch_model(name)
            self._chosen["model"] = name

        if name:
            await self._alone(change)
        else:
            self._show(f"Model {self.session.settings.model or 'found locally'}. /model NAME changes it.")

    async def _plan(self, task: str) -> None:
        self._set_plan(bool(task) or not self.session.settings.plan)
        if task:
            await self._send(task)

    async def _go(self, remarks: str) -> None:
        if not self.session.settings.plan:
            raise UsageError("Plan mode is off, so there is no plan to carry out. /plan turns it on.")
        self._set_plan(False)
        await self._send(f"{_CARRY_OUT} {remarks}".strip())

    def _set_plan(self, on: bool) -> None:
        self.session.configure({"plan": on})
        self._chosen["plan"] = on
        self._show("Plan mode is on: nothing is changed. /go carries the plan out." if on else "Plan mode is off.")

    async def _until(self, command: str) -> None:
        self.session.configure({"until": command or None})
        self._show(f"A turn now completes only when this passes: {command}" if command else "There is no check now.")

    async def _compact(self, _: str) -> None:
        await self._alone(lambda: self.session.compact())

    async def _undo(self, _: str) -> None:
        await self._restore(lambda: self.session.undo())

    async def _redo(self, _: str) -> None:
        await self._restore(lambda: self.session.redo())

    async def _restore(self, action: Callable[[], Awaitable[events.Undone]]) -> None:
        async with self._in_order:
            undone = await action()
        lines = [f"{'Redone' if undone.redo else 'Restored'}: {', '.join(undone.restored) or 'nothing'}"]
        lines += [f"Kept {path}: {why}" for path, why in undone.kept.items()]
        self._show("\n".join(filter(None, [*lines, force_advice(undone, self.session.id)])))

    async def _usage(self, _: str) -> None:
        settings, usage = self.session.settings, self.session.usage()
        parts = usage.context
        counted = parts.instructions + parts.tools + parts.history
        limits = [
            *([] if settings.budget_tokens is None else [f"{settings.budget_tokens:,} tokens"]),
            *([] if settings.budget_usd is None else [f"${settings.budget_usd:g}"]),
        ]
        self._show(
            f"Spent    {describe_usage(usage.spent)}\n"
            f"Budget   {', '.join(limits) or 'none'}\n"
            f"Context  about {usage.context_tokens:,}{f' of {usage.window:,}' if usage.window else ''} tokens: "
            f"{parts.instructions / counted:.0%} instructions, {parts.tools / counted:.0%} tools, "
            f"{parts.history / counted:.0%} history\n"
            f"Session  {self.session.id}"
        )

    async def _new(self, _: str) -> None:
        async def reopen() -> None:
            previous, self.session = self.session, self._sessions.create(self.session.root, self._host)
            self.session.configure(self._chosen)
            self.session.subscribe(self._on_event)
            self._show(f"A new session. `handrail --resume {previous.id}` goes back to the last.")
            await asyncio.shield(self._sessions.close(previous.id))

        await self._alone(reopen)

    async def _help(self, _: str) -> None:
        commands = self.commands()
        width = max(map(len, commands))
        self._show("\n".join([*(f"/{name:{width}}  {text}" for name, text in commands.items()), "", _KEYS]))

    async def _exit(self, _: str) -> None:
        self.finished = True
