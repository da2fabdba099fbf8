"""The failure streak and the loop detector, for someone else's agent loop."""

import json
from collections.abc import Mapping
from typing import Any

from handrail.app.guards import find_loop
from handrail.core.messages import ModelInfo, ToolCall, Usage
from handrail.core.ports import Nudge, Stop, Verdict
from handrail.core.situation import Situation
from handrail.core.state import Intervention, TaskProgress
from handrail.core.steps import Step
from handrail.events import AssistantMessage
from handrail.frontends.text.wording import LibraryWording
from handrail.settings.schema import Settings
from handrail.settings.sources import checked


class LoopDetector:
    """Finds loops in one task's calls. `settings` are the guard rails' own, such as `loop_repeats`; no file is read."""

    def __init__(self, **settings: Any) -> None:
        self._settings = Settings.model_validate(checked("the arguments of LoopDetector", settings).values)
        self._progress = TaskProgress()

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
        progress, written = self._progress, json.dumps(dict(arguments), default=str)
        progress.rounds += 1
        progress.replies.append(AssistantMessage(text=text, calls=[ToolCall(id="", name=tool, arguments=written)]))
        failed = failed or bool(exit_code)
        progress.steps.append(
            Step(tool, written, output, failed, exit_code=exit_code, changed=changed or {}, round=progress.rounds)
        )
        now = Situation(progress, False, Usage(), self._settings, ModelInfo("", temperature=1), has_fallback=False)
        verdict = find_loop(now)
        if isinstance(verdict, Nudge):
            progress.interventions.append(Intervention(verdict.guard, verdict.action, progress.rounds))
        elif verdict:
            return Stop(verdict.reason, LibraryWording()(verdict.cause), verdict.guard)
        return verdict
