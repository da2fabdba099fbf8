"""Checks that calls have stopped making progress. Each returns what it saw, or None."""

from collections.abc import Sequence
from itertools import groupby, takewhile

from handrail.core.situation import Situation
from handrail.core.steps import Step
from handrail.guards.quoting import quoted

_FLIP_WINDOW = 20
_FETCHES_AFTER_COMPACTION = 2


def _steps_to_judge(now: Situation) -> list[Step]:
    """Returns the steps so far, or none if the latest reply made no call."""
    steps = list(now.steps)
    return steps if steps and steps[-1].round == now.rounds else []


def repeats(now: Situation) -> str | None:
    """Finds one call, or a cycle of them, that runs again and again with the same results."""
    settings = now.settings
    steps = _once_a_reply(_steps_to_judge(now))
    for period in range(1, min(max(settings.loop_cycle_length, 1), len(steps) // 2) + 1):
        run = _periodic_run(steps, period)
        laps = len(run) // period
        if laps < 2 or (period > 1 and all(step.repeats(run[0]) for step in run)):
            continue
        patient = any(step.waits or step.writes_anew(run[:-period]) for step in run[-period:])
        needed = settings.loop_polls if patient else settings.loop_repeats if period == 1 else 2
        if needed and run[-needed * period :][0].round <= now.attempt.forgotten_through:
            needed += _FETCHES_AFTER_COMPACTION
        if not 0 < needed <= laps or run[0].round == run[-1].round:
            continue
        if period == 1:
            return f"The call {quoted(run[-1].call)} gave the same result {laps} times in a row."
        calls = ", ".join(quoted(step.call, 80) for step in run[-period:])
        return f"A cycle of {period} calls ran {laps} times with the same results: {calls}."
    return None


def _once_a_reply(steps: Sequence[Step]) -> list[Step]:
    """Drops repeats within one reply, as the model had not seen the first result yet."""
    return list({(step.round, step.call, step.result): step for step in steps}.values())


def _periodic_run(steps: Sequence[Step], period: int) -> Sequence[Step]:
    """Returns the longest ending in which each step repeats the one `period` before it."""
    start = len(steps)
    while start > period and steps[start - 1].repeats(steps[start - 1 - period]):
        start -= 1
    return steps[start - period :]


def flips(now: Situation) -> str | None:
    """Finds a file that goes back and forth between contents that it has had, by whatever calls."""
    steps = _steps_to_judge(now)[-_FLIP_WINDOW:]
    for path in {path for step in steps if step.round == now.rounds for path in step.changed}:
        contents = [step.changed[path] for step in steps if step.changed.get(path)]  # a deletion has no hash
        contents = [content for content, _ in groupby(contents)]
        returned = (contents[index] in contents[:index] for index in reversed(range(len(contents))))
        if 0 < now.settings.loop_flips <= (count := len(list(takewhile(bool, returned)))):
            return f"{path} was changed back to earlier contents {count} times in a row."
    return None


def stale_stretch(now: Situation) -> str | None:
    """Finds a stretch in which nearly every result has been seen before, in whatever order."""
    window, steps = now.settings.loop_stale_window, _once_a_reply(_steps_to_judge(now))

    def is_stale(index: int) -> bool:
        rounds = _seen_in_rounds(steps[index], steps[:index])
        return len(rounds) > _FETCHES_AFTER_COMPACTION or any(at > now.attempt.forgotten_through for at in rounds)

    if not 0 < window <= len(steps) or not is_stale(len(steps) - 1):
        return None
    count = sum(map(is_stale, range(len(steps) - window, len(steps))))
    if count < window * now.settings.loop_stale_share:
        return None
    return f"{count} of the last {window} calls brought back nothing new, the last being {quoted(steps[-1].call)}."


def _seen_in_rounds(step: Step, earlier: Sequence[Step]) -> list[int]:
    """Returns the rounds that had this result. A short one, or one for a new file, counts only for the same call."""
    if step.waits or step.writes_anew(earlier):
        return []
    alike = [other for other in earlier if step.result == other.result]
    if alike and step.says_much and not step.rejected and not step.reaches_new_file(earlier):
        return [other.round for other in alike]
    return [other.round for other in alike if step.call == other.call]
