"""What kind of failure a server's error is. The status alone misleads: 429 can mean no money, and so can 400."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from handrail.errors import ErrorKind, ModelError

_SHOWN_CHARS = 600

# Patterns, not compiled, as most runs see no error. The first that matches wins.
_BY_WORDS: list[tuple[ErrorKind, str]] = [
    ("bad_reply", r"tool_use_failed|(error parsing|failed to parse) (tool call|input at pos)"),
    ("no_money", r"insufficient.(quota|balance|credits)|credit.balance|spend.limit|usage.limit|billing_error"),
    ("no_money", r'"quotaId": "\w*PerDay'),
    ("context_overflow", r"context_length_exceeded|exceed_context_size|request_too_large|request too large"),
    ("context_overflow", r"(prompt|input) (is )?too long|maximum (context|prompt) length|maximum number of tokens al"),
    ("context_overflow", r"(exceed|greater|larger|longer)[^.]{0,40} context (window|size|length|limit)"),
    ("context_overflow", r"reduce the length of the messages|context (size|length) (has been |was )?exceeded"),
    ("bad_key", r"api.key.(is.)?(not.valid|invalid|expired)|(invalid|incorrect|valid).(x-)?api.key"),
    ("bad_request", r"requires? --|roles must alternate"),
]
_BY_STATUS: dict[int, ErrorKind] = {
    401: "bad_key",
    402: "no_money",
    403: "bad_key",
    404: "not_found",
    408: "timeout",
    409: "server",
    413: "context_overflow",
    429: "rate_limit",
    503: "overloaded",
    529: "overloaded",
}
# An error inside a stream has no status of its own.
_BY_TYPE: list[tuple[ErrorKind, str]] = [
    ("rate_limit", r"rate.limit|slow_down|resource_exhausted"),
    ("overloaded", r"overloaded|server busy"),
    ("bad_key", r"authentication_error|permission_error"),
    ("not_found", r"not_found"),
    ("bad_request", r"invalid_request|invalid_prompt"),
]
_WINDOW = (
    r'"n_ctx\\?": ?(\d+)|maximum (?:context|prompt) length (?:is|of) (?:only )?(\d+)|> (\d+) maximum|\d+ \+ \d+ > (\d+)'
    r"|tokens allowed \(?(\d+)|context (?:size|length|window) (?:\(|of (?:only )?)(\d+)|\(TPM\): Limit (\d+)"
    r"|(\d+) maximum context length"
)


class ServerError(ModelError):
    """The server's own refusal. `said` is all that it said, and `status` is 200 for an error inside a stream."""

    def __init__(self, body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        error = _innermost(body)
        self.status = status
        self.said = body if isinstance(body, str) else json.dumps(body)
        wait = _retry_after(headers or {}, self.said)
        kind = _kind(_own_status(error) if status == 200 else status, self.said, wait)
        stated = re.search(_WINDOW, self.said) if kind == "context_overflow" else None
        window = int(stated[stated.lastindex or 0][:12]) if stated else None
        super().__init__(kind, " ".join(_message(error).split()), retry_after=wait, window=window or None)

    @classmethod
    def of_response(cls, body: bytes, status: int, headers: Mapping[str, str]) -> "ServerError":
        text = body.decode(errors="replace")
        try:
            return cls(json.loads(text), status, headers)
        except (ValueError, RecursionError):
            return cls(text, status, headers)


def shorten(message: str) -> str:
    return message if len(message) <= _SHOWN_CHARS else f"{message[:_SHOWN_CHARS]}…"


def _innermost(body: Any) -> Any:
    if isinstance(body, list) and body:
        body = body[0]
    return (body.get("error") or body) if isinstance(body, dict) else body


def _own_status(error: Any) -> int | None:
    codes = (error.get("code"), error.get("status_code")) if isinstance(error, dict) else ()
    return next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)


def _message(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error)
    metadata = error.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None
    message = error.get("message") or error.get("detail") or json.dumps(error)
    return f"{message}: {upstream}" if upstream else str(message)


def _kind(status: int | None, said: str, wait: float | None) -> ErrorKind:
    if status == 402 and wait is not None:
        return "rate_limit"
    for kind, pattern in _BY_WORDS if status else _BY_WORDS + _BY_TYPE:
        if re.search(pattern, said, re.IGNORECASE):
            return kind
    if status is None:
        return "server"
    return _BY_STATUS.get(status, "server" if status >= 500 else "bad_request")


def _retry_after(headers: Mapping[str, str], said: str) -> float | None:
    delay = re.search(r'"retryDelay": "([\d.]+)s"', said)
    stated = [(headers.get("retry-after-ms"), 0.001), (headers.get("retry-after"), 1), (delay and delay[1], 1)]
    for text, unit in stated:
        with suppress(ValueError):
            if text and math.isfinite(seconds := float(text) * unit):
                return max(seconds, 0)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    return None
