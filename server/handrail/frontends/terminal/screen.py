"""The chat on a terminal. The input box stays open during a turn, and finished output scrolls away above it."""

import asyncio
import time
from contextlib import aclosing, suppress

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.formatted_text import ANSI, AnyFormattedText
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.renderer import CPR_Support
from prompt_toolkit.styles import Style

from handrail import __version__, events
from handrail.app.sessions import Sessions
from handrail.frontends.stdin import on_signals
from handrail.frontends.terminal import paint
from handrail.frontends.terminal.chat import Chat, Opener
from handrail.frontends.terminal.editing import SlashCompleter, history_of, layout
from handrail.frontends.terminal.view import View
from handrail.frontends.text.model_choice import connect_or_offer
from handrail.frontends.text.progress import visible
from handrail.frontends.text.question import parse_answer, question

_FRAME_SECONDS = 0.04
_SPINNER_SECONDS = 0.1
_SECOND_PRESS_SECONDS = 2
_RECAP_EVENTS = 30
_ROWS_BELOW_LIVE = 5
_STYLE = {
    "prompt": "bold ansicyan",
    "status": "ansibrightblack",
    "completion-menu": "bg:default default",
    "completion-menu.meta.completion": "bg:default ansibrightblack",
    "completion-menu.meta.completion.current": "bg:default default",
    "completion-menu.completion.current": "bg:default ansicyan reverse",
}


async def converse(sessions: Sessions, open_first: Opener) -> int:
    await _Screen(sessions, open_first).run()
    return 0


class _Screen:
    def __init__(self, sessions: Sessions, open_first: Opener) -> None:
        self._chat = Chat(sessions, open_first, self._approve, self._on_event, self._show)
        self._view = View(lambda: self._chat.session.settings, sessions.wording)
        session = self._chat.session
        self._asking = asyncio.Lock()
        self._asked: tuple[events.ApprovalRequest, asyncio.Future[events.Approval]] | None = None
        self._submissions: set[asyncio.Task[None]] = set()
        self._leaves_until = 0.0
        self._turns_ended = 0
        self._buffer = Buffer(
            history=history_of(sessions, session.root),
            completer=SlashCompleter(self._chat.commands),
            complete_while_typing=True,
        )
        self._app: Application[None] = Application(
            layout(self._buffer, self._above, self._prompt, self._below),
            style=Style.from_dict(_STYLE if paint.has_colour() else {}),
            color_depth=None if paint.has_colour() else ColorDepth.MONOCHROME,
            key_bindings=self._keys(),
            min_redraw_interval=_FRAME_SECONDS,
            erase_when_done=True,
            before_render=lambda _: self._print_finished(),
        )
        self._app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED  # the box need not know the rows below it
        self._view.print(f"Handrail {__version__} in {session.root}", "bold")
        for event in sessions.last_events(session.id, _RECAP_EVENTS):
            self._view.on_event(event)
        session.usage()  # reads the log, for the total in the status line

    async def run(self) -> None:
        try:
            async with aclosing(self._chat):
                await connect_or_offer(self._chat.session)
                self._chat.session.show_waiting()
                on_signals(self._leave, "SIGTERM", "SIGHUP")
                with suppress(EOFError):  # the terminal has closed
                    await self._app.run_async(self._start_spinner)
            if self._chat.session.has_turns:
                self._view.print(f"To come back: handrail --resume {self._chat.session.id}", "dim")
        finally:
            with suppress(OSError):
                print(self._view.take_finished(), end="", flush=True)

    def _keys(self) -> KeyBindings:
        keys, typing = KeyBindings(), has_focus(self._buffer)
        keys.add("enter", filter=typing)(lambda _: self._enter())
        keys.add("escape", "enter", filter=typing)(lambda _: self._buffer.insert_text("\n"))
        keys.add("c-j", filter=typing)(lambda _: self._buffer.insert_text("\n"))
        keys.add("c-c", filter=typing)(lambda _: self._ctrl_c())
        keys.add("<sigint>")(lambda _: self._ctrl_c())
        keys.add("c-d", filter=typing & Condition(lambda: not self._buffer.text))(lambda _: self._leave())
        keys.add("c-z")(lambda _: self._app.suspend_to_background())
        keys.add("s-tab", filter=typing)(lambda _: self._chat.toggle_plan())
        return keys

    def _enter(self) -> None:
        text = self._buffer.text
        if self._buffer.document.text_before_cursor.endswith("\\"):
            self._buffer.delete_before_cursor()
            self._buffer.insert_text("\n")
        elif self._asked and not text.startswith("/"):
            request, answer = self._asked
            if not answer.done() and (approval := parse_answer(request, text)):
                self._view.echo(text)
                answer.set_result(approval)
                self._buffer.reset()
        elif text.strip():
            self._buffer.reset(append_to_history=True)
            task = asyncio.create_task(self._submit(text))
            self._submissions.add(task)
            task.add_done_callback(self._submissions.discard)

    async def _submit(self, text: str) -> None:
        if text.startswith("/"):
            self._view.echo(self._chat.session.redact(text))
        turns = self._turns_ended
        await self._chat.submit(text)
        if self._chat.finished:
            self._leave()
        elif self._turns_ended > turns and not self._chat.busy and (waiting := self._view.queued):  # a stop left them
            self._buffer.insert_text("\n".join(waiting))
            for message in waiting:
                self._chat.session.withdraw(message)
        self._app.invalidate()

    def _ctrl_c(self) -> None:
        if self._chat.busy:
            self._chat.interrupt()
        elif self._buffer.text:
            self._buffer.reset(append_to_history=True)
        elif time.monotonic() < self._leaves_until:
            self._leave()
        else:
            self._leaves_until = time.monotonic() + _SECOND_PRESS_SECONDS
            self._view.print("Nothing is running. Press Ctrl-C again, or Ctrl-D, to leave.", "dim")

    def _leave(self) -> None:
        if self._app.is_running and not self._app.is_done:
            self._app.exit()

    async def _approve(self, request: events.ApprovalRequest) -> events.Approval:
        async with self._asking:
            self._asked = request, asyncio.get_running_loop().create_future()
            self._view.ask(request)
            self._app.invalidate()
            try:
                return await self._asked[1]
            finally:
                self._asked = None

    def _on_event(self, event: events.Event) -> None:
        self._turns_ended += isinstance(event, events.TurnEnded)
        self._view.on_event(event)
        self._app.invalidate()

    def _show(self, text: str) -> None:
        self._view.print(text)
        self._app.invalidate()

    def _start_spinner(self) -> None:
        async def spin() -> None:
            while True:
                await asyncio.sleep(_SPINNER_SECONDS)
                if self._chat.busy and not self._asked:
                    self._app.invalidate()

        self._app.create_background_task(spin())

    def _print_finished(self) -> None:
        """Moves finished output to the scrollback. It runs just before a frame, so the box does not flicker."""
        if finished := self._view.take_finished():
            self._app.renderer.erase()
            self._app.output.write_raw(finished)

    def _prompt(self) -> str:
        return "plan> " if self._chat.session.settings.plan else "> "

    def _above(self) -> AnyFormattedText:
        if self._asked:
            return ANSI(paint.text(question(self._asked[0]), "bold yellow"))
        rows = max(1, self._app.output.get_size().rows - _ROWS_BELOW_LIVE)
        return ANSI(self._view.live(rows, busy=self._chat.busy))

    def _below(self) -> AnyFormattedText:
        status = self._view.status(self._chat.session.spent, busy=self._chat.busy)
        return [("class:status", visible(status))]
