"""The `shell` tool."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from handrail.core.ports import Invocation, PreparedCall, Tool
from handrail.errors import ToolError
from handrail.features.base import Feature
from handrail.features.sandbox import Sandbox
from handrail.features.tools import tool
from handrail.settings.tools import CommandSettings

if TYPE_CHECKING:
    from handrail.features.shell.jobs import Jobs

_STOP = re.compile(r"\s*stop-job\s+(\w+)\s*")
_LONGEST_TIMEOUT = 3600


class Shell(Feature[CommandSettings]):
    _jobs: "Jobs | None" = None

    @property
    def has_jobs(self) -> bool:
        """Whether an earlier command has left something running."""
        return self._jobs is not None and self._jobs.any_running

    def tools(self) -> Iterable[Tool]:
        return super().tools() if self.session.feature(Sandbox).is_on else self._without_sandbox

    @tool()
    async def shell(
        self,
        call: Invocation,
        command: str,
        timeout: float = 0,
        background: bool = False,
        unsandboxed: Annotated[bool, Field(description="Ask the user to run it outside the sandbox.")] = False,
    ) -> PreparedCall:
        """Run a command in the workspace folder, in a new shell with no stdin. timeout is in seconds. Set background
        for a server or watcher: it keeps running, and the result says how to read and stop it."""
        from handrail.features.shell.jobs import Jobs

        if not command.strip() or "\0" in command:
            raise ToolError("`command` is empty or holds a NUL character. Send a command as text.")
        jobs = self._jobs = self._jobs or Jobs(self.session.secrets, self.session.scratch)
        if stop := _STOP.fullmatch(command):  # runs no shell and touches no file, so there is nothing to approve
            return PreparedCall(partial(jobs.stop, stop[1]), command, read_only=True)
        sandbox = self.session.feature(Sandbox)
        runner = await sandbox.runner()
        place: Literal["inside", "leave"] | None = "inside" if sandbox.is_on else None
        if place and unsandboxed:
            runner, place = sandbox.host_runner, "leave"
        default = self.settings().shell_timeout
        seconds = min(timeout, max(default, _LONGEST_TIMEOUT)) if timeout > 0 else default
        run = partial(
            jobs.run_in_background if background else partial(jobs.run, timeout=seconds), runner, command, call
        )
        return PreparedCall(run, command, command=command, keeps_own_time=True, sandbox=place)

    async def aclose(self) -> None:
        if self._jobs:
            await self._jobs.aclose()

    @cached_property
    def _without_sandbox(self) -> list[Tool]:
        """The tool without `unsandboxed` in its schema. A model that still sends it is not refused."""
        (shell,) = super().tools()
        properties = {name: part for name, part in shell.spec.parameters["properties"].items() if name != "unsandboxed"}
        return [replace(shell, spec=replace(shell.spec, parameters=shell.spec.parameters | {"properties": properties}))]
