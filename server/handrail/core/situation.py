"""What a guard may look at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from handrail.core.messages import ModelInfo, Usage
from handrail.core.ports import Verdict
from handrail.core.state import TaskProgress
from handrail.core.steps import Step
from handrail.settings.schema import Settings


@dataclass(frozen=True)
class Situation:
    """The session as a guard sees it, before the first request and after each reply and its calls.

    `answered` is true when the latest reply had no calls, so that the turn would now complete.
    """

    attempt: TaskProgress
    answered: bool
    usage: Usage
    settings: Settings
    model: ModelInfo
    has_fallback: bool

    @property
    def rounds(self) -> int:
        return self.attempt.rounds

    @property
    def steps(self) -> Sequence[Step]:
        return list(self.attempt.steps)


Guard = Callable[[Situation], Verdict]
