"""Sums up what a turn was not allowed to do."""

import shlex
from collections.abc import Iterator

from handrail import events

_MOST_FLAGS = 5
_AUTO = "--approve auto"


class Refusals:
    """Follows a turn's events, to say at its end what was refused and what would allow it."""

    def __init__(self) -> None:
        self._flags: list[str] = []
        self._hosts: list[str] = []
        self._may_use_sandbox = True

    def on_event(self, event: events.Event) -> None:
        match event:
            case events.TurnStarted():
                self._flags, self._hosts = [], []
            case events.ToolResult(cause=events.Cause() as cause):
                self._flags += _flags_for(cause)
            case events.Notice(cause=events.Cause(kind="host_refused", data=data)):
                self._hosts.append(f"--allow-host {shlex.quote(data['host'])}")
            case events.Notice(cause=events.Cause(kind="no_sandbox")):
                self._may_use_sandbox = False

    def line(self, ended: events.TurnEnded) -> str | None:
        if not (ended.refused or self._hosts):
            return None
        count = {0: "A connection was", 1: "1 call was"}.get(ended.refused, f"{ended.refused:,} calls were")
        flags = [flag for flag in dict.fromkeys([*self._hosts, *self._flags]) if flag != _AUTO]
        if _AUTO in self._flags and self._may_use_sandbox:
            flags = [_AUTO, *(flag for flag in flags if flag.split()[0] not in ("--allow", "--approve"))]
        way_on = f" To allow such calls, add: {' '.join(' '.join(flags[:_MOST_FLAGS]).split())}" if flags else ""
        return f"{count} refused, so the work may be incomplete.{way_on}"


def _flags_for(cause: events.Cause) -> Iterator[str]:
    if cause.kind == "plan_mode":
        yield "--no-plan"
    if cause.kind == "needs_approval":
        for grant in cause.data["grants"]:
            if grant["kind"] == "command":
                yield f"--allow {shlex.quote(grant['value'])}"
            elif grant["kind"] in ("command only", "exact command"):
                yield _AUTO
        if cause.data["is_edit"]:
            yield "--approve edits"
