"""What follows a failed request: a retry, a smaller request, the next model, or the end."""

import asyncio
import random
from collections.abc import Callable, Sequence
from typing import Protocol

from handrail.core.log import Log
from handrail.core.messages import ModelInfo, Reply, Request
from handrail.core.ports import Attempt, Model
from handrail.errors import ModelError
from handrail.events import Cause, ModelSwitched
from handrail.settings.fields import Live
from handrail.settings.retries import ErrorAction, ErrorPolicy, RetrySettings

DEFAULT_ERROR_POLICY: ErrorPolicy = {
    "rate_limit": "retry",
    "overloaded": "retry",
    "server": "retry",
    "connection": "retry",
    "timeout": "retry",
    "bad_reply": "retry",
    "context_overflow": "reduce",
    "no_money": "switch",
    "bad_key": "switch",
    "not_found": "switch",
    "bad_request": "end",
}
_LONGEST_BACK_OFF = 8
_MOST_REDUCTIONS = 12


class Context(Protocol):
    async def request(self, model: ModelInfo) -> Request: ...

    def learn_window(self, model: ModelInfo, refused: Request, stated: int | None) -> bool:
        """Lowers the window after an overflow. Returns False if no smaller request can be made."""


class Failover:
    """The loop's `Responder`. It moves down the list of models, and each turn starts on the first again."""

    def __init__(
        self,
        settings: Live[RetrySettings],
        log: Log,
        models: Callable[[], Sequence[Model]],
        context: Context,
        policy: ErrorPolicy | None,
    ) -> None:
        self._settings = settings
        self._log = log
        self._models = models
        self._context = context
        self._policy = policy or {}
        self._index = 0

    @property
    def current(self) -> Model:
        models = self._models()
        return models[min(self._index, len(models) - 1)]

    @property
    def has_fallback(self) -> bool:
        return self._index + 1 < len(self._models())

    def reset(self) -> None:
        self._index = 0

    def switch(self, why: str) -> None:
        if self.has_fallback:
            previous = self.current.info.name
            self._index += 1
            name = self.current.info.name
            self._log.emit(
                ModelSwitched(previous=previous, model=name, message=f"Switched from {previous} to {name}. {why}")
            )

    async def respond(self, attempt: Attempt) -> Reply:
        while True:
            try:
                return await self._with_retries(self.current, attempt)
            except ModelError as error:
                if self._action(error) == "end":
                    raise
                if not self.has_fallback:
                    way_out = "No fallback model is left." if self._index else "No fallback model is set."
                    raise _extended(error, f"{way_out} Continue to try again.") from error
                self.switch(_sentence(error))

    async def _with_retries(self, model: Model, attempt: Attempt) -> Reply:
        failures = reductions = 0
        while True:
            request = None
            try:
                await model.start()
                request = await self._context.request(model.info)
                with attempt() as listen:
                    return await model.complete(request, listen)
            except ModelError as error:
                action = self._action(error)
                if action == "reduce" and request and reductions < _MOST_REDUCTIONS:
                    reductions += 1
                    if self._context.learn_window(model.info, request, error.window):
                        continue
                if action != "retry":
                    raise
                failures += 1
                await self._wait_for_retry(error, failures)

    async def _wait_for_retry(self, error: ModelError, failures: int) -> None:
        settings = self._settings()
        retries = settings.breaker_threshold - 1 if self.has_fallback else settings.max_retries
        if failures > retries:
            raise _extended(error, f"Attempts in a row that failed: {failures}.") from error
        if (error.retry_after or 0) > settings.max_retry_wait:
            raise _extended(error, f"The server asks to wait {error.retry_after:,.0f} s.") from error
        back_off = min(settings.retry_delay * 2 ** (failures - 1), _LONGEST_BACK_OFF) * random.uniform(0.75, 1)
        seconds = max(error.retry_after or 0, back_off)
        text = f"{_sentence(error)} Retry {failures} of {retries} in {seconds:.1f} s."
        self._log.notify(Cause(kind="retry", text=text), "warning")
        await asyncio.sleep(seconds)

    def _action(self, error: ModelError) -> ErrorAction:
        return {**DEFAULT_ERROR_POLICY, **self._settings().error_policy, **self._policy}[error.kind]


def _extended(error: ModelError, more: str) -> ModelError:
    extended = ModelError(error.kind, f"{_sentence(error)} {more}")
    extended.data = error.data
    return extended


def _sentence(error: ModelError) -> str:
    return f"{str(error).rstrip('. ')}."
