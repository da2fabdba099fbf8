"""Guard: a limit on the rounds for one user message."""

from handrail.core.ports import Stop
from handrail.core.situation import Situation


def iteration_cap(now: Situation) -> Stop | None:
    cap = now.settings.max_agent_iterations
    if now.answered or now.rounds < cap:
        return None
    return Stop(
        "iteration_limit",
        f"Paused at MAX_AGENT_ITERATIONS ({cap}). The task may be large, or the model may be going in circles. "
        "Nothing is lost: continue to go on, give it a hint, or raise MAX_AGENT_ITERATIONS.",
        "iteration_cap",
    )
