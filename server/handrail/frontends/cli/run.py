"""`handrail run`: one turn, then exit."""

import argparse
import asyncio
import sys

from handrail import events
from handrail.app.host import Host
from handrail.app.sessions import Sessions
from handrail.core import limits
from handrail.core.ports import Wording
from handrail.errors import UsageError
from handrail.frontends.cli import options
from handrail.frontends.stdin import on_signals
from handrail.frontends.text.model_choice import connect_or_offer
from handrail.frontends.text.progress import describe_request, exit_status, print_progress, progress_line, visible
from handrail.frontends.text.prompts import ask_approval, has_terminal
from handrail.frontends.text.refusals import Refusals
from handrail.frontends.text.wording import CommandLineWording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", nargs="*", metavar="PROMPT", help="What to do; a final `-` adds stdin.")
    parser.add_argument("--json", action="store_true", help="Print events, one JSON object a line.")
    options.add_session_flags(parser)
    options.add_settings_flags(parser)


def main(arguments: argparse.Namespace) -> int:
    sessions = Sessions(CommandLineWording(), options.settings_from_flags(arguments))
    refusals = Refusals()
    ended = asyncio.run(_turn(sessions, arguments, _prompt(arguments), refusals))
    if ended.reason not in ("completed", "error"):
        print_progress(f"To go on: handrail run --resume {ended.session_id} (with the same flags)")
    if line := refusals.line(ended):
        print_progress(line)
    return exit_status(ended.reason)


def _prompt(arguments: argparse.Namespace) -> str:
    words: list[str] = arguments.prompt
    if words[-1:] == ["-"]:
        piped = sys.stdin.buffer.read(4 * limits.PROMPT_CHARS + 4).decode("utf-8-sig", errors="replace")
        return "\n\n".join(filter(None, [" ".join(words[:-1]), piped]))
    if words:
        return " ".join(words)
    if arguments.latest or arguments.resume:
        return "Continue."
    raise UsageError('Say what to do, as in: handrail run "fix the failing test". With `-` it reads stdin.')


async def _turn(sessions: Sessions, arguments: argparse.Namespace, prompt: str, refusals: Refusals) -> events.TurnEnded:
    async with sessions:
        session = options.open_session(sessions, arguments, Host(approver=ask_approval if has_terminal() else None))
        show = _Printer(sessions.wording, as_json=arguments.json, debug_tokens=session.settings.debug_tokens)

        def show_or_cancel(event: events.Event) -> None:
            try:
                show(event)
            except BrokenPipeError:
                session.interrupt()

        session.subscribe(show_or_cancel)
        session.subscribe(refusals.on_event)
        await connect_or_offer(session)
        for text in (*session.waiting.steering, *session.waiting.follow_ups):
            print_progress(f"A message from before still waits, and is sent in this turn: {text}")
        turn = session.send(events.UserMessage(text=prompt))
        on_signals(session.interrupt, "SIGINT", "SIGTERM", "SIGHUP")
        return await turn


class _Printer:
    """Prints a turn. On a terminal replies stream; elsewhere stdout gets only the answer, and stderr the rest."""

    def __init__(self, wording: Wording, *, as_json: bool, debug_tokens: bool) -> None:
        self._wording = wording
        self._as_json = as_json
        self._debug_tokens = debug_tokens
        self._streams = sys.stdout.isatty() and not as_json
        self._line_open = False
        self._answer = ""

    def __call__(self, event: events.Event) -> None:
        if self._as_json:
            print(event.to_json(), flush=True)
        elif self._streams:
            self._stream(event)
        else:
            self._hold_answer(event)
        if self._debug_tokens and isinstance(event, events.RequestEnded):
            print_progress(describe_request(event))
        if (line := progress_line(event, self._wording)) and (
            not self._as_json or isinstance(event, events.Notice | events.TurnEnded)
        ):
            print_progress(line)

    def _stream(self, event: events.Event) -> None:
        if isinstance(event, events.TextDelta):
            print(visible(event.text), end="", flush=True)
            self._line_open = not event.text.endswith("\n")
        elif self._line_open and not isinstance(event, events.UsageEstimated | events.ReasoningDelta):
            print(flush=True)
            self._line_open = False

    def _hold_answer(self, event: events.Event) -> None:
        """Prints the last reply at the turn's end, unless a guard has sent it back."""
        if isinstance(event, events.AssistantMessage):
            self._answer = "" if event.calls else event.text
            if event.calls and event.text.strip():
                print_progress(event.text.strip())
        elif isinstance(event, events.GuardActed) and event.guard != "budget":
            self._answer = ""
        elif isinstance(event, events.TurnEnded) and self._answer:
            print(self._answer, flush=True)
