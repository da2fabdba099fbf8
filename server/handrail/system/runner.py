"""Where a session's commands run. This runner uses the host, with the user's rights; the sandbox has its own."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from handrail.system.capture import Capture
from handrail.system.secrets import Secrets
from handrail.system.shell import HostProcess, Job, command_environment


class Runner:
    def __init__(self, root: Path, secrets: Secrets) -> None:
        self._root = root
        self._secrets = secrets

    @asynccontextmanager
    async def running(self, call_id: str, command: str) -> AsyncIterator[list[str]]:
        """Wraps the start of a command and the wait for it. On the way out, the list gets notes for the model."""
        yield []

    def start(
        self, command: str, capture: Capture, mark: str | None = None, variables: Mapping[str, str] | None = None
    ) -> Job:
        """Starts a command inside `running`. `mark` lets the watchdog end it together with others."""
        env = command_environment(self._secrets, mark) | dict(variables or {})
        return Job(partial(HostProcess, self._root), command, env, capture)

    def is_asking(self) -> bool:
        """Whether a command waits for the user's answer."""
        return False

    def explain_failure(self, output: str) -> str | None:
        """Returns a note for the model if the place where the command ran may be why it failed."""
        return None

    async def finish(self, job: Job, timeout: float, tick: Callable[[], object] = lambda: None) -> int | None:
        """Returns the job's exit code, or ends its process tree at the timeout and returns None."""
        if (exit_code := await job.wait(timeout, tick, self.is_asking)) is None:
            await job.end()
        return exit_code
