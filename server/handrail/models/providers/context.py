"""What connecting to a model needs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from handrail.events import Cause
from handrail.settings.fields import Live
from handrail.settings.model import ModelSettings
from handrail.system.secrets import Secrets


@dataclass(frozen=True)
class ModelContext:
    # Relative paths in the settings start here.
    root: Path
    settings: Live[ModelSettings]
    secrets: Secrets
    # Whether a budget is set, which makes exact token counts worth their cost.
    has_budget: Callable[[], bool]
    on_notice: Callable[[Cause], None]

    def notify(self, text: str, kind: str = "model") -> None:
        self.on_notice(Cause(kind=kind, text=text))
