"""Events as what the screen shows: finished lines for the scrollback, and a live part above the prompt."""

import time
from collections.abc import Callable

from handrail import events
from handrail.core.messages import Usage
from handrail.core.ports import Wording
from handrail.frontends.terminal import paint
from handrail.frontends.terminal.blocks import Blocks
from handrail.frontends.text.progress import describe_request, progress_line
from handrail.frontends.text.question import explanation
from handrail.settings.schema import Settings

_DIFF_LINES = 24
_OUTPUT_LINES = 4
_OUTPUT_CHARS = 2_000
_LIVE_CHARS = 8_000
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class View:
    def __init__(self, settings: Callable[[], Settings], wording: Wording) -> None:
        self._settings = settings
        self._wording = wording
        self._finished: list[str] = []
        self._in_paragraph = False
        self._reply: Blocks | None = None
        self._output = ""
        self._activity = "Working"
        self._reviewed: set[str] = set()
        self._total: Usage | None = None
        self._request: events.RequestStarted | None = None
        self._context_tokens = 0
        self.queued: list[str] = []

    def take_finished(self) -> str:
        lines, self._finished = self._finished, []
        return "".join(f"{line}\n" for line in lines)

    def print(self, text: str, style: str = "") -> None:
        self._add(paint.text(text, style))

    def echo(self, typed: str) -> None:
        self._add(paint.verbatim("> " + typed.replace("\n", "\n  "), "bold"), paragraph=True)

    def ask(self, request: events.ApprovalRequest) -> None:
        """Shows a call that needs approval. Nothing is cut, as the user approves exactly this."""
        self._reviewed.add(request.call_id)
        title = paint.verbatim(f"{request.tool}: {request.command or request.summary}", "bold yellow")
        diff = [paint.diff(request.diff)] if request.diff else []
        self._add("\n".join([title, *diff, paint.text(explanation(request), "dim")]), paragraph=True)

    def on_event(self, event: events.Event) -> None:
        match event:
            case events.QueueChanged():
                self.queued = [*event.steering, *event.follow_ups]
            case events.UserMessage():
                self.echo(event.text)
            case events.RequestStarted():
                self._reply, self._output = None, ""
                self._activity = "Thinking" if event.purpose == "reply" else "Summarising"
                if event.purpose == "reply":
                    self._request, self._context_tokens = event, event.context_tokens
            case events.TextDelta():
                self._reply, self._output, self._activity = self._reply or Blocks(), "", "Writing"
                self._add_markdown(self._reply.feed(event.text))
            case events.ReasoningDelta() | events.ToolOutput():
                self._output = (self._output + event.text)[-_OUTPUT_CHARS:]
            case events.UsageEstimated():
                self._total = event.total
            case events.RequestEnded():
                self._total = None
                if event.purpose == "reply":
                    self._context_tokens = event.usage.tokens
                if self._settings().debug_tokens:
                    self.print(describe_request(event), "dim")
            case events.AssistantMessage():
                self._add_markdown([self._reply.rest if self._reply else event.text])
                self._reply, self._output = None, ""
            case events.ToolStarted():
                self._activity = f"{event.tool}: {event.summary}"
            case events.ToolResult():
                self._add_result(event)
            case events.InstructionsLoaded():
                self.print(f"Loaded {event.path}", "dim")
            case _:
                self._on_other(event)

    def live(self, rows: int, *, busy: bool) -> str:
        """Returns the part that still changes, in at most `rows` lines."""
        lines = []
        if self._reply and (tail := self._reply.tail(rows)[-_LIVE_CHARS:]).strip():
            lines += [*([] if self._in_paragraph else [""]), *paint.markdown(tail).split("\n"), ""]
        elif not self._in_paragraph:
            lines.append("")
        if busy:
            frame = _SPINNER[int(time.monotonic() * 10) % len(_SPINNER)]
            lines.append(paint.line(f"{frame} {self._activity}", "cyan"))
            lines += ["  " + paint.line(row, "dim") for row in self._output.strip().splitlines()[-_OUTPUT_LINES:]]
        lines += [paint.line(f"queued: {text}", "dim") for text in self.queued]
        return "\n".join(lines[-rows:])

    def status(self, spent: Usage, *, busy: bool) -> str:
        settings, request, total = self._settings(), self._request, self._total or spent
        tokens = f"{'~' if total.estimated else ''}{total.tokens:,}"
        parts = [f"{tokens}{f' of {settings.budget_tokens:,}' if settings.budget_tokens else ''} tokens"]
        if total.cost_usd is not None:
            parts.append(
                f"${total.cost_usd:.4f}{'' if settings.budget_usd is None else f' of ${settings.budget_usd:g}'}"
            )
        if request and (busy or spent.tokens):
            parts.append(f"context {self._context_tokens / request.context_window:.0%}")
        if request and busy:
            parts.append(f"round {request.round}/{request.max_rounds}")
        model = request.model if request and (busy or not settings.model) else settings.model
        return " · ".join([*parts, *([model] if model else []), "Ctrl-C stops" if busy else "/help"])

    def _on_other(self, event: events.Event) -> None:
        if isinstance(event, events.Compacted):
            self._context_tokens = event.tokens_after
        elif isinstance(event, events.TurnEnded):
            self._reply, self._output, self._total, self._activity = None, "", None, "Working"
        if line := progress_line(event, self._wording):
            quiet = isinstance(event, events.FilesChanged | events.Compacted | events.MemoryWritten)
            self.print(line, "dim" if quiet or getattr(event, "level", None) == "info" else "yellow")

    def _add_result(self, result: events.ToolResult) -> None:
        self._output, self._activity = "", "Working"
        mark, style = ("✓", "green") if result.status == "ok" and not result.exit_code else ("✗", "red")
        code = f" (exit {result.exit_code})" if result.exit_code else ""
        self._add(paint.line(f"{mark} {result.tool}{code}{result.summary and ': '}{result.summary}", style))
        if result.diff and result.call_id not in self._reviewed:
            self._add(paint.diff(result.diff, _DIFF_LINES))
        if result.status != "ok" or result.exit_code is not None:
            rows = result.output.strip()[-_OUTPUT_CHARS:].split("\n")[-_OUTPUT_LINES:]
            self._add(paint.verbatim("\n".join(f"  {row[:300]}" for row in rows), "dim"))
        self._reviewed.discard(result.call_id)

    def _add_markdown(self, blocks: list[str]) -> None:
        for block in blocks:
            if block.strip():
                self._add(paint.markdown(block), paragraph=True)

    def _add(self, painted: str, *, paragraph: bool = False) -> None:
        """Adds finished output. A `paragraph` gets an empty line on each side."""
        if paragraph and not self._in_paragraph:
            self._finished.append("")
        self._finished += [painted, ""] if paragraph else [painted]
        self._in_paragraph = paragraph
