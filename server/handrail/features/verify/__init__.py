"""Checks each written file, and tells the model what is newly wrong with it."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from handrail.core.ports import Handler, Invocation, Outcome, Slot, Stage
from handrail.features.base import Feature
from handrail.settings.features import VerifySettings

if TYPE_CHECKING:
    from handrail.features.verify.checker import Checker


class Verify(Feature[VerifySettings]):
    def stages(self) -> Mapping[Slot, Stage]:
        return {"verify": self._check_writes}

    async def _check_writes(self, invocation: Invocation, inner: Handler) -> Outcome:
        return await (self._checker(invocation, inner) if invocation.plan.writes else inner(invocation))

    @cached_property
    def _checker(self) -> "Checker":
        from handrail.features.verify.checker import Checker

        return Checker(self.session, self.settings)
