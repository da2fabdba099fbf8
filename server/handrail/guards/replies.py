"""Checks on what the model says. Each returns what it saw, or None."""

import re
from collections.abc import Sequence

from handrail.core.situation import Situation
from handrail.core.steps import Step
from handrail.guards.quoting import quoted

_SHORTEST_REPLY = 80  # "Next file." may be said any number of times
_COMPARED_LENGTH = 2_000
_DOTS = re.compile(r"[\s.…·*_`-]*")
_NUMBER = re.compile(r"[-+]?\d[\d,.]*")
_CALLS_FOR_NUMBER = re.compile(
    r"[?\uff1f]|\d ?[-+*/^] ?\d|\b(?:how|what|which|when|count|number|sum|add|multiply|calculate|compute|evaluate"
    r"|digits?|integer|answer|reply|respond|say|print|output|report|tell|give)\b(?!\.\w|\()",
    re.IGNORECASE,
)


def chant(now: Situation) -> str | None:
    if not (now.attempt.replies and (reply := now.attempt.replies[-1]).finish == "repetition"):
        return None
    return f"The reply was cut, as it only repeated itself: {quoted((reply.reasoning + reply.text)[-120:])}."


def vacuous_answer(now: Situation) -> str | None:
    if not (now.settings.loop_vacuous and now.answered and now.attempt.replies):
        return None
    text = now.attempt.replies[-1].text.strip()
    if _DOTS.fullmatch(text):
        return "The answer was empty."
    if _NUMBER.fullmatch(text) and not _CALLS_FOR_NUMBER.search(now.attempt.question):
        return f"The answer was only {quoted(text)}, and no number was asked for."
    return None


def similar_replies(now: Situation) -> str | None:
    """Finds replies that say the same at length, one after another, while their calls bring little."""
    window, steps = now.settings.loop_reply_window, now.steps
    texts = [reply.text[:_COMPARED_LENGTH] for reply in list(now.attempt.replies)[-window:]]
    if now.answered or not 1 < window <= len(texts) or min(map(len, texts)) < _SHORTEST_REPLY:
        return None
    for index, step in enumerate(steps):
        if step.round > now.rounds - window and _is_work(step, steps[:index]):
            return None
    from rapidfuzz.fuzz import ratio

    if any(ratio(text, texts[-1]) < 100 * now.settings.loop_reply_similarity for text in texts):
        return None
    return f"The last {window} replies were nearly the same, and their calls brought little: {quoted(texts[-1])}."


def _is_work(step: Step, earlier: Sequence[Step]) -> bool:
    is_news = step.says_much and all(step.result != other.result for other in earlier)
    return is_news or step.waits or step.writes_anew(earlier) or step.reaches_new_file(earlier)
