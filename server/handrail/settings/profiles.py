"""Profiles: the weakest source of settings."""

from typing import Any

from handrail.core.messages import ModelInfo

SMALL_WINDOW = 32_768

PROFILES: dict[str, dict[str, Any]] = {
    "default": {},
    "constrained": {
        "max_agent_iterations": 100,
        "max_context_window": SMALL_WINDOW,
        "memoize": True,
        "goal_reminder_rounds": 5,
        "strict_decoding": True,
        "repair_calls": True,
    },
    "frontier": {"max_agent_iterations": 200, "verify_syntax": False},
}


def pick_profile(model: ModelInfo, context_window: int | None) -> str:
    window = context_window or model.window
    return "constrained" if model.small or (window and window <= SMALL_WINDOW) else "default"


def profile_values(named: str, picked: str) -> dict[str, Any]:
    """Returns a profile's settings. Only a profile that the user names may raise the number of rounds."""
    if named != "auto":
        return PROFILES[named]
    return {name: value for name, value in PROFILES[picked].items() if name != "max_agent_iterations"}
