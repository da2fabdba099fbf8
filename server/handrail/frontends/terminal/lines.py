"""The chat in plain lines, for pipes and dumb terminals. Replies go to stdout, and progress to stderr."""

import asyncio
import sys
from contextlib import aclosing, suppress

from handrail import events
from handrail.app.sessions import Sessions
from handrail.core import limits
from handrail.errors import UsageError
from handrail.frontends.stdin import on_signals, stdin_stream
from handrail.frontends.terminal.chat import Chat, Opener
from handrail.frontends.text.model_choice import connect_or_offer
from handrail.frontends.text.progress import describe_request, exit_status, print_progress, progress_line, visible
from handrail.frontends.text.prompts import has_terminal
from handrail.frontends.text.question import in_plain_lines, parse_answer, question
from handrail.frontends.text.refusals import Refusals


async def converse(sessions: Sessions, open_first: Opener) -> int:
    """Chats until the end of input. Returns the exit status of the last turn."""
    return await _Lines(sessions, open_first).run()


class _Lines:
    def __init__(self, sessions: Sessions, open_first: Opener) -> None:
        self._wording = sessions.wording
        self._typed = has_terminal()
        self._asking = asyncio.Lock()
        self._refusals = Refusals()
        self._chat = Chat(sessions, open_first, self._approve if self._typed else None, self._on_event, _answer)

    async def run(self) -> int:
        chat = self._chat
        async with aclosing(chat):
            await connect_or_offer(chat.session)
            self._input = stdin_stream(4 * limits.PROMPT_CHARS)
            self._reading = asyncio.create_task(self._read_messages())
            on_signals(self._ctrl_c, "SIGINT")
            on_signals(self._leave, "SIGTERM", "SIGHUP")
            with suppress(asyncio.CancelledError):
                await self._reading
        return exit_status(chat.last_reason)

    async def _read_messages(self) -> None:
        while not self._chat.finished and (message := await self._read("> ")) is not None:
            if message.strip():
                await self._chat.submit(message)

    async def _read(self, prompt: str) -> str | None:
        """Returns the next message, or None at the end of input. A backslash at a line's end joins the next."""
        if self._typed:
            print(prompt, end="", file=sys.stderr, flush=True)
        lines = []
        try:
            while data := await self._input.readline():
                line = data.decode("utf-8-sig", errors="replace").rstrip("\r\n")
                lines.append(line.removesuffix("\\"))
                if not line.endswith("\\"):
                    break
        except ValueError:
            raise UsageError(f"A line has more than {limits.PROMPT_CHARS:,} characters. Name a file instead.") from None
        return "\n".join(lines) if lines else None

    def _ctrl_c(self) -> None:
        if self._typed and self._chat.busy:
            self._chat.interrupt()
        else:
            self._leave()

    def _leave(self) -> None:
        self._chat.finished, self._chat.last_reason = True, "cancelled"
        if self._chat.busy:
            self._chat.interrupt()
        else:
            self._reading.cancel()

    async def _approve(self, request: events.ApprovalRequest) -> events.Approval:
        async with self._asking:
            print_progress(in_plain_lines(request))
            while (answer := await self._read(f"{question(request)}: ")) is not None:
                if approval := parse_answer(request, answer):
                    return approval
        return events.Approval(decision="reject")

    def _on_event(self, event: events.Event) -> None:
        self._refusals.on_event(event)
        if isinstance(event, events.AssistantMessage) and event.text.strip():
            _answer(event.text)
        elif isinstance(event, events.RequestEnded) and self._chat.session.settings.debug_tokens:
            print_progress(describe_request(event))
        elif line := progress_line(event, self._wording):
            print_progress(line)
        if isinstance(event, events.TurnEnded) and (line := self._refusals.line(event)):
            print_progress(line)


def _answer(text: str) -> None:
    print(visible(text), flush=True)
