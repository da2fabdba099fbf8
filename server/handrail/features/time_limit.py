"""`budget_minutes`: ends a turn whose time is up, with whatever command or stream is running."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from handrail.errors import BudgetError
from handrail.events import ApprovalRequested, ApprovalResolved, Event, RequestStarted
from handrail.features.base import Feature
from handrail.settings.budget import BudgetSettings


class TimeLimit(Feature[BudgetSettings]):
    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        now, limit = asyncio.get_running_loop().time, asyncio.timeout(None)
        # Each wait for the user moves the start forward by its length.
        start, asked_at = now(), None

        def set_deadline(event: Event | None = None) -> None:
            nonlocal start, asked_at
            if isinstance(event, ApprovalRequested):
                asked_at = now()
            elif isinstance(event, ApprovalResolved) and asked_at is not None:
                start, asked_at = start + now() - asked_at, None
            elif not isinstance(event, RequestStarted | None):
                return
            minutes = self.settings().budget_minutes
            if not limit.expired():
                limit.reschedule(start + 60 * minutes if minutes and asked_at is None else None)

        try:
            async with limit:
                set_deadline()
                unsubscribe = self.session.log.subscribe(set_deadline)
                try:
                    yield
                finally:
                    unsubscribe()
        except TimeoutError:
            if not limit.expired():
                raise
            minutes = self.settings().budget_minutes or 0
            message = f"Stopped at the turn's time limit of {minutes:g} minute{'' if minutes == 1 else 's'}."
            raise BudgetError(message, kind="time_limit", minutes=minutes) from None
