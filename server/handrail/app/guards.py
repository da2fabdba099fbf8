"""The guards of every session, in the order in which they are asked."""

from collections.abc import Sequence

from handrail.core.ports import Verdict
from handrail.core.situation import Guard, Situation
from handrail.guards.escalation import loop_detector
from handrail.guards.failure_streak import failure_streak
from handrail.guards.iteration_cap import iteration_cap


def find_loop(now: Situation) -> Verdict:
    """Asks only the guards that look for repetition."""
    return failure_streak(now) or loop_detector(now)


def guards_with(added: Sequence[Guard]) -> list[Guard]:
    """Returns them with a host's own. The cap comes last, as any other guard may send an answer back."""
    return [failure_streak, loop_detector, *added, iteration_cap]
