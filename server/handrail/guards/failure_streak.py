"""Guard: one tool keeps failing."""

from collections.abc import Sequence
from itertools import groupby

from handrail.core.ports import KnownStop, Nudge, Verdict
from handrail.core.situation import Situation
from handrail.core.steps import Step
from handrail.guards.quoting import quoted

_NAME = "failure_streak"


def failure_streak(now: Situation) -> Verdict:
    limit, steps = now.settings.failure_streak, now.steps
    if not (now.settings.loop_detector_enabled and limit):
        return None
    latest = {step.tool: step for step in steps if step.round == now.rounds and _is_failure(step)}
    if not latest:
        return None
    count, last = max(((_streak(steps, step), step) for step in latest.values()), key=lambda pair: pair[0])
    if count >= limit:
        message = f"{last.tool} failed {count} times in a row. The last error: {quoted(last.output, 500)}"
        return KnownStop("tool_failures", message, _NAME, kind="tool_failures", data={"tool": last.tool})
    if count > 1 and count == limit - 1:
        return Nudge(
            f"Warning: {last.tool} has failed {count} times in a row, and one more failure ends the turn. "
            "Find the cause first, or take another way.",
            _NAME,
        )
    return None


def _is_failure(step: Step) -> bool:
    """Whether a step counts as failed. A silent non-zero exit is an answer, as from grep without a match."""
    return step.failed and not step.is_silent and not step.waits


def _fails_alike(step: Step, last: Step) -> bool:
    if not _is_failure(step):
        return False
    if step.exit_code is None and last.exit_code is None:
        return True
    return (step.timed_out and last.timed_out) or step.result == last.result


def _streak(steps: Sequence[Step], last: Step) -> int:
    """Counts the replies in a row in which the tool failed. Progress by any tool ends the row."""
    count = 0
    for _, group in groupby(reversed(list(enumerate(steps))), key=lambda pair: pair[1].round):
        reply = [(index, step) for index, step in group if not step.rejected]
        own = [step for _, step in reply if step.tool == last.tool]
        if not all(_fails_alike(step, last) or (_is_failure(step) and last in own) for step in own):
            break
        count += bool(own)
        if any(_is_progress(step, steps[:index]) for index, step in reply if step not in own or step.changed):
            break
    return count


def _is_progress(step: Step, earlier: Sequence[Step]) -> bool:
    return step.writes_anew(earlier) or not (step.failed or any(step.repeats(other) for other in earlier))
