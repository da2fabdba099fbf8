"""The guards of every session, in the order in which they are asked."""

from collections.abc import Sequence

from handrail.core.situation import Guard
from handrail.guards.escalation import loop_detector
from handrail.guards.failure_streak import failure_streak
from handrail.guards.iteration_cap import iteration_cap


def guards_with(added: Sequence[Guard]) -> list[Guard]:
    """The cap comes last, since any other guard may send an answer back."""
    return [failure_streak, loop_detector, *added, iteration_cap]
