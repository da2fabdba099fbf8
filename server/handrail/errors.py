"""The errors that users see, and the reasons for which a turn ends."""

from typing import Any, Literal

StopReason = Literal["completed", "iteration_limit", "tool_failures", "loop", "budget", "cancelled", "error"]
ErrorKind = Literal[
    "rate_limit",
    "overloaded",
    "server",
    "connection",
    "timeout",
    "bad_reply",
    "context_overflow",
    "no_money",
    "bad_key",
    "not_found",
    "bad_request",
]


class HandrailError(Exception):
    """An error that is shown without a traceback.

    Its message says what happened. `kind` and `data` let a front end add the way on, in its own users' terms.
    """

    kind: str = "other"

    def __init__(self, *args: object, kind: str | None = None, **data: Any) -> None:
        super().__init__(*args)
        self.kind = kind or self.kind
        self.data = data


class UsageError(HandrailError):
    """Wrong usage or settings."""

    kind = "usage"


class StoreError(HandrailError):
    """Stored data cannot be read or written."""

    kind = "store"


class ToolError(HandrailError):
    """A failed call. The model reads the message, and a `transient` failure is retried."""

    kind = "tool"

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient


class ModelError(HandrailError):
    """A failed request. `window` is the context size that an overflow error stated."""

    kind: ErrorKind

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        *,
        retry_after: float | None = None,
        window: int | None = None,
        **data: Any,
    ) -> None:
        super().__init__(message, kind=kind, **data)
        self.retry_after = retry_after
        self.window = window


class BudgetError(HandrailError):
    """The next request, or the rest of a reply, cannot be paid for."""

    kind = "budget"
