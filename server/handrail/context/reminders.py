"""Notes that are due at the end of the next request, where they leave its prefix alone."""

from collections.abc import Iterator

from handrail.core.state import State
from handrail.core.transcript import note
from handrail.events import Event, GuardActed, Note
from handrail.models.budget import spent_share
from handrail.settings import Settings

_PLAN_ON = (
    "Plan mode is on: you can read and search, but not write or run commands. Study the task, then answer with a plan."
)
_PLAN_OFF = "Plan mode is off: you can write and run commands again."
_QUOTED_GOAL_LENGTH = 2_000


def due_reminders(state: State, settings: Settings, window_share: float) -> Iterator[Event]:
    transcript = state.transcript
    if settings.plan != state.told_to_plan or (settings.plan and not transcript.has_note(_PLAN_ON)):
        yield Note(text=_PLAN_ON if settings.plan else _PLAN_OFF, topic="plan_on" if settings.plan else "plan_off")

    for guard, share, threshold in (
        ("budget", spent_share(settings, state.usage), settings.budget_concise_at),
        ("context", window_share, settings.concise_at),
    ):
        message = f"Over {threshold:.0%} of the {guard} is used. Be concise, and read only what you need."
        asked = guard == "context" and any(act.guard == guard for act in state.attempt.interventions)
        if 0 < threshold <= share and not asked and not transcript.has_note(message):
            yield GuardActed(guard=guard, action="nudge", message=message)

    rounds, interval = state.attempt.rounds, settings.goal_reminder_rounds
    if rounds and interval and rounds % interval == 0:
        goal = "\n".join(
            text if len(text) <= _QUOTED_GOAL_LENGTH else f"{text[:_QUOTED_GOAL_LENGTH]}…" for text in transcript.goal
        )
        reminder = f"Reminder of your task:\n{goal}"
        if transcript.entries[-1].message.text != note(reminder).text:  # not again for a retry
            yield Note(text=reminder, topic="goal")
