"""The way to one server: a child's pipes, or streamable HTTP."""

import os
import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from handrail.core import limits
from handrail.features.mcp.config import ServerEntry
from handrail.system.network import proxy_for

_KEPT_BYTES = 16_000
_CONNECT_SECONDS = 30


class FailureDetail:
    """What may explain a failure: an HTTP status, or the end of a stderr that must not reach the terminal."""

    def __init__(self) -> None:
        self._tail = b""

    @property
    def text(self) -> str:
        return self._tail.decode(errors="replace").strip()

    async def on_response(self, response: httpx2.Response) -> None:
        """Remembers an HTTP error's status, which the SDK's errors leave out."""
        if response.request.method == "POST":
            hint = '; check the credentials in "headers"' if response.status_code in (401, 403) else ""
            self._tail = f"HTTP {response.status_code}{hint}".encode() if response.is_error else b""

    @contextmanager
    def capture_stderr(self) -> Iterator[TextIO]:
        read_end, write_end = os.pipe()
        reader = threading.Thread(target=self._drain, args=(read_end,), daemon=True)
        reader.start()
        try:
            with open(write_end, "w", encoding="utf-8") as pipe:
                yield pipe
        finally:
            reader.join(0.2)  # a child of the server may still hold the pipe

    def _drain(self, read_end: int) -> None:
        with open(read_end, "rb", buffering=0) as pipe:
            while data := pipe.read(65_536):
                self._tail = (self._tail + data)[-_KEPT_BYTES:]


@asynccontextmanager
async def open_streams(
    entry: ServerEntry, root: Path, environment: Mapping[str, str], detail: FailureDetail
) -> AsyncIterator[Any]:
    if entry.url:
        timeout = httpx2.Timeout(_CONNECT_SECONDS, read=None)  # a call's time is the pipeline's to limit
        hooks = {"response": [detail.on_response]}
        way = httpx2.AsyncHTTPTransport(proxy=proxy_for(entry.url, environment))
        async with (
            httpx2.AsyncClient(headers=entry.headers, timeout=timeout, event_hooks=hooks, transport=way) as http,
            streamable_http_client(
                entry.url,
                http_client=http,
                max_sse_event_size=limits.STREAM_EVENT_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams
        return
    parameters = StdioServerParameters(
        command=os.path.expanduser(entry.command),
        args=entry.args,
        env={**environment, **entry.env},
        cwd=root / os.path.expanduser(entry.cwd),
    )
    with detail.capture_stderr() as pipe:
        async with stdio_client(parameters, pipe) as streams:
            yield streams
