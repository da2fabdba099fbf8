from pydantic import Field

from handrail.settings.fields import Count, Group, Share


class ContextSettings(Group):
    """Context"""

    compact_at: Share = Field(0.85, description="Share of the window at which history shrinks; 0 is off.")
    compact_to: Share = Field(0.5, description="Share of the window that it shrinks to.")
    compact_at_budget: Share = Field(0.85, description="Share of a budget from which it shrinks sooner; 0 is off.")
    concise_at: Share = Field(0.7, description="Share of the window at which brevity is asked for; 0 is off.")
    keep_recent: Count = Field(20, description="Recent messages that stay whole, as far as they fit.")
    observe_at: Count = Field(
        10_000, description="Tokens of history that are worth observations before they leave; 0 is off."
    )
    reflect_at: Count = Field(20_000, description="Tokens of observations that are condensed; 0 is off.")
    goal_reminder_rounds: Count = Field(0, description="Quote the goal again after so many rounds; 0 is off.")
