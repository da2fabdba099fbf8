"""The failure streak and the loop detector, for someone else's agent loop."""

import json
from collections.abc import Mapping
from typing import Any

from handrail.core.messages import ModelInfo, ToolCall, Usage
from handrail.core.ports import Nudge, Verdict
from handrail.core.situation import Situation
from handrail.core.state import Intervention, TaskProgress
from handrail.core.steps import Step
from handrail.events import AssistantMessage
from handrail.guards.escalation import loop_detector
from handrail.guards.failure_streak import failure_streak
from handrail.settings import Settings
from handrail.settings.sources import checked


class LoopDetector:
    """Use one for each task. `settings` are the guard rails' own, such as `loop_repeats`; no file is read."""

    def __init__(self, **settings: Any) -> None:
        self._settings = Settings.model_validate(checked("the arguments of LoopDetector", settings).values)
        self._attempt = TaskProgress()

    def observe(
        self,
        tool: str,
        arguments: Mapping[str, Any],
        output: str,
        *,
        failed: bool = False,
        exit_code: int | None = None,
        changed: Mapping[str, str] | None = None,
        text: str = "",
    ) -> Verdict:
        """Judges one more call: None, a Nudge to pass on to the model, or a Stop.

        Give `exit_code` for a command, `changed` as path to content hash, and `text` for what the model said with it.
        """
        attempt, written = self._attempt, json.dumps(dict(arguments), default=str)
        attempt.rounds += 1
        attempt.replies.append(AssistantMessage(text=text, calls=[ToolCall(id="", name=tool, arguments=written)]))
        failed = failed or bool(exit_code)
        attempt.steps.append(
            Step(tool, written, output, failed, exit_code=exit_code, changed=changed or {}, round=attempt.rounds)
        )
        now = Situation(attempt, False, Usage(), self._settings, ModelInfo("", temperature=1), has_fallback=False)
        verdict = failure_streak(now) or loop_detector(now)
        if isinstance(verdict, Nudge):
            attempt.interventions.append(Intervention(verdict.guard, verdict.action, attempt.rounds))
        return verdict
