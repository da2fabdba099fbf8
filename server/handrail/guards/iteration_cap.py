"""Guard: a limit on the rounds for one user message."""

from handrail.core.ports import KnownStop, Stop
from handrail.core.situation import Situation


def iteration_cap(now: Situation) -> Stop | None:
    cap = now.settings.max_agent_iterations
    if now.answered or now.rounds < cap:
        return None
    rounds = f"{cap:,} round{'' if cap == 1 else 's'}"
    message = f"Paused after {rounds}. The task may be large, or the model may be going in circles."
    return KnownStop("iteration_limit", message, "iteration_cap", kind="iteration_limit", data={"rounds": cap})
