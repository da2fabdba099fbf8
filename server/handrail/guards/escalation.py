"""Guard: loop detection, and the steps from a nudge to a stop."""

from collections.abc import Callable

from handrail.core.ports import KnownStop, Nudge, Verdict
from handrail.core.situation import Situation
from handrail.events import Redirect
from handrail.guards import repetition, replies

_ROUNDS_TO_RECOVER = 3
_CHANGE_COURSE = "Doing it again will not help. Take a different approach, or say what blocks you."
_ANSWER_PROPERLY = "Go on with the task, or say in words what you did and what is left."
_CHECKS: dict[str, tuple[Callable[[Situation], str | None], str]] = {
    "chant": (replies.chant, _ANSWER_PROPERLY),
    "vacuous_answer": (replies.vacuous_answer, _ANSWER_PROPERLY),
    "repeats": (repetition.repeats, _CHANGE_COURSE),
    "flips": (repetition.flips, _CHANGE_COURSE),
    "stale_stretch": (repetition.stale_stretch, _CHANGE_COURSE),
    "similar_replies": (replies.similar_replies, _CHANGE_COURSE),
}


def loop_detector(now: Situation) -> Verdict:
    if not now.settings.loop_detector_enabled or _warned_of_failures(now):
        return None
    for name, (check, advice) in _CHECKS.items():
        if seen := check(now):
            return _escalate(now, name, seen, advice)
    return None


def _warned_of_failures(now: Situation) -> bool:
    """Whether the failure streak warned in this round. Its message is clearer, and it stops the next failure."""
    return any(act.guard == "failure_streak" and act.round == now.rounds for act in now.attempt.interventions[-1:])


def _escalate(now: Situation, name: str, seen: str, advice: str) -> Verdict:
    """Chooses the next step for a finding: a nudge, another model or more randomness, then a stop.

    After a few rounds without a finding it starts with a nudge again. Handrail steps in at most `loop_max_redirects`
    times for one message, and the next finding stops the turn.
    """
    settings = now.settings
    redirects = [act for act in now.attempt.interventions if act.guard in _CHECKS]
    tried, since = set(), now.rounds
    for act in reversed(redirects):
        if since - act.round > _ROUNDS_TO_RECOVER:
            break
        tried.add(act.action)
        since = act.round
    redirect: Redirect | None = "nudge" if name == "vacuous_answer" else _next_redirect(now, tried)
    if redirect and len(redirects) < settings.loop_max_redirects:
        return Nudge(f"{seen} {advice}", name, redirect)
    if not settings.loop_stop:
        return None
    return KnownStop("loop", seen, name, kind="loop", data={"guard": name})


def _next_redirect(now: Situation, tried: set[str]) -> Redirect | None:
    settings, model = now.settings, now.model
    if settings.loop_nudge and not tried:
        return "nudge"
    if tried - {"nudge"}:
        return None
    if settings.loop_switch_model and now.has_fallback:
        return "switch_model"
    has_room = model.temperature is not None and (settings.temperature or 0) < model.max_temperature
    return "raise_temperature" if settings.loop_temperature_step and has_room else None
