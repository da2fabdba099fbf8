"""What a session may still spend."""

import math
from collections.abc import Awaitable, Callable

from handrail.core.messages import Usage
from handrail.core.ports import Model
from handrail.errors import BudgetError
from handrail.settings import Settings

# Gets what the session has spent and the next request's estimated input; False ends the turn.
MaySpend = Callable[[Usage, Usage], Awaitable[bool]]

_LEAST_OUTPUT = 32
_PRICE_SAMPLE = 1_000


def spent_share(settings: Settings, spent: Usage) -> float:
    """Of the budget that is nearer its end; 0 with none."""
    pairs = ((spent.tokens, settings.budget_tokens), (spent.cost_usd or 0, settings.budget_usd))
    return max((used / limit for used, limit in pairs if limit), default=0)


def output_allowance(settings: Settings, spent: Usage, model: Model, input_tokens: int) -> int | None:
    """The output tokens that can be paid for after this input; None if no budget bounds them."""
    allowances = []
    if settings.budget_tokens is not None:
        allowances.append(settings.budget_tokens - spent.tokens - input_tokens)
    if settings.budget_usd is not None:
        before, after = (
            model.cost(Usage(input_tokens=input_tokens, output_tokens=output), at_most=True) or 0
            for output in (0, _PRICE_SAMPLE)
        )
        left = settings.budget_usd - (spent.cost_usd or 0) - before
        if after > before:
            allowances.append(math.floor(left / (after - before) * _PRICE_SAMPLE))
        elif left < 0:
            allowances.append(0)
    if allowances and min(allowances) < _LEAST_OUTPUT:
        raise exhausted(settings, spent, f"The next request would take about {input_tokens:,} tokens more.")
    return min(allowances, default=None)


def overrun(settings: Settings, spent: Usage) -> str | None:
    if settings.budget_tokens is not None and spent.tokens > settings.budget_tokens:
        excess = f"{spent.tokens - settings.budget_tokens:,} tokens"
    elif settings.budget_usd is not None and (spent.cost_usd or 0) > settings.budget_usd:
        excess = f"${(spent.cost_usd or 0) - settings.budget_usd:.4f}"
    else:
        return None
    return f"The session is over its budget by {excess}."


def exhausted(settings: Settings, spent: Usage, why: str) -> BudgetError:
    used, flags = [], []
    if settings.budget_tokens is not None:
        used.append(f"{spent.tokens:,} of {settings.budget_tokens:,} tokens")
        flags.append("--budget-tokens")
    if settings.budget_usd is not None:
        used.append(f"${spent.cost_usd or 0:.4f} of ${settings.budget_usd:g}")
        flags.append("--budget-usd")
    return BudgetError(
        f"Stopped by the budget, with {' and '.join(used)} spent. {overrun(settings, spent) or why} "
        f"Raise the budget ({' or '.join(flags)}), then continue."
    )
