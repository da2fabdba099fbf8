"""Notes that are due at the end of the next request, where they leave its prefix alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from handrail.core.state import State
from handrail.events import Event, GuardActed, Note
from handrail.models.budget import spent_share
from handrail.settings.approval import ApprovalSettings
from handrail.settings.budget import BudgetSettings
from handrail.settings.context import ContextSettings
from handrail.settings.fields import Live

_PLAN_ON = (
    "Plan mode is on: you can read, search, and run commands that only read, but change nothing. "
    "Study the task, then answer with a plan."
)
_PLAN_OFF = "Plan mode is off: you can write and run commands again."
_QUOTED_GOAL_LENGTH = 2_000


@dataclass(frozen=True)
class Reminders:
    context: Live[ContextSettings]
    budget: Live[BudgetSettings]
    approval: Live[ApprovalSettings]

    def due(self, state: State, window_share: float) -> Iterator[Event]:
        yield from self._plan_mode(state)
        yield from self._brevity(state, window_share)
        yield from self._goal(state)

    def _plan_mode(self, state: State) -> Iterator[Event]:
        """Says when plan mode begins and ends, and again if a compaction dropped the note."""
        plan, transcript = self.approval().plan, state.transcript
        if plan != transcript.planning or (plan and not transcript.has_note("plan_on")):
            yield Note(text=_PLAN_ON if plan else _PLAN_OFF, topic="plan_on" if plan else "plan_off")

    def _brevity(self, state: State, window_share: float) -> Iterator[Event]:
        for guard, share, threshold in (
            ("budget", spent_share(self.budget(), state.usage), self.budget().budget_concise_at),
            ("context", window_share, self.context().concise_at),
        ):
            asked = guard == "context" and any(act.guard == guard for act in state.progress.interventions)
            if 0 < threshold <= share and not asked and not state.transcript.has_note(guard):
                message = f"Over {threshold:.0%} of the {guard} is used. Be concise, and read only what you need."
                yield GuardActed(guard=guard, action="nudge", message=message)

    def _goal(self, state: State) -> Iterator[Event]:
        """Quotes the task every few rounds, but not again for a retry."""
        rounds, interval, transcript = state.progress.rounds, self.context().goal_reminder_rounds, state.transcript
        if rounds and interval and rounds % interval == 0 and transcript.entries[-1].topic != "goal":
            text = f"Reminder of your task:\n{_quoted(transcript.goal())}"
            if earlier := transcript.goal(earlier=True):
                text += f"\nIt may build on what the user wrote before your last answer:\n{_quoted(earlier)}"
            yield Note(text=text, topic="goal")


def _quoted(texts: Sequence[str]) -> str:
    return "\n".join(text if len(text) <= _QUOTED_GOAL_LENGTH else f"{text[:_QUOTED_GOAL_LENGTH]}…" for text in texts)
