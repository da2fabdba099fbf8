"""The `shell` tool."""

import re
from functools import partial
from typing import TYPE_CHECKING

from handrail.core.ports import Invocation, PreparedCall
from handrail.errors import ToolError
from handrail.features.base import Feature
from handrail.features.tools import tool
from handrail.settings.tools import CommandSettings

if TYPE_CHECKING:
    from handrail.features.shell.jobs import Jobs

_STOP = re.compile(r"\s*stop-job\s+(\w+)\s*")
_LONGEST_TIMEOUT = 3600


class Shell(Feature[CommandSettings]):
    _jobs: "Jobs | None" = None

    @tool()
    async def shell(self, call: Invocation, command: str, timeout: float = 0, background: bool = False) -> PreparedCall:
        """Run a command in the workspace folder, in a new shell with no stdin. timeout is in seconds. Set background
        for a server or watcher: it keeps running, and the result says how to read and stop it."""
        from handrail.features.shell.jobs import Jobs

        if not command.strip() or "\0" in command:
            raise ToolError("`command` is empty or holds a NUL character. Send a command as text.")
        jobs = self._jobs = self._jobs or Jobs(self.session.root, self.session.secrets, self.session.scratch)
        if stop := _STOP.fullmatch(command):  # runs no shell and touches no file, so there is nothing to approve
            return PreparedCall(partial(jobs.stop, stop[1]), command, read_only=True)
        default = self.settings().shell_timeout
        seconds = min(timeout, max(default, _LONGEST_TIMEOUT)) if timeout > 0 else default
        run = jobs.run_in_background if background else partial(jobs.run, timeout=seconds)
        return PreparedCall(partial(run, command, call), command, command=command, keeps_own_time=True)

    async def aclose(self) -> None:
        if self._jobs:
            await self._jobs.aclose()
