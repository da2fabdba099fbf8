"""What a session may still spend."""

import math

from handrail.core.messages import Usage
from handrail.core.ports import Model
from handrail.errors import BudgetError
from handrail.events import Budget, Cause
from handrail.settings.budget import BudgetSettings

_LEAST_OUTPUT = 32
_PRICE_SAMPLE = 1_000


def spent_share(settings: BudgetSettings, spent: Usage) -> float:
    """Returns the spent share of the budget that is nearer its end, or 0 if none is set."""
    pairs = ((spent.tokens, settings.budget_tokens), (spent.cost_usd or 0, settings.budget_usd))
    return max((used / limit for used, limit in pairs if limit), default=0)


def output_allowance(settings: BudgetSettings, spent: Usage, model: Model, input_tokens: int) -> int | None:
    """Returns the output tokens that can be paid for after this input, or None if no budget bounds them."""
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


def overrun(settings: BudgetSettings, spent: Usage) -> str | None:
    if settings.budget_tokens is not None and spent.tokens > settings.budget_tokens:
        excess = f"{spent.tokens - settings.budget_tokens:,} tokens"
    elif settings.budget_usd is not None and (spent.cost_usd or 0) > settings.budget_usd:
        excess = f"${(spent.cost_usd or 0) - settings.budget_usd:.4f}"
    else:
        return None
    return f"The session is over its budget by {excess}."


def exhausted(settings: BudgetSettings, spent: Usage, why: str) -> BudgetError:
    """Returns the error that ends a turn. Its `settings` name the budgets that are set."""
    used = {}
    if settings.budget_tokens is not None:
        used["budget_tokens"] = f"{spent.tokens:,} of {settings.budget_tokens:,} tokens"
    if settings.budget_usd is not None:
        used["budget_usd"] = f"${spent.cost_usd or 0:.4f} of ${settings.budget_usd:g}"
    message = f"Stopped by the budget, with {' and '.join(used.values())} spent. {overrun(settings, spent) or why}"
    return BudgetError(message, settings=list(used))


def in_force(settings: BudgetSettings) -> Budget:
    return Budget(tokens=settings.budget_tokens, usd=settings.budget_usd)


def lapsed(earlier: Budget | None, settings: BudgetSettings) -> Cause | None:
    """Returns a warning if the session's last turn had a budget that is no longer set."""
    gone = {}
    if earlier and earlier.tokens is not None and settings.budget_tokens is None:
        gone["budget_tokens"] = f"{earlier.tokens:,} tokens"
    if earlier and earlier.usd is not None and settings.budget_usd is None:
        gone["budget_usd"] = f"${earlier.usd:g}"
    text = f"This session's earlier budget of {' and '.join(gone.values())} no longer holds."
    return Cause(kind="budget_lapsed", text=text, data={"settings": list(gone)}) if gone else None
