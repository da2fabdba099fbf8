"""Auto mode's sandbox: commands run unasked, and cannot leave it. `docs/sandbox.md` says what it holds."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from handrail.core.ports import Handler, Invocation, Outcome, Slot, Stage
from handrail.errors import HandrailError
from handrail.features.base import Feature
from handrail.settings.approval import ApprovalSettings
from handrail.system.paths import listed

if TYPE_CHECKING:
    from handrail.features.sandbox.runner import SandboxRunner
    from handrail.system.runner import Runner

_INSTRUCTIONS = (
    "Commands run in a sandbox. They can write only in the working folder, and in a /tmp and caches that your other "
    "tools do not see. They reach other hosts through an HTTP proxy, which asks the user."
)


class Sandbox(Feature[ApprovalSettings]):
    """Says where commands run. If the sandbox is wanted but does not work, they run on the host, and so they ask."""

    _inside: "SandboxRunner | None" = None
    # Whether it has been tried in this turn. A later turn tries again, as the user may have mended the cause.
    _tried = False
    _instructions = ""

    @property
    def is_on(self) -> bool:
        return self._inside is not None and self.session.wants_sandbox()

    @cached_property
    def host_runner(self) -> "Runner":
        from handrail.system.runner import Runner

        return Runner(self.session.root, self.session.secrets)

    async def runner(self) -> "Runner":
        """Returns the runner for the next command. On first use, the sandbox is started and tested."""
        if self.session.wants_sandbox() and not (self._inside or self._tried):
            from handrail.features.sandbox.runner import SandboxRunner

            self._tried = True
            try:
                self._inside = await SandboxRunner.tested(self.session, self.settings)
            except HandrailError as error:
                self.session.warn("no_sandbox", f"There is no sandbox, so commands ask first. {error}", **error.data)
        return self._inside if self._inside and self.is_on else self.host_runner

    def instructions(self) -> str:
        return self._instructions

    def stages(self) -> Mapping[Slot, Stage]:
        return {"approved": self._let_through}

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self._tried = False
        if self.session.wants_sandbox():
            await self.runner()
        self._instructions = await self._describe(self._inside) if self._inside and self.is_on else ""
        try:
            yield
        finally:
            if self._inside:
                await self._inside.end_turn()

    async def aclose(self) -> None:
        if self._inside:
            await self._inside.aclose()

    async def _describe(self, inside: "SandboxRunner") -> str:
        """Returns the model's instructions, and tells the user too which files are hidden."""
        with suppress(HandrailError):  # the next command reports it
            if names := listed(await inside.masked_files()):
                self.session.warn("masked", f"The sandbox hides {names}, so builds and tests run without their values.")
                return f"{_INSTRUCTIONS} To them, these secret files are a read-only placeholder: {names}"
        return _INSTRUCTIONS

    async def _let_through(self, invocation: Invocation, inner: Handler) -> Outcome:
        """Keeps what an approved call does outside the sandbox from being taken for a background job's work."""
        if self._inside is None or invocation.plan.read_only or invocation.plan.sandbox == "inside":
            return await inner(invocation)
        async with self._inside.outside(invocation.plan.writes):
            return await inner(invocation)
