"""A coding agent that can be left alone.

The names in `__all__` and the types in `handrail.events` are the public API; every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handrail.core.messages import Usage
    from handrail.core.ports import Invocation, Nudge, Outcome, Stop, Store
    from handrail.core.situation import Situation
    from handrail.errors import HandrailError, ToolError, UsageError
    from handrail.events import Approval, ApprovalRequest, Event
    from handrail.frontends.library.agent import Agent, TurnResult
    from handrail.frontends.library.detector import LoopDetector
    from handrail.frontends.library.functions import FunctionTool

__version__ = "0.1.0"
__all__ = [
    "Agent",
    "Approval",
    "ApprovalRequest",
    "Event",
    "FunctionTool",
    "HandrailError",
    "Invocation",
    "LoopDetector",
    "Nudge",
    "Outcome",
    "Situation",
    "Stop",
    "Store",
    "ToolError",
    "TurnResult",
    "Usage",
    "UsageError",
]

# Loaded on first use, so that the command line and a host pay only for what they need.
_MODULES = {
    "errors": ("HandrailError", "ToolError", "UsageError"),
    "events": ("Approval", "ApprovalRequest", "Event"),
    "frontends.library.agent": ("Agent", "TurnResult"),
    "frontends.library.detector": ("LoopDetector",),
    "frontends.library.functions": ("FunctionTool",),
    "core.situation": ("Situation",),
    "core.messages": ("Usage",),
    "core.ports": ("Invocation", "Nudge", "Outcome", "Stop", "Store"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"handrail.{module}"), name)
        raise AttributeError(f"module 'handrail' has no attribute {name!r}")
