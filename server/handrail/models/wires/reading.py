"""Reads one streamed reply to its end."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from handrail.core.messages import Delta, Json
from handrail.errors import ModelError
from handrail.models.http.failures import ServerError
from handrail.models.http.framing import Frames
from handrail.models.wires.common import WireFormat
from handrail.models.wires.draft import Draft, Report

_LINGER_SECONDS = 0.5
_USAGE_SECONDS = 10
_MISSHAPEN = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)


async def read_reply(
    chunks: AsyncIterator[bytes], wire: WireFormat, on_piece: Callable[[Delta | Report], None], idle_seconds: float
) -> Draft:
    """Reads a stream into a draft. A server may send only keep-alives for `idle_seconds`."""
    draft, frames = Draft(), Frames(json_lines=wire.json_lines)
    read = wire.reader(draft)

    def flush() -> None:
        pending, draft.pending = draft.pending, []
        for piece in pending:
            on_piece(piece)

    def take(events: list[bytes]) -> None:
        for event in events:
            try:
                _read_event(event, read, draft)
            finally:
                flush()

    progress, grew = (0, False), time.monotonic()
    while not draft.closed and (chunk := await _next(chunks, draft, grew)) is not None:
        take(frames.feed(chunk))
        if (now := (draft.size, bool(draft.finish))) > progress:
            progress, grew = now, time.monotonic()
        elif time.monotonic() - grew > idle_seconds and not draft.finish:
            raise ModelError("timeout", f"The server sent only keep-alives for {idle_seconds:g} s.")
        await asyncio.sleep(0)  # a fast stream must not keep a cancellation waiting
    if draft.closed:
        # Only a response that was read to its end leaves the connection fit to use again.
        with suppress(TimeoutError, ModelError):
            async with asyncio.timeout(_LINGER_SECONDS):
                async for _ in chunks:
                    pass
    else:
        take(frames.end())
    draft.end()
    flush()
    if not (draft.closed or draft.finish):
        if draft.size:
            raise ModelError("connection", "The stream ended in the middle of the reply.")
        raise ModelError("bad_reply", "The server's answer held no reply. Check the base URL and the api setting.")
    return draft


async def _next(chunks: AsyncIterator[bytes], draft: Draft, grew: float) -> bytes | None:
    if not draft.finish:
        return await anext(chunks, None)
    with suppress(TimeoutError, ModelError):  # the reply is whole and paid for, and only its usage may still come
        async with asyncio.timeout(grew + _USAGE_SECONDS - time.monotonic()):
            return await anext(chunks, None)
    return None


def _read_event(event: bytes, read: Callable[[Json], None], draft: Draft) -> None:
    if event == b"[DONE]":
        draft.closed = True
        return
    try:
        data = json.loads(event.decode(errors="replace"), strict=False)
        if isinstance(data, list):  # Gemini wraps an error in one
            raise ServerError(data)
        read(data)
    except _MISSHAPEN as error:
        raise ModelError("bad_reply", f"The server sent an event that cannot be read ({error}).") from None
