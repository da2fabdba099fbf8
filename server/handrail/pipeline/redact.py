"""Stage: hides known secrets in a result, before a cut can split one."""

from dataclasses import replace

from handrail.core.ports import Handler, Invocation, Outcome
from handrail.settings import Config


class Redact:
    def __init__(self, config: Config) -> None:
        self._config = config

    async def __call__(self, invocation: Invocation, inner: Handler) -> Outcome:
        outcome = await inner(invocation)
        return replace(outcome, text=self._config.redact(outcome.text))
