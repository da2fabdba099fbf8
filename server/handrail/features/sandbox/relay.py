"""Copies bytes between two connections, and serves connections on a socket until it is closed."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def relay(one: Streams, other: Streams) -> None:
    """Returns once both sides have finished, or one has failed. It closes `other`."""

    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
        if writer.can_write_eof():
            writer.write_eof()

    try:
        async with asyncio.TaskGroup() as copies:
            copies.create_task(copy(one[0], other[1]))
            copies.create_task(copy(other[0], one[1]))
    except* OSError:
        pass  # one side hung up
    finally:
        other[1].close()


class Listener:
    """Accepts connections at a loopback port, and hands each to `serve`. Port 0 takes any free one."""

    def __init__(self, unbound: socket.socket, port: int, serve: Callable[[Streams], Awaitable[None]]) -> None:
        try:
            unbound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            unbound.bind(("127.0.0.1", port))
            unbound.listen(128)
        except OSError:
            unbound.close()
            raise
        unbound.setblocking(False)
        self.port: int = unbound.getsockname()[1]
        self._socket = unbound
        self._serve = serve
        self._connections: set[asyncio.Task[None]] = set()
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(unbound, self._accept)

    def close(self) -> None:
        """Frees the port, and ends the open connections."""
        self._loop.remove_reader(self._socket)
        self._socket.close()
        for task in self._connections:
            task.cancel()

    def _accept(self) -> None:
        with suppress(OSError):
            task = asyncio.create_task(self._connection(self._socket.accept()[0]))
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)

    async def _connection(self, accepted: socket.socket) -> None:
        with suppress(OSError):
            streams = await asyncio.open_connection(sock=accepted)
            try:
                await self._serve(streams)
                streams[1].close()
                await streams[1].wait_closed()  # so that all that was written is sent
            finally:
                streams[1].transport.abort()
