from typing import Annotated

from pydantic import Field

from handrail.settings.fields import Amount, Group, Positive, Seconds, Share, Untrusted


class BudgetSettings(Group):
    """Budgets"""

    budget_tokens: Annotated[Positive | None, Untrusted.LOWER] = Field(
        None, description="The most tokens that a session may spend."
    )
    budget_usd: Annotated[Amount | None, Untrusted.LOWER] = Field(
        None, description="The most dollars that a session may spend."
    )
    budget_minutes: Annotated[Seconds | None, Untrusted.LOWER] = Field(
        None, description="The most minutes that a turn may take, not counting waits for you."
    )
    budget_margin: Amount = Field(0.25, description="Reserve on the part of a request that is only estimated.")
    budget_concise_at: Share = Field(0.7, description="Share of a budget at which brevity is asked for; 0 is off.")
    debug_tokens: bool = Field(False, description="Print each request's and the session's tokens on stderr.")
