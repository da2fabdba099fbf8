"""Serves one client on stdio, until it goes away."""

import asyncio
import os
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import cast

from acp.core import DEFAULT_STDIO_BUFFER_LIMIT_BYTES, Agent, AgentSideConnection

from handrail.app.sessions import Sessions
from handrail.frontends.acp.agent import AcpAgent
from handrail.frontends.stdin import on_signals, stdin_stream

# Requests that came right before the end of input are still answered.
_LAST_ANSWERS_SECONDS = 0.05


class _ProtocolOutput(asyncio.WriteTransport):
    """Takes stdout for the protocol alone. Whatever else writes there, a child too, reaches stderr."""

    def __init__(self, on_broken: Callable[[], object]) -> None:
        super().__init__()
        self._on_broken = on_broken
        self._descriptor = os.dup(1)
        os.dup2(2, 1)

    def write(self, data: bytes | bytearray | memoryview) -> None:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError:
            self._on_broken()

    def is_closing(self) -> bool:
        return False

    def close(self) -> None:
        """Does nothing: the descriptor stays open until the process ends."""


async def serve(sessions: Sessions) -> None:
    output = _ProtocolOutput(lambda: listening.cancel())
    protocol = asyncio.StreamReaderProtocol(asyncio.StreamReader())
    writer = asyncio.StreamWriter(output, protocol, None, asyncio.get_running_loop())
    agent, reader = AcpAgent(sessions), stdin_stream(DEFAULT_STDIO_BUFFER_LIMIT_BYTES)
    async with AgentSideConnection(cast(Agent, agent), writer, reader, listening=False) as connection, aclosing(agent):
        listening: asyncio.Task[None] = asyncio.create_task(connection.listen())
        on_signals(listening.cancel, "SIGINT", "SIGTERM", "SIGHUP")
        with suppress(asyncio.CancelledError):
            await listening
        await asyncio.sleep(_LAST_ANSWERS_SECONDS)
