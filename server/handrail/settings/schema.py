"""All groups of settings as one flat model."""

from handrail.settings.approval import ApprovalSettings
from handrail.settings.budget import BudgetSettings
from handrail.settings.context import ContextSettings
from handrail.settings.features import (
    CacheSettings,
    CheckSettings,
    InstructionSettings,
    McpSettings,
    UndoSettings,
    VerifySettings,
)
from handrail.settings.guards import GuardSettings
from handrail.settings.model import ModelSettings, SamplingSettings
from handrail.settings.retries import RetrySettings
from handrail.settings.tools import ToolSettings

# The settings whose variables do not start with `HANDRAIL_`.
UNPREFIXED = ("max_agent_iterations", "loop_detector_enabled", "max_tool_output_length", "auto_approve_tools")


class Settings(
    McpSettings,
    InstructionSettings,
    UndoSettings,
    CacheSettings,
    CheckSettings,
    VerifySettings,
    ContextSettings,
    RetrySettings,
    BudgetSettings,
    GuardSettings,
    ToolSettings,
    ApprovalSettings,
    SamplingSettings,
    ModelSettings,
):
    """Every setting. The manual lists the groups from the last to the first."""


def variable_of(name: str) -> str:
    return name.upper() if name in UNPREFIXED else f"HANDRAIL_{name.upper()}"
