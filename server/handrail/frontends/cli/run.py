"""`handrail run`: one turn, then exit."""

import argparse
import asyncio
import sys
from contextlib import aclosing, closing
from functools import partial

from handrail import events
from handrail.assemble.runtime import Host, Runtime
from handrail.core import limits
from handrail.errors import UsageError
from handrail.frontends.cli import options
from handrail.frontends.stdin import on_signals
from handrail.frontends.text.model_choice import connect_or_offer
from handrail.frontends.text.progress import describe_request, exit_status, progress_line, say, visible
from handrail.frontends.text.prompts import ask_approval, has_terminal
from handrail.storage.sessions import SessionStore


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", nargs="*", metavar="PROMPT", help="What to do; `-` reads it from stdin.")
    parser.add_argument("--json", action="store_true", help="Print events, one JSON object a line.")
    options.add_session_flags(parser)
    options.add_settings_flags(parser)


def main(arguments: argparse.Namespace) -> int:
    config = options.load_config(arguments)
    prompt = _prompt(arguments)
    with closing(SessionStore(config.home)) as store:
        session_id = options.chosen_session(arguments, config, store)
        runtime = Runtime(config, store, session_id, Host(approver=ask_approval if has_terminal() else None))
        show = _Printer(as_json=arguments.json, debug_tokens=config.settings.debug_tokens)
        runtime.log.subscribe(partial(_show_or_cancel, show, runtime))
        ended = asyncio.run(_turn(runtime, events.UserMessage(text=prompt)))
    if ended.reason not in ("completed", "error"):
        print(f"To go on: handrail run --resume {runtime.id} (with the same flags)", file=sys.stderr)
    return exit_status(ended.reason)


def _show_or_cancel(show: "_Printer", runtime: Runtime, event: events.Event) -> None:
    try:
        show(event)
    except BrokenPipeError:
        runtime.session.interrupt()


def _prompt(arguments: argparse.Namespace) -> str:
    if arguments.prompt == ["-"]:
        return sys.stdin.buffer.read(4 * limits.PROMPT_CHARS + 4).decode("utf-8-sig", errors="replace")
    if arguments.prompt:
        return " ".join(arguments.prompt)
    if arguments.latest or arguments.resume:
        return "Continue."
    raise UsageError('Say what to do, as in: handrail run "fix the failing test". With `-` it reads stdin.')


async def _turn(runtime: Runtime, message: events.UserMessage) -> events.TurnEnded:
    async with aclosing(runtime):
        await connect_or_offer(runtime)
        turn = runtime.send(message)
        on_signals(runtime.session.interrupt, "SIGINT", "SIGTERM", "SIGHUP")
        return await turn


class _Printer:
    """On a terminal, replies stream. Elsewhere stdout gets the answers alone, and stderr all that led to them."""

    def __init__(self, *, as_json: bool, debug_tokens: bool) -> None:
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
            say(describe_request(event))
        if (line := progress_line(event)) and (
            not self._as_json or isinstance(event, events.Notice | events.TurnEnded)
        ):
            say(line)

    def _stream(self, event: events.Event) -> None:
        if isinstance(event, events.TextDelta):
            print(visible(event.text), end="", flush=True)
            self._line_open = not event.text.endswith("\n")
        elif self._line_open and not isinstance(event, events.UsageEstimated | events.ReasoningDelta):
            print(flush=True)
            self._line_open = False

    def _hold_answer(self, event: events.Event) -> None:
        """A reply is the answer only once no guard has sent it back."""
        if isinstance(event, events.AssistantMessage):
            self._answer = "" if event.calls else event.text
            if event.calls and event.text.strip():
                say(event.text.strip())
        elif isinstance(event, events.GuardActed) and event.guard != "budget":
            self._answer = ""
        elif isinstance(event, events.TurnEnded) and self._answer:
            print(self._answer, flush=True)
