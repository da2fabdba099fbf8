"""Sums up the calls that a turn was not allowed to make."""

import shlex

from handrail import events

_MOST_FLAGS = 5


class Refusals:
    """Follows a turn's events, to say at its end what was refused and what would allow it."""

    def __init__(self) -> None:
        self._flags: dict[str, None] = {}

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.TurnStarted):
            self._flags = {}
        elif isinstance(event, events.ToolResult) and event.cause and event.cause.kind == "needs_approval":
            for grant in event.cause.data["grants"]:
                if grant["kind"] == "command":
                    self._flags[f"--allow {shlex.quote(grant['value'])}"] = None
            if event.cause.data["is_edit"]:
                self._flags["--approve edits"] = None
        elif isinstance(event, events.ToolResult) and event.cause and event.cause.kind == "plan_mode":
            self._flags["--no-plan"] = None

    def line(self, ended: events.TurnEnded) -> str | None:
        if not ended.refused:
            return None
        count = "1 call was" if ended.refused == 1 else f"{ended.refused:,} calls were"
        flags = " ".join(list(self._flags)[:_MOST_FLAGS])
        way_on = f" To allow such calls, add: {' '.join(flags.split())}" if flags else ""
        return f"{count} refused, so the work may be incomplete.{way_on}"
