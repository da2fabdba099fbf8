"""Guard: one tool keeps failing."""

import re
from collections.abc import Sequence
from itertools import groupby

from handrail.core.ports import Nudge, Stop, Verdict
from handrail.core.situation import Situation
from handrail.core.steps import Step
from handrail.guards.quoting import quoted

_NAME = "failure_streak"
_ONLY_EXIT_CODE = re.compile(r"(\[exit code -?\d+\])?")


def failure_streak(now: Situation) -> Verdict:
    limit, steps = now.settings.failure_streak, now.steps
    if not (now.settings.loop_detector_enabled and limit):
        return None
    latest = {step.tool: step for step in steps if step.round == now.rounds and _is_failure(step)}
    if not latest:
        return None
    count, last = max(((_streak(steps, step), step) for step in latest.values()), key=lambda pair: pair[0])
    if count >= limit:
        return Stop(
            "tool_failures",
            f"{last.tool} failed {count} times in a row. The last error: {quoted(last.output, 500)} "
            "Mend the cause or give the model a hint, then continue.",
            _NAME,
        )
    if count > 1 and count == limit - 1:
        return Nudge(
            f"Warning: {last.tool} has failed {count} times in a row, and one more failure ends the turn. "
            "Find the cause first, or take another way.",
            _NAME,
        )
    return None


def _is_failure(step: Step) -> bool:
    """A command that says nothing and exits non-zero has given an answer, as grep does without a match."""
    silent = step.exit_code is not None and not step.timed_out and _ONLY_EXIT_CODE.fullmatch(step.result)
    return step.failed and not silent and not step.waits


def _fails_alike(step: Step, last: Step) -> bool:
    if not _is_failure(step):
        return False
    if step.exit_code is None and last.exit_code is None:
        return True
    return (step.timed_out and last.timed_out) or step.result == last.result


def _streak(steps: Sequence[Step], last: Step) -> int:
    """Replies in a row in which the tool failed. Any progress in between, by whatever tool, ends the row."""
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
